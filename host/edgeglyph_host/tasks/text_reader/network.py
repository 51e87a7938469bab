"""A grey view of any width to one row of CTC steps."""

import unicodedata

from torch import Tensor, nn

from edgeglyph_host.training.layers import blocks, conv, run_settled
from edgeglyph_host.training.task import Start, load_weights

PLAIN_ALPHABET = "".join(map(chr, range(32, 127))) + "ÀÁÂÃÄÅÇÈÉÊÍÑÓÔÕÖÚÜßàáâãäåçèéêëìíîïñòóôõöùúûü£€°§"
"""That of weights which come without a card."""
_LOOKALIKES = dict(zip("ÆØŒÐÞæøœðþ¥¿¡«»‘’“”„–—•±×≤≥©®µαβ", "EOEDPeoeopY?i<>''\"\",--.+x<>@@uaß", strict=True))
_EDGE_LAYERS = 4


def without_accents(letter: str) -> str:
    """L for Ł, and e for é."""
    try:
        return unicodedata.lookup(unicodedata.name(letter, "").partition(" WITH ")[0])
    except KeyError:
        return letter


class TextReaderNetwork(nn.Module):
    def __init__(self, alphabet_size: int) -> None:
        super().__init__()
        self.trunk = nn.Sequential(
            conv(1, 32, (3, 3), (2, 2)),
            conv(32, 64, (3, 3), (2, 2)),
            *blocks(2, 64),
            conv(64, 128, (3, 3), (2, 1)),
            *blocks(6, 128, (3, 5)),
            conv(128, 256, (4, 1), (2, 1), pad=False),
            *blocks(6, 256, (1, 7)),
        )
        self.characters = nn.Conv2d(256, 1 + alphabet_size, 1)
        self._is_settled = False

    def forward(self, views: Tensor) -> Tensor:
        logits: Tensor = self.characters(run_settled(self.trunk, views) if self._is_settled else self.trunk(views))
        return logits

    def adopt(self, start: Start, known: str, alphabet: str) -> None:
        """Take over weights for the alphabet `known`. The first layers and the norms' statistics then stay fixed."""
        weights = {}
        for name, value in start.weights.items():
            index, _, rest = name.partition(".")
            is_last = index == str(len(self.trunk))
            weights[f"characters.{rest}" if is_last else f"trunk.{name}" if index.isdigit() else name] = value
        if len(weights.get("characters.bias", ())) == 1 + len(known):
            # A new character starts as a slightly less likely copy of the one it resembles.
            models = (new if new in known else _LOOKALIKES.get(new, without_accents(new)) for new in alphabet)
            rows = [0, *(1 + known.find(model) for model in models)]
            for name in "characters.weight", "characters.bias":
                weights[name] = weights[name][rows]
            weights["characters.bias"][[1 + index for index, new in enumerate(alphabet) if new not in known]] -= 1.5
        load_weights(self, weights, start.name)
        self._is_settled = True
        self.trunk[:_EDGE_LAYERS].requires_grad_(False)
