"""Ways to run an int8 network."""

from collections.abc import Sequence

from edgeglyph.cards import MODEL_FILE, Card
from edgeglyph.engines.litert import LiteRtNetwork
from edgeglyph.engines.network import Network
from edgeglyph.errors import EdgeglyphError, ModelError

MAX_THREADS = 64


def open_networks(cards: Sequence[Card], engine: str = "litert", threads: int = 1) -> list[Network]:
    """All the networks of one reader."""
    return [open_network(card, engine, threads) for card in cards]


def open_network(card: Card, engine: str = "litert", threads: int = 1) -> Network:
    if engine != "litert":
        raise EdgeglyphError(f"unknown engine {engine!r}; this release has only litert")
    if not 1 <= threads <= MAX_THREADS:
        raise EdgeglyphError(f"threads must be from 1 to {MAX_THREADS}, not {threads}")
    try:
        return LiteRtNetwork(card.model(), threads)
    except (ValueError, RuntimeError) as error:
        raise ModelError(f"{card.folder / MODEL_FILE} cannot be run: {error}") from error
