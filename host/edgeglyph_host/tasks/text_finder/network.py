"""An RGB frame to the maps that edgeglyph.readers.text.finder describes."""

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate

from edgeglyph.readers.text.finder import CORE, MAPS
from edgeglyph_host.training.layers import Block, Depthwise, Skip, conv, run_settled
from edgeglyph_host.training.task import Start, load_weights

_IMAGENET_MEAN, _IMAGENET_SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
# The order of a block's layers, and of a layer's values, in timm's files.
_TIMM_ORDER = ("dw_start", "pw_exp", "dw_mid", "pw_proj")
_NORM_VALUES = ("weight", "bias", "running_mean", "running_var")


def is_from_timm(start: Start) -> bool:
    return "conv_stem.weight" in start.weights


def _depthwise(width: int, kernel: int, stride: int = 1, *, relu: bool) -> nn.Sequential:
    strided = nn.Conv2d(width, width, kernel, stride, kernel // 2, groups=width, bias=False)
    layer = strided if stride > 1 else Depthwise(width, (kernel, kernel))
    return nn.Sequential(layer, nn.BatchNorm2d(width), *([nn.ReLU(inplace=True)] if relu else []))


def _inverted(inputs: int, first: int, hidden: int, second: int, outputs: int) -> nn.Sequential:
    """MobileNetV4's block, with the sizes of its two optional depthwise kernels. One that widens also halves."""
    layers = [_depthwise(inputs, first, relu=False)] if first else []
    layers.append(conv(inputs, hidden))
    layers += [_depthwise(hidden, second, 1 if inputs == outputs else 2, relu=True)] if second else []
    return (Skip if inputs == outputs else nn.Sequential)(*layers, conv(hidden, outputs, relu=False))


class TextFinderNetwork(nn.Module):
    """MobileNetV4-Conv-Small without its last three blocks, and a way back up to an eighth of the frame."""

    def __init__(self) -> None:
        super().__init__()
        halving = (3, 3), (2, 2)
        self.at4 = nn.Sequential(conv(3, 32, *halving), conv(32, 32, *halving), conv(32, 32))
        self.at8 = nn.Sequential(conv(32, 96, *halving), conv(96, 64))
        self.at16 = nn.Sequential(
            _inverted(64, 5, 192, 5, 96),
            *(_inverted(96, 0, 192, 3, 96) for _ in range(4)),
            _inverted(96, 3, 384, 0, 96),
        )
        self.at32 = nn.Sequential(
            _inverted(96, 3, 576, 3, 128), _inverted(128, 5, 512, 5, 128), _inverted(128, 0, 512, 5, 128)
        )
        self.from32, self.from16, self.from8 = conv(128, 96), conv(96, 96), conv(64, 56)
        self.merge16 = nn.Sequential(Block(96, (5, 5)), conv(96, 56))
        self.head = nn.Sequential(Block(56), Block(56), nn.Conv2d(56, 4 * MAPS, 1))
        with torch.no_grad():
            self.head.get_parameter("2.weight").mul_(0.3)
            self.head.get_parameter("2.bias")[CORE::MAPS] = -3.0  # Few cells hold a word.
        self._learns_edges = True

    def forward(self, frames: Tensor) -> Tensor:
        at8 = self.at8(self.at4(frames) if self._learns_edges else run_settled(self.at4, frames))
        at16 = self.at16(at8)
        at16 = self.merge16(self.from16(at16) + interpolate(self.from32(self.at32(at16)), scale_factor=2.0))
        maps: Tensor = self.head(self.from8(at8) + interpolate(at16, scale_factor=2.0))
        return maps

    def adopt(self, start: Start) -> None:
        """Take over a finder's weights, or timm's mobilenetv4_conv_small. The first layers then stay as they are."""
        weights = self._from_timm(start.weights) if is_from_timm(start) else start.weights
        load_weights(self, weights, start.name)
        self._learns_edges = False
        self.at4.requires_grad_(False)

    def _from_timm(self, timm: dict[str, Tensor]) -> dict[str, Tensor]:
        layers = [("conv_stem", "bn1")]
        layers += [
            (f"blocks.{stage}.{index}.conv", f"blocks.{stage}.{index}.bn1") for stage in (0, 1) for index in (0, 1)
        ]
        parts = (f"blocks.{stage}.{index}.{part}" for stage in (2, 3) for index in range(6) for part in _TIMM_ORDER)
        layers += [(f"{part}.conv", f"{part}.bn") for part in parts if f"{part}.conv.weight" in timm]
        ours = [name for name, layer in self.named_modules() if name.startswith("at") and isinstance(layer, nn.Conv2d)]
        weights = self.state_dict()
        for name, (kernel, norm) in zip(ours, layers, strict=False):
            weights[f"{name}.weight"] = timm[f"{kernel}.weight"]
            weights |= {f"{name[:-1]}1.{value}": timm[f"{norm}.{value}"] for value in _NORM_VALUES}
        # Our frames run from -1 to 1.
        mean, spread = (torch.tensor(values)[:, None, None] for values in (_IMAGENET_MEAN, _IMAGENET_SPREAD))
        stem = timm["conv_stem.weight"] / spread
        weights["at4.0.0.weight"] = stem / 2
        weights["at4.0.1.running_mean"] = timm["bn1.running_mean"] - (stem * (0.5 - mean)).sum((1, 2, 3))
        return weights
