"""Building blocks that convert to a fully int8 TFLite graph."""

import itertools
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.grad import conv2d_weight

Pair = tuple[int, int]


def conv(
    inputs: int, outputs: int, kernel: Pair = (1, 1), stride: Pair = (1, 1), *, relu: bool = True, pad: bool = True
) -> nn.Sequential:
    padding = (kernel[0] // 2, kernel[1] // 2) if pad else (0, 0)
    layers = [nn.Conv2d(inputs, outputs, kernel, stride, padding, bias=False), nn.BatchNorm2d(outputs)]
    return nn.Sequential(*layers, *([nn.ReLU(inplace=True)] if relu else []))


class Block(nn.Module):
    """Depthwise mixing, then two pointwise layers, around a skip connection."""

    def __init__(self, width: int, kernel: Pair = (3, 3)) -> None:
        super().__init__()
        self.mix = nn.Sequential(Depthwise(width, kernel), nn.BatchNorm2d(width))
        self.up = conv(width, 2 * width)
        self.down = conv(2 * width, width, relu=False)
        nn.init.constant_(self.down.get_parameter("1.weight"), 0.1)

    def forward(self, features: Tensor) -> Tensor:
        result: Tensor = features + self.down(self.up(self.mix(features)))
        return result


def run_settled(layers: nn.Module, features: Tensor) -> Tensor:
    """Run layers with their norms' statistics fixed. Folded into the kernels, norms then cost no time."""
    if isinstance(layers, Block):
        return features + run_settled(layers.down, run_settled(layers.up, run_settled(layers.mix, features)))
    if not isinstance(next(layers.children()), nn.Conv2d):
        for layer in layers.children():
            features = run_settled(layer, features)
        return features
    kernel, norm, *relu = layers.children()
    assert isinstance(kernel, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d)
    assert norm.running_var is not None and norm.running_mean is not None
    scale = norm.weight * (norm.running_var + norm.eps).rsqrt()
    weight, bias = kernel.weight * scale[:, None, None, None], norm.bias - norm.running_mean * scale
    if isinstance(kernel, Depthwise):
        features = kernel.convolve(features, weight).add_(bias[:, None, None])
    else:
        features = functional.conv2d(features, weight, bias, kernel.stride, kernel.padding)
    return features.relu_() if relu else features


class Skip(nn.Sequential):
    """Layers whose output is added to their input."""

    def forward(self, features: Tensor) -> Tensor:
        result: Tensor = features + super().forward(features)  # type: ignore[no-untyped-call]
        return result


def blocks(count: int, width: int, kernel: Pair = (3, 3)) -> list[Block]:
    return [Block(width, kernel) for _ in range(count)]


class Depthwise(nn.Conv2d):
    def __init__(self, width: int, kernel: Pair) -> None:
        super().__init__(width, width, kernel, padding=(kernel[0] // 2, kernel[1] // 2), groups=width, bias=False)

    def forward(self, features: Tensor) -> Tensor:
        return self.convolve(features, self.weight)

    def convolve(self, features: Tensor, weight: Tensor) -> Tensor:
        if self.training and features.is_cpu and max(self.kernel_size) > 3:
            result: Tensor = _TiledGradient.apply(features, weight.to(features.dtype))  # type: ignore[no-untyped-call]
            return result
        return functional.conv2d(features, weight, padding=self.padding, groups=self.groups)


class _TiledGradient(torch.autograd.Function):
    """A depthwise convolution whose weight gradient is worked out in 3x3 tiles.

    On a CPU, torch has a fast kernel only up to that size; its general one takes a quarter of a training step.
    """

    @staticmethod
    def forward(context: Any, features: Tensor, weight: Tensor) -> Tensor:
        context.save_for_backward(features, weight)
        return functional.conv2d(features, weight, padding="same", groups=len(weight))

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor]:
        features, weight = context.saved_tensors
        channels, _, rows, columns = weight.shape
        height, width = features.shape[2:]
        padded = functional.pad(features, (columns // 2, columns // 2, rows // 2, rows // 2))
        weight_gradient = torch.empty_like(weight)
        for row, column in itertools.product(range(0, rows, 3), range(0, columns, 3)):
            tile = weight_gradient[:, :, row : row + 3, column : column + 3]
            window = padded[:, :, row : row + height + tile.shape[2] - 1, column : column + width + tile.shape[3] - 1]
            window = window.contiguous(memory_format=torch.channels_last)
            tile[:] = conv2d_weight(window, tile.shape, gradient, groups=channels)
        return functional.conv2d(gradient, weight.flip(2, 3), padding="same", groups=channels), weight_gradient
