"""The networks to choose from. All have about 0.7 M weights and 15 to 20 M multiplications."""

from collections.abc import Callable
from functools import partial

from torch import nn

from edgeglyph_host.tasks.kannada.capsules import CapsuleNetwork
from edgeglyph_host.training.layers import Skip, conv


def plain_cnn(classes: int) -> nn.Sequential:
    return nn.Sequential(
        conv(1, 32, (5, 5), (2, 2)),
        conv(32, 32, (3, 3)),
        conv(32, 64, (3, 3), (2, 2)),
        Skip(conv(64, 64, (3, 3))),
        conv(64, 128, (3, 3), (2, 2)),
        Skip(conv(128, 128, (3, 3))),
        conv(128, 192, (3, 3), pad=False),
        nn.Conv2d(192, classes, 3),
    )


NETWORKS: dict[str, Callable[[int], nn.Module]] = {
    "cnn": plain_cnn,
    "capsule": CapsuleNetwork,
    "capsule-pooled": partial(CapsuleNetwork, pooled=True),
    "capsule-equalised": CapsuleNetwork,
}
