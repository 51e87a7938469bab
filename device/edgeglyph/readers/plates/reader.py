"""The plate reader's public face."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from edgeglyph.arrays import Pixels
from edgeglyph.cards import ModelSource, choose_cards
from edgeglyph.readers.plates.decoding import Candidate
from edgeglyph.readers.plates.finder import SMALLEST_PLATE_PX, Sighting
from edgeglyph.readers.plates.judge import Judge, Measures, Verdict
from edgeglyph.readers.plates.pipeline import NETWORKS, MeasuredRead, Pipeline
from edgeglyph.readers.quads import without_overlaps
from edgeglyph.readers.reading import Reading, reading_order
from edgeglyph.sources.pictures import PictureSource, load_picture


@dataclass(frozen=True)
class PlateReading(Reading):
    """`confidence` is that of the weakest character. O and 0 count as one character in it, as do I and 1."""

    character_confidences: tuple[float, ...]
    region: str
    """The region whose format the text fits best, or "" if it fits none. It is no proof of origin."""
    alternatives: tuple[Candidate, ...]
    """Other possible texts, the likeliest first."""
    measures: Measures
    verdict: Verdict


class PlateReader:
    """Reads licence plates. Create it once and use it for many pictures; threads may share it.

    `region` is a code such as "de", or several such as "de,nl"; `region_file` adds your own formats.
    `models` are folders from `host export` that replace the shipped models.
    """

    def __init__(
        self,
        region: str | Iterable[str] | None = None,
        *,
        region_file: str | os.PathLike[str] | None = None,
        models: ModelSource | Iterable[ModelSource] = (),
        smallest_plate_px: float = SMALLEST_PLATE_PX,
        threads: int = 1,
        engine: str = "litert",
    ) -> None:
        cards = choose_cards((*NETWORKS, "plate_judge"), models)
        self._judge = Judge(cards["plate_judge"])
        self._pipeline = Pipeline(
            cards,
            region=region if region is None or isinstance(region, str) else ",".join(region),
            region_file=None if region_file is None else Path(region_file),
            smallest_plate_px=smallest_plate_px,
            engine=engine,
            threads=threads,
        )

    def read(self, source: PictureSource, *, cropped: bool = False) -> list[PlateReading]:
        """The plates in a path, a file's bytes, a PIL image or an RGB array, in reading order.

        `cropped` says that the picture is one plate. Raises PictureError if it cannot be decoded.
        """
        return [plate for plate in self.examine(source, cropped=cropped) if plate.verdict.accepted]

    def examine(self, source: PictureSource, *, cropped: bool = False) -> list[PlateReading]:
        """Like `read`, but with the rejected candidates too."""
        return self._distinct(self._pipeline.read(load_picture(source), cropped=cropped), cropped)

    def find(self, picture: Pixels, smallest_plate_px: float | None = None) -> list[Sighting]:
        """The first half of `examine`: where plates may be in an RGB array, which can be a shrunken copy."""
        return self._pipeline.finder.find(picture, smallest_plate_px)

    def examine_at(self, picture: Pixels, sightings: Iterable[Sighting]) -> list[PlateReading]:
        """The second half of `examine`: read these places in an RGB or grey array."""
        return self._distinct([self._pipeline.read_at(picture, sighting) for sighting in sightings], cropped=False)

    def _distinct(self, reads: list[MeasuredRead], cropped: bool) -> list[PlateReading]:
        plates = [(self._judged(read, cropped), read.outline) for read in reads]
        # Where one read lies inside another, it is usually a part of that plate.
        plates.sort(key=lambda pair: (pair[0].verdict.accepted, sum(pair[0].character_confidences)), reverse=True)
        plates = [plates[index] for index in without_overlaps([quad for _, quad in plates], 0.3, of_smaller=True)]
        return [plates[index][0] for index in reading_order([quad for _, quad in plates])]

    def fits_format(self, text: str) -> bool:
        """Whether a text, exactly as spelt, fits a format of the chosen regions (or of any, if none was chosen)."""
        return bool(self._pipeline.formats.fits(text))

    def _judged(self, read: MeasuredRead, cropped: bool) -> PlateReading:
        best, *alternatives = read.candidates
        confidence = self._judge.confidence(read.vote.weakest)
        verdict = self._judge.judge(read.measures)
        if not best.text:
            verdict = replace(verdict, accepted=False, rule="no characters")
        elif cropped and not verdict.accepted and confidence > 0.5:
            verdict = replace(verdict, accepted=True, rule="given as a plate, and readable")
        return PlateReading(
            text=best.text,
            confidence=confidence,
            polygon=tuple((round(x), round(y)) for x, y in read.outline.tolist()),
            character_confidences=tuple(map(self._judge.confidence, read.vote.character_chances)),
            region=best.region,
            alternatives=tuple(alternatives),
            measures=read.measures,
            verdict=verdict,
        )
