"""A graph network over all pairs of symbols. edgeglyph.readers.maths.pairs says what the channels mean.

It is made of 1x1 convolutions, maxima and sums, so it converts to int8 and takes any number of symbols.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from edgeglyph.readers.maths.expression import TOKENS
from edgeglyph.readers.maths.pairs import LINK_CHANNELS, PAIR_MEASURES, SYMBOL_MEASURES

_PAIR, _SYMBOL, _ROUNDS = 48, 128, 4
_SHAPE_MEASURES = SYMBOL_MEASURES - len(TOKENS)


class _Mix(nn.Conv2d):
    """A 1x1 convolution with channels last."""

    def __init__(self, inputs: int, outputs: int, gain: float = 1, *, bias: bool = False) -> None:
        super().__init__(inputs, outputs, 1, bias=bias)
        nn.init.normal_(self.weight, std=gain / inputs**0.5)

    def forward(self, features: Tensor) -> Tensor:
        if self.training:
            return functional.linear(features, self.weight.flatten(1), self.bias)
        return _convolved(features, self.weight, self.bias)


class _Round(nn.Module):
    """Pairs hear from their two symbols, and each symbol from the loudest of its pairs."""

    def __init__(self) -> None:
        super().__init__()
        self.own, self.to_rows, self.to_columns = _Mix(_PAIR, _PAIR), _Mix(_SYMBOL, _PAIR), _Mix(_SYMBOL, _PAIR)
        self.pair_bias = nn.Parameter(torch.zeros(_PAIR))
        self.pair_out = _Mix(_PAIR, _PAIR, 0.5)
        self.symbol_in = _Mix(_SYMBOL + 2 * _PAIR, _SYMBOL)
        self.symbol_bias = nn.Parameter(torch.zeros(_SYMBOL))
        self.symbol_out = _Mix(_SYMBOL, _SYMBOL, 0.3)

    def forward(self, pairs: Tensor, symbols: Tensor) -> tuple[Tensor, Tensor]:
        rows, columns = self.to_rows(symbols) + self.pair_bias, _transposed(self.to_columns(symbols))
        messages = (self.own(pairs) + rows + columns).relu()
        heard = [symbols, _largest(messages, 2), _transposed(_largest(messages, 1))]
        hidden = (self.symbol_in(torch.cat(heard, dim=3)) + self.symbol_bias).relu()
        return pairs + self.pair_out(messages), symbols + self.symbol_out(hidden)


class LayoutNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.pair_in = nn.Sequential(_Mix(PAIR_MEASURES, _PAIR, 3, bias=True), nn.ReLU(), _Mix(_PAIR, _PAIR))
        self.symbol_in = _Mix(SYMBOL_MEASURES, _SYMBOL, 3)
        self.rounds = nn.ModuleList(_Round() for _ in range(_ROUNDS))
        self.links = _Mix(_PAIR, LINK_CHANNELS, 0.3, bias=True)
        self.tokens = _Mix(_SYMBOL, len(TOKENS), 0.3, bias=True)
        # Channels are picked by convolutions, because a slice would fix the picture's size in the TFLite file.
        picks = torch.eye(PAIR_MEASURES + SYMBOL_MEASURES)[..., None, None]
        self.pair_picks = nn.Buffer(picks[:PAIR_MEASURES].clone(), persistent=False)
        self.symbol_picks = nn.Buffer(picks[PAIR_MEASURES:].clone(), persistent=False)
        self.chances_to_0 = nn.Buffer((torch.arange(SYMBOL_MEASURES) >= _SHAPE_MEASURES).float(), persistent=False)

    def forward(self, views: Tensor) -> Tensor:
        views = views.permute(0, 2, 3, 1)
        pairs, symbols = _convolved(views, self.pair_picks), _convolved(_largest(views, 2), self.symbol_picks)
        links, tokens = self.scores(pairs, symbols)
        return (functional.pad(links, (0, len(TOKENS))) + functional.pad(tokens, (LINK_CHANNELS, 0))).permute(
            0, 3, 1, 2
        )

    def scores(self, pairs: Tensor, symbols: Tensor) -> tuple[Tensor, Tensor]:
        """(n, symbols, symbols, channels) and (n, symbols, 1, channels), in and out."""
        pairs, symbols = self.pair_in(pairs), self.symbol_in(symbols + self.chances_to_0)
        for step in self.rounds:
            pairs, symbols = step(pairs, symbols)
        return self.links(pairs), self.tokens(symbols)


def _convolved(features: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    return functional.conv2d(features.permute(0, 3, 1, 2), weight, bias).permute(0, 2, 3, 1)


def _largest(pairs: Tensor, axis: int) -> Tensor:
    if not torch.compiler.is_exporting():
        return pairs.max(axis, keepdim=True).values
    # Pooling converts to int8, and a plain maximum does not.
    window = (pairs.shape[1], 1) if axis == 1 else (1, pairs.shape[2])
    return functional.max_pool2d(pairs.permute(0, 3, 1, 2), window).permute(0, 2, 3, 1)


def _transposed(symbols: Tensor) -> Tensor:
    return symbols.transpose(1, 2)
