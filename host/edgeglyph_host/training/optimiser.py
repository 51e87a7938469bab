"""The optimiser and its schedule."""

from typing import Any

import torch
from torch import Tensor, nn

_WEIGHT_DECAY = 0.05
_MOMENTUM = 0.95
_WARM_UP_STEPS = 100
_DECAY_SHARE = 0.7


def learning_rate_share(step: int, steps: int) -> float:
    """A short rise, a plateau, and a straight fall to nothing."""
    return min(1, (step + 1) / min(_WARM_UP_STEPS, 1 + steps // 10), (1 - step / steps) / _DECAY_SHARE)


class Optimiser:
    """Muon for the hidden convolutions, where it needs fewer samples than AdamW, and AdamW for the rest."""

    def __init__(self, network: nn.Module) -> None:
        self._network = network
        self._hidden = [
            layer.weight
            for layer in network.modules()
            if isinstance(layer, nn.Conv2d) and layer.bias is None and layer.groups == 1 and layer.in_channels > 3
        ]
        # Muon takes matrices, so it gets flat views that share the kernels' memory.
        self._matrices = [_flat(weight.detach()).view(len(weight), -1) for weight in self._hidden]
        others = [weight for weight in network.parameters() if all(weight is not hidden for hidden in self._hidden)]
        groups: list[dict[str, Any]] = [
            {"params": [weight for weight in others if weight.ndim == 4], "weight_decay": _WEIGHT_DECAY},
            {"params": [weight for weight in others if weight.ndim != 4], "weight_decay": 0},
        ]
        self._parts: list[torch.optim.Optimizer] = [torch.optim.AdamW(groups, betas=(0.9, 0.98), foreach=True)]
        if self._hidden:
            self._parts.append(Muon(self._matrices, {}))

    def step(self, learning_rate: float) -> None:
        nn.utils.clip_grad_norm_(self._network.parameters(), 10, foreach=True)
        for weight, matrix in zip(self._hidden, self._matrices, strict=True):
            matrix.grad = None if weight.grad is None else _flat(weight.grad).reshape(matrix.shape)
        for part in self._parts:
            for group in part.param_groups:
                group["lr"] = learning_rate
            part.step()
        self._network.zero_grad()

    def state(self) -> list[dict[str, Any]]:
        return [part.state_dict() for part in self._parts]

    def restore(self, state: list[dict[str, Any]]) -> None:
        for part, saved in zip(self._parts, state, strict=True):
            part.load_state_dict(saved)


class Muon(torch.optim.Optimizer):
    """torch's own always works in bfloat16, which takes 20 times as long on a CPU that only emulates it."""

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for matrix in group["params"]:
            if matrix.grad is not None:
                momentum = self.state[matrix].setdefault("momentum_buffer", torch.zeros_like(matrix))
                momentum.lerp_(matrix.grad, 1 - _MOMENTUM)
                update = _orthogonalised(matrix.grad.lerp(momentum, _MOMENTUM))
                matrix.mul_(1 - group["lr"] * _WEIGHT_DECAY)
                matrix.sub_(update, alpha=0.2 * max(matrix.shape) ** 0.5 * group["lr"])  # As large as AdamW's.


def _orthogonalised(matrix: Tensor) -> Tensor:
    """Five Newton-Schulz steps, taken on the Gram matrix because it is the smaller."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    matrix = matrix / matrix.norm().clamp(min=1e-7)
    gram = matrix @ matrix.T
    product = identity = torch.eye(len(gram), device=gram.device)
    for _ in range(5):
        factor = 3.4445 * identity - 4.775 * gram + 2.0315 * gram @ gram
        product, gram = factor @ product, factor @ gram @ factor
    return product @ matrix


def _flat(kernel: Tensor) -> Tensor:
    """A channels-last kernel with its axes in memory order."""
    return kernel.permute(0, 2, 3, 1)
