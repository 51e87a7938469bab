"""From pixels to measured reads: all that happens before the judge. The judge's training uses it too."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from edgeglyph.arrays import Pixels, Quad
from edgeglyph.cards import Card
from edgeglyph.engines import open_networks
from edgeglyph.errors import EdgeglyphError, ModelError, RegionError
from edgeglyph.readers.fuzzy_edges import sharpness
from edgeglyph.readers.plates.decoding import Candidate, Decoder, Vote, twin_choices
from edgeglyph.readers.plates.finder import SMALLEST_PLATE_PX, Finder, Sighting
from edgeglyph.readers.plates.judge import Measures, logit
from edgeglyph.readers.plates.outputs import EXTRA_CHANNELS
from edgeglyph.readers.plates.recogniser import Recogniser
from edgeglyph.readers.plates.regions import Formats, load_regions, region_layouts
from edgeglyph.readers.quads import box_quad, extent, tilt_inside

NETWORKS = ("plate_finder", "plate_reader")
_DOUBTFUL_SCORE = 0.5
_UNREADABLE_PX = 36


@dataclass(frozen=True)
class MeasuredRead:
    candidates: list[Candidate]
    """The best first."""
    vote: Vote
    outline: Quad
    measures: Measures


class Pipeline:
    def __init__(
        self,
        cards: Mapping[str, Card],
        *,
        region: str | None = None,
        region_file: Path | None = None,
        smallest_plate_px: float = SMALLEST_PLATE_PX,
        engine: str = "litert",
        threads: int = 1,
    ) -> None:
        if not smallest_plate_px > 0:
            raise EdgeglyphError(f"smallest_plate_px must be above 0, not {smallest_plate_px}")
        regions = load_regions(region_file)
        self._known_formats = Formats(region_layouts(regions, regions))
        self.formats = self._known_formats
        if region is not None:
            if not (chosen := region_layouts(region.replace(",", " ").split(), regions)):
                raise RegionError(f"the region {region!r} has no formats")
            self.formats = Formats(chosen)
        finder, reader = open_networks([cards[task] for task in NETWORKS], engine, threads)
        alphabet = cards["plate_reader"].require("alphabet", str)
        if reader.output.shape[-1] != 1 + len(alphabet) + EXTRA_CHANNELS:
            raise ModelError(f"{cards['plate_reader'].folder}: the card's alphabet does not fit the network")
        self.finder = Finder(finder, smallest_plate_px)
        self._decoder = Decoder(alphabet, self.formats, formats_expected=region is not None)
        self._recogniser = Recogniser(reader, self._decoder)

    def read(self, picture: Pixels, *, cropped: bool = False) -> list[MeasuredRead]:
        height, width = picture.shape[:2]
        if not cropped:
            return [self.read_at(picture, sighting) for sighting in self.finder.find(picture)]
        whole = box_quad(0, 0, width, height)
        read = self.read_at(picture, Sighting(box_quad(0.02 * width, 0.03 * height, 0.98 * width, 0.97 * height), 1.0))
        return [replace(read, outline=whole)]

    def read_at(self, picture: Pixels, sighting: Sighting) -> MeasuredRead:
        doubtful = sighting.score < _DOUBTFUL_SCORE or extent(sighting.box)[0] < _UNREADABLE_PX
        recognition = self._recogniser.recognise(picture, sighting.box, doubtful=doubtful)
        vote, look = recognition.vote, recognition.last_look
        candidates = self._decoder.candidates(vote)
        outline = np.minimum(np.maximum(tilt_inside(recognition.box, look.text_view), 0), picture.shape[1::-1])
        measures = Measures(
            detection=sighting.score,
            likeness=recognition.first_look.plate_logit,
            certainty=logit(vote.weakest),
            size=math.log2(max(1.0, extent(recognition.box)[0])),
            sharpness=sharpness(look.pixels),
            # Naming a region must not turn foreign visitors away.
            format=float(bool(candidates[0].region or self._known_formats.fits(twin_choices(candidates[0].text)))),
        )
        return MeasuredRead(candidates, vote, outline, measures)
