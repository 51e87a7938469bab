"""The two networks that read scene text and pages."""

from collections.abc import Iterable

from edgeglyph.cards import ModelSource, choose_cards
from edgeglyph.engines import open_network
from edgeglyph.errors import ModelError
from edgeglyph.readers.text.finder import MAPS, Finder
from edgeglyph.readers.text.recogniser import Recogniser

NETWORKS = ("text_finder", "text_reader")


def open_parts(models: ModelSource | Iterable[ModelSource], engine: str, threads: int) -> tuple[Finder, Recogniser]:
    finder_card, reader_card = choose_cards(NETWORKS, models).values()
    # The finder takes pictures of any size, which the FPGA cannot.
    finding, reading = open_network(finder_card, "litert", threads), open_network(reader_card, engine, threads)
    if finding.output.shape[-1] != 4 * MAPS:
        raise ModelError(f"{finder_card.folder}: this network's output is not that of a text_finder model")
    return Finder(finding), Recogniser(reader_card, reading)
