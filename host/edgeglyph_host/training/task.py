"""What a task gives the training loop."""

import random
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Self

import torch
from torch import Tensor, nn

from edgeglyph.arrays import Pixels
from edgeglyph.cards import Card, ModelSource
from edgeglyph_host.errors import TrainingError
from edgeglyph_host.labels.examples import Dataset
from edgeglyph_host.synthetic.fonts import FontLibrary

Batch = dict[str, Tensor]
Weights = dict[str, Tensor]


@dataclass(frozen=True)
class Start:
    """Weights to start from, and the fields of their card if they have one."""

    name: str
    weights: Weights
    card: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Materials:
    datasets: Sequence[Dataset]
    fonts: FontLibrary
    start: Start | None
    models: Sequence[ModelSource]
    """Exported models, for a task that learns from their output."""
    data: Sequence[Path] = ()
    """The paths of --data. Unless the task reads them itself, `datasets` holds their plates."""
    hold_out: Sequence[str] = ()
    """Patterns for the writers or meters that are not to be learnt from."""
    network: str | None = None
    """Which of the task's networks to train, where it has several."""
    scenes: Sequence[Path] = ()
    """Sets of pictures without writing, for a task whose --data are not pictures."""


@dataclass(frozen=True)
class Credit:
    """One data set that a task learnt from, for the card."""

    name: str
    sources: dict[str, dict[str, Any]]
    pictures: int
    model_labelled_pictures: int = 0

    @classmethod
    def of(cls, data: Dataset) -> Self:
        return cls(data.name, data.sources, len(data.examples), sum(each.model_labelled for each in data.examples))


@dataclass(frozen=True)
class Schedule:
    steps: int
    batch_size: int
    learning_rate: float


class Task(ABC):
    from_scratch: ClassVar[Schedule]
    fine_tuning: ClassVar[Schedule]
    half_precision: ClassVar[bool] = True
    reads_plate_labels: ClassVar[bool] = True
    """If not, the task loads `Materials.data` itself, and names it in `credits`."""
    takes: ClassVar[frozenset[str]] = frozenset()
    """Which of the options model, hold_out, network and scenes mean something to this task. The others are refused."""
    network: nn.Module

    @abstractmethod
    def __init__(self, materials: Materials) -> None: ...

    @staticmethod
    @abstractmethod
    def blank_network(card: Card) -> nn.Module:
        """The untrained network that a card describes."""

    @abstractmethod
    def batch(self, rng: random.Random, size: int) -> Batch:
        """Training examples that depend on `rng` alone, so that a resumed run continues exactly."""

    @abstractmethod
    def losses(self, batch: Batch) -> dict[str, Tensor]:
        """Named terms, whose sum is minimised."""

    @abstractmethod
    def validate(self) -> dict[str, float]:
        """Scores on examples that this run did not train on."""

    @abstractmethod
    def card_fields(self) -> dict[str, Any]:
        """What the device needs to know to run the result."""

    def finish(self) -> None:  # noqa: B027 (most tasks need nothing)
        """Last changes to the trained weights."""

    def calibration(self) -> Pixels | None:
        """Inputs (n, height, width, channels) that set the int8 ranges; None if there is nothing to convert."""
        return None

    def files(self) -> dict[str, bytes]:
        """What the device needs beside the network, by file name."""
        return {}

    def credits(self) -> list[Credit]:
        """The data that the task loaded itself."""
        return []


def half_precision_where_quick(device: torch.device, *, wanted: bool = True) -> torch.autocast:
    """Where it is only emulated, bfloat16 is slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, enabled=wanted and native)


def network_input(pixels: Tensor) -> Tensor:
    """uint8 (n, height, width, channels) as the -1..1 (n, channels, height, width) that networks take."""
    return pixels.permute(0, 3, 1, 2).float() / 127.5 - 1


def run_network(network: nn.Module, pixels: Tensor) -> Tensor:
    """The output for uint8 pictures, with channels last as the TFLite file has them."""
    output: Tensor = network(network_input(pixels.to(next(network.parameters()).device)))
    return output.permute(0, 2, 3, 1).float()


def predict(network: nn.Module, pixels: Pixels) -> Tensor:
    """`run_network` for any number of pictures, without training."""
    was_training = network.training
    network.eval()
    with torch.no_grad(), half_precision_where_quick(next(network.parameters()).device):
        output = torch.cat([run_network(network, part).cpu() for part in torch.from_numpy(pixels).split(32)])
    network.train(was_training)
    return output


def load_weights(network: nn.Module, weights: Weights, name: str) -> None:
    try:
        network.load_state_dict(weights)
    except RuntimeError as error:
        cause = " ".join(str(error).split()[6:])[:160]
        raise TrainingError(f"{name}: these weights are for another network ({cause}...)") from error
