"""Convolutions worked out only where there is ink, which makes training several times as quick."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

_BORDER = 4


class Sites:
    """The cells of one picture that hold features. All others hold zeros."""

    def __init__(self, rows: Tensor, columns: Tensor) -> None:
        self.rows, self.columns = rows, columns
        self._width = int(columns.max()) + 2 * _BORDER + 2
        self._indices = rows.new_full(((int(rows.max()) + 2 * _BORDER + 2) * self._width,), len(rows))
        self._indices[self._flat(rows, columns)] = torch.arange(len(rows), device=rows.device)
        self._rules: dict[object, _Rules] = {}

    def halved(self) -> tuple["Sites", Tensor]:
        """The sites at half the resolution, and which of them each of these lies in."""
        places, within = torch.unique(self.rows // 2 * self._width + self.columns // 2, return_inverse=True)
        return Sites(places // self._width, places % self._width), within

    def convolve(self, layer: nn.Conv2d, features: Tensor, target: "Sites") -> Tensor:
        """From (sites, channels) here to the same at `target`. The layer's padding must centre its kernel."""
        if (key := (layer.kernel_size, layer.stride)) not in self._rules:
            down, across = (torch.arange(size, device=features.device) - (size - 1) // 2 for size in layer.kernel_size)
            centres = self._flat(target.rows * layer.stride[0], target.columns * layer.stride[1])
            places = (down[:, None] * self._width + across).view(-1, 1) + centres
            self._rules[key] = _Rules(self._indices[places], len(self.rows))
        matrices = layer.weight.permute(2, 3, 0, 1).flatten(0, 1).to(features.dtype).contiguous().mT
        result: Tensor = _Convolution.apply(features, matrices, self._rules[key])  # type: ignore[no-untyped-call]
        return result

    def _flat(self, rows: Tensor, columns: Tensor) -> Tensor:
        return (rows + _BORDER) * self._width + columns + _BORDER


class _Rules:
    """Which source feeds which target through which of a kernel's taps. Most taps fall on no site, and are left out."""

    def __init__(self, sources_by_tap: Tensor, source_count: int) -> None:
        used = sources_by_tap < source_count
        self.counts = used.sum(dim=1).tolist()
        self.sources = _Side(sources_by_tap[used], source_count)
        self.targets = _Side(torch.nonzero(used)[:, 1], used.shape[1])

    def products(self, rows: Tensor, matrices: Tensor) -> Tensor:
        """Each tap's rows times its own matrix."""
        result = rows.new_empty(len(rows), matrices.shape[2])
        for part, matrix, out in zip(rows.split(self.counts), matrices, result.split(self.counts), strict=True):
            torch.mm(part, matrix, out=out)
        return result


class _Side:
    def __init__(self, sites: Tensor, count: int) -> None:
        self._sites = sites
        ordered, self._order = sites.sort()
        self._starts = torch.searchsorted(ordered, torch.arange(count, device=sites.device))

    def spread(self, by_site: Tensor) -> Tensor:
        return by_site.index_select(0, self._sites)

    def summed(self, by_rule: Tensor) -> Tensor:
        """As a gather, since torch's scatter would take longer than the products."""
        return functional.embedding_bag(self._order, by_rule, self._starts, mode="sum")


class _Convolution(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, features: Tensor, matrices: Tensor, rules: _Rules) -> Tensor:
        rows = rules.sources.spread(features)
        context.rules = rules
        context.save_for_backward(rows, matrices)
        return rules.targets.summed(rules.products(rows, matrices))

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        (rows, matrices), rules = context.saved_tensors, context.rules
        spread = rules.targets.spread(gradient)
        by_tap = [a.T @ b for a, b in zip(rows.split(rules.counts), spread.split(rules.counts), strict=True)]
        return rules.sources.summed(rules.products(spread, matrices.mT)), torch.stack(by_tap), None
