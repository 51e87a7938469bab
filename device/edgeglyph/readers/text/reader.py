"""The scene text reader's public face."""

from collections.abc import Iterable

from edgeglyph.arrays import Pixels
from edgeglyph.cards import ModelSource
from edgeglyph.errors import EdgeglyphError
from edgeglyph.readers.quads import polygon_within
from edgeglyph.readers.reading import Reading
from edgeglyph.readers.text.finder import FRAME_PIXELS, Sighting, scale_for
from edgeglyph.readers.text.looks import WordReader
from edgeglyph.readers.text.order import word_order
from edgeglyph.readers.text.parts import open_parts
from edgeglyph.readers.text.recogniser import word_ribbons
from edgeglyph.readers.text.ribbons import Ribbon
from edgeglyph.sources.pictures import PictureSource, load_picture

MAX_DETAIL = 4
_LEAST_CONFIDENCE = 0.25
_LEAST_OF_ONE_CHARACTER = 0.7
_LOWEST_WORD_PX = 6


class TextReader:
    """Finds and reads the words in photos. Create it once and use it for many pictures; threads may share it.

    `detail`, up to 4, finds smaller words and takes longer. `models` are folders from `host export`.
    """

    def __init__(
        self,
        *,
        detail: float = 1,
        models: ModelSource | Iterable[ModelSource] = (),
        threads: int = 1,
        engine: str = "litert",
    ) -> None:
        if not 0 < detail <= MAX_DETAIL:
            raise EdgeglyphError(f"detail must be above 0 and at most {MAX_DETAIL}, not {detail}")
        self._frame_pixels = FRAME_PIXELS * detail**2
        self._finder, recogniser = open_parts(models, engine, threads)
        self._words = WordReader(self._finder, recogniser)

    def read(self, source: PictureSource, *, cropped: bool = False) -> list[Reading]:
        """The words in a path, a file's bytes, a PIL image or an RGB array, in reading order.

        `cropped` says that the picture is one word or line, and gives one reading.
        Raises PictureError if the picture cannot be decoded.
        """
        return self.examine(source, cropped=cropped)[0]

    def examine(self, source: PictureSource, *, cropped: bool = False) -> tuple[list[Reading], list[Reading]]:
        """What `read` gives, and the words that were too unsure for it."""
        picture = load_picture(source)
        if not cropped:
            return self.examine_at(picture, self.find(picture))
        ribbon, spans = self._words.cropped(picture)
        text, confidence = " ".join(span.text for span in spans), min((span.confidence for span in spans), default=0)
        return [Reading(text, confidence, polygon_within(ribbon.polygon, picture))] if spans else [], []

    def find(self, picture: Pixels) -> list[Sighting]:
        """The first half of `examine`: where words may be in an RGB array."""
        return self._finder.find(picture, scale_for(picture, self._frame_pixels))

    def examine_at(self, picture: Pixels, sightings: Iterable[Sighting]) -> tuple[list[Reading], list[Reading]]:
        """The second half of `examine`: read these places in an RGB or grey array."""
        words: dict[bool, list[tuple[Reading, Ribbon]]] = {True: [], False: []}
        legible = [sighting for sighting in sightings if sighting.ribbon.height_px >= _LOWEST_WORD_PX]
        for sighting, (line, spans) in zip(legible, self._words.found(picture, legible), strict=True):
            for span, ribbon in zip(spans, word_ribbons(line, spans), strict=True):
                least = _LEAST_CONFIDENCE if sum(map(str.isalnum, span.text)) > 1 else _LEAST_OF_ONE_CHARACTER
                reading = Reading(span.text, span.confidence, polygon_within(ribbon.polygon, picture))
                words[span.confidence * sighting.score >= least].append((reading, ribbon))
        order = word_order([ribbon for _, ribbon in words[True]])
        return [words[True][index][0] for index in order], [reading for reading, _ in words[False]]
