"""The capsule network of Praveen et al., with the routing by agreement of Sabour, Frosst and Hinton (2017).

Lengths and weighted sums are matrix products, which int8 kernels add up in 32 bits, and the squash needs only
reciprocal square roots. So the routing converts to int8 as it stands.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from edgeglyph_host.training.layers import conv

_PRIMARY_CAPSULES, _PRIMARY_SIZE = 64, 16
_CLASS_SIZE = 8
_ROUTING_ROUNDS = 3
_RECONSTRUCTED_PX = 20
_LOGITS_PER_LENGTH = 12
# The poses must grow far larger than other weights, at the same learning rate.
_POSE_GAIN = 5


class CapsuleNetwork(nn.Module):
    def __init__(self, classes: int, *, pooled: bool = False) -> None:
        super().__init__()
        if pooled:
            layers = [conv(1, 48, (5, 5)), nn.MaxPool2d(2), conv(48, 96, (3, 3)), nn.MaxPool2d(2)]
        else:
            layers = [conv(1, 48, (5, 5), (2, 2)), conv(48, 96, (5, 5), (2, 2))]
        self.features = nn.Sequential(*layers)
        self.primary = conv(96, 64, (4, 4), (2, 2), relu=False, pad=False)
        nn.init.constant_(self.primary.get_parameter("1.weight"), 0.3)
        self.poses = nn.Parameter(0.1 * torch.randn(_PRIMARY_CAPSULES, _PRIMARY_SIZE, classes * _CLASS_SIZE))
        self.decoder = nn.Sequential(
            nn.Linear(classes * _CLASS_SIZE, 64),
            nn.ReLU(),
            nn.Linear(64, 128),
            nn.ReLU(),
            nn.Linear(128, _RECONSTRUCTED_PX**2),
            nn.Sigmoid(),
        )

    def forward(self, views: Tensor) -> Tensor:
        """The class capsules' lengths, scaled to serve as logits."""
        lengths = _squashed_length(_squared_length(self._class_inputs(views)))
        return (_LOGITS_PER_LENGTH * lengths).reshape(len(views), -1, 1, 1)

    def losses(self, views: Tensor, labels: Tensor) -> dict[str, Tensor]:
        capsules = squash(self._class_inputs(views))[:, :, 0]
        lengths = capsules.norm(dim=2)
        present = functional.one_hot(labels, lengths.shape[1]).float()
        margin = present * (0.9 - lengths).relu() ** 2 + 0.5 * (1 - present) * (lengths - 0.1).relu() ** 2
        redrawn = self.decoder((capsules * present[..., None]).flatten(1))
        drawn = functional.adaptive_avg_pool2d(views, _RECONSTRUCTED_PX).flatten(1) / 2 + 0.5
        return {"margin": margin.sum(1).mean(), "reconstruction": 0.392 * functional.mse_loss(redrawn.float(), drawn)}

    def _class_inputs(self, views: Tensor) -> Tensor:
        """(n, classes, 1, size): each class capsule after routing, before its squash."""
        count = len(views)
        primary = self.primary(self.features(views)).permute(0, 2, 3, 1)
        primary = squash(primary.reshape(count, _PRIMARY_CAPSULES, 1, _PRIMARY_SIZE))
        votes = primary[:, :, 0].transpose(0, 1) @ (_POSE_GAIN * self.poses)
        return route(votes.reshape(_PRIMARY_CAPSULES, count, -1, _CLASS_SIZE).permute(1, 2, 0, 3).contiguous())


def route(votes: Tensor) -> Tensor:
    """(n, classes, voters, size) to (n, classes, 1, size). Each voter gives most to the classes that agree with it."""
    _, classes, voters, _ = votes.shape
    fixed = votes.detach()
    total = fixed.mean(2, keepdim=True) * (voters / classes)
    agreement = None
    for remaining in reversed(range(_ROUTING_ROUNDS - 1)):
        gain = squash(total) @ fixed.transpose(2, 3)
        agreement = gain if agreement is None else agreement + gain
        shares = agreement.transpose(1, 3).softmax(3).transpose(1, 3)
        total = shares @ (fixed if remaining else votes)
    return total


def squash(vectors: Tensor) -> Tensor:
    """Row vectors (..., 1, size), each with its length n changed to n² / (1 + n²)."""
    squared = _squared_length(vectors)
    return vectors * (_squashed_length(squared) * (squared + 0.05).rsqrt())


def _squared_length(vectors: Tensor) -> Tensor:
    return (vectors @ vectors.transpose(2, 3)).float()


def _squashed_length(squared: Tensor) -> Tensor:
    root = (squared + 1).rsqrt()
    length: Tensor = 1 - root * root
    return length
