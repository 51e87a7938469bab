"""A grey view to ten digits and "not a digit", in 60 kB of weights and 4 M multiplications."""

from torch import nn

from edgeglyph_host.training.layers import Block, Skip, conv


def digit_network(classes: int) -> nn.Sequential:
    return nn.Sequential(
        conv(1, 32, (5, 5), (2, 2)),
        conv(32, 24, (3, 3)),
        conv(24, 40, (3, 3), (2, 2)),
        Skip(conv(40, 40, (3, 3))),
        Block(40),
        conv(40, 40, (3, 3), (2, 2)),
        nn.Conv2d(40, classes, (4, 3)),
    )
