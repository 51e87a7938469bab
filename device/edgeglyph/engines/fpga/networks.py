"""Which of a reader's networks a board holds, and running them there."""

import logging
import shlex
import weakref
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from edgeglyph.cards import Card, shipped_models
from edgeglyph.engines.fpga.client import PROBLEMS, BoardClient
from edgeglyph.engines.fpga.link import BoardError
from edgeglyph.engines.fpga.protocol import ModelEntry, Status, TensorEntry
from edgeglyph.engines.network import Network, TensorSpec

# A port has one owner at a time, so readers in one program share it.
_clients: weakref.WeakValueDictionary[str, BoardClient] = weakref.WeakValueDictionary()


class FpgaNetwork(Network):
    def __init__(self, client: BoardClient, entry: ModelEntry) -> None:
        self._client, self._entry = client, entry
        super().__init__(_spec(entry.input), _spec(entry.output))

    def invoke(self, counts: NDArray[np.int8]) -> NDArray[np.int8]:
        output = self._client.run(self._entry, counts.tobytes()).output
        return np.frombuffer(output, np.int8).reshape(self.output.shape)


def networks_on_board(port: str, cards: Sequence[Card]) -> list[FpgaNetwork | None]:
    """None for each network that the board does not hold. It must hold at least one."""
    client = _clients[port] = _clients.get(port) or BoardClient(port)
    held = {bytes(entry.sha256).hex(): entry for entry in client.models()}
    entries = [held.get(card.require("sha256", str)) for card in cards]
    board = client.identity.board.decode(errors="replace")
    if not any(entries):
        status = client.hello().flash_status
        problem = (
            PROBLEMS[status] if status in (Status.DAMAGED, Status.OTHER_BITSTREAM) else "holds none of these models"
        )
        names = (card.folder.name if card.folder in shipped_models().values() else str(card.folder) for card in cards)
        command = shlex.join(
            ["host", "export", "--target", "fpga", "--board", board, *(f"--model={name}" for name in names)]
        )
        raise BoardError(f"the board at {port} {problem}; run: {command}, and then: host flash fpga")
    places = (
        f"{card.task} on {f'the {board}' if entry else 'LiteRT'}" for card, entry in zip(cards, entries, strict=True)
    )
    logging.getLogger(__name__).warning("running %s", ", ".join(places))
    return [FpgaNetwork(client, entry) if entry else None for entry in entries]


def _spec(tensor: TensorEntry) -> TensorSpec:
    return TensorSpec(tuple(size for size in tensor.shape if size), tensor.scale, tensor.zero_point)
