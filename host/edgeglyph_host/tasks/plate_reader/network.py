"""A grey crop to two rows of CTC steps. edgeglyph.readers.plates.outputs says what the channels mean."""

import string
from typing import NamedTuple

import torch
from torch import Tensor, nn

from edgeglyph.readers.plates.outputs import EXTRA_CHANNELS
from edgeglyph.readers.plates.patterns import fold
from edgeglyph_host.training.layers import blocks, conv
from edgeglyph_host.training.task import Start, Weights, load_weights

VIEW_SIZE = (128, 48)
BASIC_ALPHABET = string.digits + string.ascii_uppercase


class Size(NamedTuple):
    widths: tuple[int, int, int, int, int]
    """Of the trunk's four stages, and of the framing."""
    depths: tuple[int, int, int]


FULL = Size((24, 48, 96, 160, 48), (1, 4, 4))
NANO = Size((16, 24, 48, 64, 32), (1, 3, 3))


class PlateReaderNetwork(nn.Module):
    def __init__(self, alphabet_size: int, size: Size = FULL) -> None:
        super().__init__()
        stem, at4, at8, rows, framing = size.widths
        self.trunk = nn.Sequential(
            conv(1, stem, (3, 3), (2, 2)),
            conv(stem, at4, (3, 3), (2, 2)),
            *blocks(size.depths[0], at4),
            conv(at4, at8, (3, 3), (2, 1)),
            *blocks(size.depths[1], at8, (3, 5)),
            conv(at8, rows, (4, 1), (2, 1), pad=False),
            *blocks(size.depths[2], rows, (1, 7)),
        )
        self.characters = nn.Conv2d(rows, 1 + alphabet_size, 1)
        self.framing_features = nn.Sequential(conv(rows, framing), *blocks(2, framing, (3, 7)))
        # Zeros mean "this view is fine", which is all that untrained weights can say.
        self.framing = nn.Conv2d(framing, EXTRA_CHANNELS, 1)
        for parameter in self.framing.parameters():
            nn.init.zeros_(parameter)

    def forward(self, views: Tensor) -> Tensor:
        features = self.trunk(views)
        return torch.cat([self.characters(features), self.framing(self.framing_features(features))], dim=1)

    def has_learnt_framing(self) -> bool:
        return bool(self.framing.weight.any())

    def adopt(self, start: Start, known: str, alphabet: str) -> None:
        """Take over weights for the alphabet `known`, of which `alphabet` is an extension."""
        is_plain = f"{len(self.trunk) - 1}.weight" in start.weights
        weights = self._from_plain_ctc(start.weights) if is_plain else dict(start.weights)
        if len(weights.get("characters.bias", ())) == 1 + len(known):
            # A new character starts as a slightly less likely copy of the one it resembles: Ä of A.
            rows = [*range(1 + len(known)), *(1 + known.find(fold(new)) for new in alphabet[len(known) :])]
            for name in ("characters.weight", "characters.bias"):
                weights[name] = weights[name][rows]
            weights["characters.bias"][1 + len(known) :] -= 2
        load_weights(self, weights, start.name)

    def _from_plain_ctc(self, plain: Weights) -> Weights:
        """Weights of the plain CTC stack, which lacks the trunk's last block and the framing."""
        weights, last = self.state_dict(), len(self.trunk) - 1
        weights[f"trunk.{last}.down.1.weight"] = torch.zeros(self.characters.in_channels)
        for name, value in plain.items():
            index, _, rest = name.partition(".")
            weights[f"characters.{rest}" if index == str(last) else f"trunk.{name}"] = value
        return weights
