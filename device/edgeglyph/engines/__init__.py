"""Ways to run an int8 network."""

import hashlib

from edgeglyph.cards import MODEL_FILE, Card
from edgeglyph.engines.litert import LiteRtNetwork
from edgeglyph.engines.network import Network
from edgeglyph.errors import EdgeglyphError, ModelError

MAX_THREADS = 64


def open_network(card: Card, engine: str = "litert", threads: int = 1) -> Network:
    if engine != "litert":
        raise EdgeglyphError(f"unknown engine {engine!r}; this release has only litert")
    if not 1 <= threads <= MAX_THREADS:
        raise EdgeglyphError(f"threads must be from 1 to {MAX_THREADS}, not {threads}")
    path = card.folder / MODEL_FILE
    if not path.is_file():
        raise ModelError(f"{card.folder} has no {MODEL_FILE}; run: host export --target pi --model {card.folder}")
    model = path.read_bytes()
    # A damaged network may still load, and then read wrongly.
    if hashlib.sha256(model).hexdigest() != card.require("sha256", str):
        raise ModelError(f"{path} is damaged, or is not the file that its card describes")
    try:
        return LiteRtNetwork(model, threads)
    except (ValueError, RuntimeError) as error:
        raise ModelError(f"{path} cannot be run: {error}") from error
