"""Ways to run an int8 network."""

from collections.abc import Sequence

from edgeglyph.cards import MODEL_FILE, Card
from edgeglyph.engines.litert import LiteRtNetwork
from edgeglyph.engines.network import Network
from edgeglyph.errors import EdgeglyphError, ModelError

MAX_THREADS = 64


def open_networks(cards: Sequence[Card], engine: str = "litert", threads: int = 1) -> list[Network]:
    """All the networks of one reader. With `fpga:PORT`, those that the board holds run there."""
    check_threads(threads)
    kind, _, port = engine.partition(":")
    if engine == "litert":
        return [_on_litert(card, threads) for card in cards]
    if kind != "fpga" or not port:
        raise EdgeglyphError(f"unknown engine {engine!r}; use litert, or fpga:PORT such as fpga:/dev/ttyUSB1")
    from edgeglyph.engines.fpga.networks import networks_on_board  # Imported late: most runs have no board.

    on_board = networks_on_board(port, cards)
    return [network or _on_litert(card, threads) for card, network in zip(cards, on_board, strict=True)]


def open_network(card: Card, engine: str = "litert", threads: int = 1) -> Network:
    return open_networks([card], engine, threads)[0]


def check_threads(threads: int) -> None:
    if not 1 <= threads <= MAX_THREADS:
        raise EdgeglyphError(f"threads must be from 1 to {MAX_THREADS}, not {threads}")


def _on_litert(card: Card, threads: int) -> Network:
    try:
        return LiteRtNetwork(card.model(), threads)
    except (ValueError, RuntimeError) as error:
        raise ModelError(f"{card.folder / MODEL_FILE} cannot be run: {error}") from error
