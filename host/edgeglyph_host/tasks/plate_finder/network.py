"""An RGB frame to five maps. edgeglyph.readers.plates.finder says what they mean."""

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate

from edgeglyph_host.training.layers import Block, blocks, conv

# A 16:9 frame fills this with little padding.
FRAME_SIZE = (352, 192)


def _halve(inputs: int, outputs: int) -> nn.Sequential:
    return conv(inputs, outputs, (3, 3), (2, 2))


class PlateFinderNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.at8 = nn.Sequential(_halve(3, 16), _halve(16, 32), Block(32), _halve(32, 48), *blocks(2, 48))
        self.at16 = nn.Sequential(_halve(48, 80), *blocks(3, 80, (5, 5)))
        self.at32 = nn.Sequential(_halve(80, 128), *blocks(2, 128, (5, 5)), conv(128, 80))
        self.merge16 = nn.Sequential(Block(80), conv(80, 48))
        self.head = nn.Sequential(Block(48, (5, 5)), conv(48, 48), nn.Conv2d(48, 5, 1))
        with torch.no_grad():
            self.head.get_parameter("2.bias")[0] = -4.0  # Few cells hold a plate.

    def forward(self, frames: Tensor) -> Tensor:
        at8 = self.at8(frames)
        at16 = self.at16(at8)
        at16 = self.merge16(at16 + interpolate(self.at32(at16), scale_factor=2.0))
        maps: Tensor = self.head(at8 + interpolate(at16, scale_factor=2.0))
        return maps
