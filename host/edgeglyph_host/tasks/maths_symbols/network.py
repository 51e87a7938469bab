"""Ink to each cell's symbol and its links. edgeglyph.readers.maths.cells says what the channels mean."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from edgeglyph.readers.maths.cells import CELL_PX, CHANNELS
from edgeglyph_host.tasks.maths_symbols.sparse import Sites
from edgeglyph_host.training.layers import Pair, Skip, conv

_PATCH_PX = 3 * CELL_PX
_STEM, _FINE, _COARSE, _HIDDEN = 96, 56, 128, 128


def _block(width: int, kernel: Pair) -> Skip:
    block = Skip(conv(width, width, kernel), conv(width, width, relu=False))
    nn.init.constant_(block.get_parameter("1.1.weight"), 0.3)
    return block


class SymbolNetwork(nn.Module):
    """Cells without ink are held at zero, so `at_cells` can skip them and still agree with `forward`."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Conv2d(1, _STEM, _PATCH_PX, CELL_PX, CELL_PX, bias=False)
        self.stem_end = nn.Sequential(nn.BatchNorm2d(_STEM), nn.ReLU(), conv(_STEM, _FINE, relu=False))
        self.fine = nn.ModuleList([_block(_FINE, (3, 3))])
        self.down = nn.Sequential(nn.Conv2d(_FINE, _COARSE, 4, 2, 1, bias=False), nn.BatchNorm2d(_COARSE))
        self.coarse = nn.ModuleList(_block(_COARSE, kernel) for kernel in ((3, 3), (3, 3), (5, 1), (1, 7), (3, 3)))
        self.quarters = nn.ModuleList(conv(_COARSE, _HIDDEN) for _ in range(4))
        self.head = nn.Conv2d(_HIDDEN, CHANNELS, 1)

    def forward(self, views: Tensor) -> Tensor:
        inked = functional.relu6(functional.max_pool2d(views, CELL_PX) * 48 + 42) / 6
        features = self.stem_end(self.stem(views)) * inked
        for block in self.fine:
            features = block(features) * inked
        inked = functional.max_pool2d(inked, 2)
        features = self.down(features) * inked
        for block in self.coarse:
            features = block(features) * inked
        return torch.cat([self.head(quarter(features)) for quarter in self.quarters], dim=1)

    def at_cells(self, view: Tensor, rows: Tensor, columns: Tensor) -> Tensor:
        """(cells, CHANNELS) for one uint8 view and all its ink cells."""
        windows = view.unfold(0, _PATCH_PX, CELL_PX).unfold(1, _PATCH_PX, CELL_PX)
        patches = windows[rows - 1, columns - 1].flatten(1) / 127.5 - 1
        fine = Sites(rows, columns)
        coarse, within = fine.halved()
        features = _sparsely(self.stem_end, functional.linear(patches, self.stem.weight.flatten(1)), fine, fine)
        for block in self.fine:
            features = _sparsely(block, features, fine, fine)
        features = _sparsely(self.down, features, fine, coarse)
        for block in self.coarse:
            features = _sparsely(block, features, coarse, coarse)
        cells = [torch.nonzero(2 * (rows % 2) + columns % 2 == index)[:, 0] for index in range(4)]
        hidden = [
            _sparsely(quarter, features.index_select(0, within[own]), fine, fine)
            for quarter, own in zip(self.quarters, cells, strict=True)
        ]
        return _sparsely(self.head, torch.cat(hidden).index_select(0, torch.cat(cells).argsort()), fine, fine).float()


def _sparsely(layer: nn.Module, features: Tensor, sites: Sites, target: Sites) -> Tensor:
    if isinstance(layer, nn.Sequential):
        result = features
        for part in layer:
            result = _sparsely(part, result, sites, target)
        return features + result if isinstance(layer, Skip) else result
    if isinstance(layer, nn.Conv2d):
        if layer.kernel_size == (1, 1):
            return functional.linear(features, layer.weight.flatten(1), layer.bias)
        return sites.convolve(layer, features, target)
    if isinstance(layer, nn.BatchNorm2d):
        statistics = layer.running_mean, layer.running_var
        return functional.batch_norm(features, *statistics, layer.weight, layer.bias, layer.training, 0.05)
    return functional.relu(features)
