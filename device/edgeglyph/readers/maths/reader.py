"""The maths reader's public face."""

from collections.abc import Iterable
from dataclasses import dataclass

from edgeglyph.cards import ModelSource, choose_cards
from edgeglyph.engines import open_networks
from edgeglyph.errors import EdgeglyphError, ModelError
from edgeglyph.readers.maths.cells import CHANNELS
from edgeglyph.readers.maths.expression import TOKENS, as_latex, as_mathml
from edgeglyph.readers.maths.marks import pen_mask
from edgeglyph.readers.maths.pairs import LINK_CHANNELS
from edgeglyph.readers.maths.recogniser import Recogniser
from edgeglyph.readers.maths.views import Writing
from edgeglyph.readers.paper.ink import find_ink
from edgeglyph.readers.paper.rules import UNDER_MATHS
from edgeglyph.readers.quads import polygon_within
from edgeglyph.readers.reading import Reading
from edgeglyph.sources.pictures import PictureSource, load_picture

NETWORKS = ("maths_symbols", "maths_layout")


@dataclass(frozen=True)
class MathsReading(Reading):
    latex: str
    """The same as `text`."""
    mathml: str


class MathsReader:
    """Writes handwritten mathematics as LaTeX and MathML. Threads may share it.

    `models` are folders from `host export`.
    """

    def __init__(
        self, *, models: ModelSource | Iterable[ModelSource] = (), threads: int = 1, engine: str = "litert"
    ) -> None:
        if engine.startswith("fpga:"):
            raise EdgeglyphError("the maths networks take pictures of any size, so they cannot run on the FPGA")
        cards = list(choose_cards(NETWORKS, models).values())
        networks = open_networks(cards, engine, threads)
        for card, network, channels in zip(cards, networks, (4 * CHANNELS, LINK_CHANNELS + len(TOKENS)), strict=True):
            if network.output.shape[-1] != channels or card.fields.get("alphabet") != list(TOKENS):
                raise ModelError(f"{card.folder}: this network's output is not that of a {card.task} model")
        self._recogniser = Recogniser(*networks)

    def read(self, source: PictureSource, *, cropped: bool = False) -> list[MathsReading]:
        """One reading for each line of a path, a file's bytes, a PIL image or an RGB array, from the top.

        `cropped` says that the picture is one expression. Raises PictureError if it cannot be decoded.
        """
        picture = load_picture(source)
        ink = find_ink(picture, UNDER_MATHS)
        mask, readings = pen_mask(ink), []
        for line in self._recogniser.lines(Writing(ink.strength, mask), is_one=cropped) if mask.any() else ():
            row, polygon = line.layout.row, polygon_within(ink.outline(line.box), picture)
            latex = as_latex(row)
            readings.append(MathsReading(latex, line.confidence, polygon, latex, as_mathml(row)))
        return readings
