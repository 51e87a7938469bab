"""A grey crop to two rows of CTC steps. edgeglyph.readers.plates.outputs says what the channels mean."""

import string

import torch
from torch import Tensor, nn

from edgeglyph.readers.plates.outputs import EXTRA_CHANNELS
from edgeglyph.readers.plates.patterns import fold
from edgeglyph_host.training.layers import blocks, conv
from edgeglyph_host.training.task import Start, Weights, load_weights

VIEW_SIZE = (128, 48)
BASIC_ALPHABET = string.digits + string.ascii_uppercase


class PlateReaderNetwork(nn.Module):
    def __init__(self, alphabet_size: int) -> None:
        super().__init__()
        self.trunk = nn.Sequential(
            conv(1, 24, (3, 3), (2, 2)),
            conv(24, 48, (3, 3), (2, 2)),
            *blocks(1, 48),
            conv(48, 96, (3, 3), (2, 1)),
            *blocks(4, 96, (3, 5)),
            conv(96, 160, (4, 1), (2, 1), pad=False),
            *blocks(4, 160, (1, 7)),
        )
        self.characters = nn.Conv2d(160, 1 + alphabet_size, 1)
        self.framing_features = nn.Sequential(conv(160, 48), *blocks(2, 48, (3, 7)))
        # Zeros mean "this view is fine", which is all that untrained weights can say.
        self.framing = nn.Conv2d(48, EXTRA_CHANNELS, 1)
        for parameter in self.framing.parameters():
            nn.init.zeros_(parameter)

    def forward(self, views: Tensor) -> Tensor:
        features = self.trunk(views)
        return torch.cat([self.characters(features), self.framing(self.framing_features(features))], dim=1)

    def has_learnt_framing(self) -> bool:
        return bool(self.framing.weight.any())

    def adopt(self, start: Start, known: str, alphabet: str) -> None:
        """Take over weights for the alphabet `known`, of which `alphabet` is an extension."""
        weights = self._from_plain_ctc(start.weights) if "12.weight" in start.weights else dict(start.weights)
        if len(weights.get("characters.bias", ())) == 1 + len(known):
            # A new character starts as a slightly less likely copy of the one it resembles: Ä of A.
            rows = [*range(1 + len(known)), *(1 + known.find(fold(new)) for new in alphabet[len(known) :])]
            for name in ("characters.weight", "characters.bias"):
                weights[name] = weights[name][rows]
            weights["characters.bias"][1 + len(known) :] -= 2
        load_weights(self, weights, start.name)

    def _from_plain_ctc(self, plain: Weights) -> Weights:
        """Weights of the plain CTC stack, which lacks the trunk's last block and the framing."""
        weights = self.state_dict()
        weights["trunk.12.down.1.weight"] = torch.zeros(160)
        for name, value in plain.items():
            weights[f"characters.{name[3:]}" if name.startswith("12.") else f"trunk.{name}"] = value
        return weights
