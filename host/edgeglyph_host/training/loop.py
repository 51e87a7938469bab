"""The one training loop."""

import pickle
import random
import time
from pathlib import Path

import cv2
import torch
from torch.utils.data import DataLoader, Dataset
from tqdm import tqdm

from edgeglyph_host.errors import TrainingError
from edgeglyph_host.training.optimiser import Optimiser, learning_rate_share
from edgeglyph_host.training.task import Batch, Schedule, Task, half_precision_where_quick, load_weights

_CHECKPOINT_EVERY_S = 60
_VALIDATE_EVERY_S = 600


class _Batches(Dataset[Batch]):
    def __init__(self, task: Task, size: int, seed: int) -> None:
        self._task, self._size, self._seed = task, size, seed

    def __getitem__(self, step: int) -> Batch:
        return self._task.batch(random.Random(f"{self._seed}/{step}"), self._size)


def train(task: Task, schedule: Schedule, checkpoint: Path, *, seed: int, device: torch.device, workers: int) -> None:
    """Train `task.network` in place, continuing from `checkpoint` if that file exists."""
    network = task.network.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    optimiser = Optimiser(network)
    done = _restore(checkpoint, task, optimiser) if checkpoint.exists() else 0
    if done > schedule.steps:
        raise TrainingError(f"{checkpoint}: already at step {done}, past the {schedule.steps} asked for")
    cv2.setNumThreads(0)  # OpenCV's thread pool does not survive a fork.
    loader = DataLoader(
        _Batches(task, schedule.batch_size, seed),
        batch_size=None,
        sampler=range(done, schedule.steps),
        num_workers=workers,
        prefetch_factor=16 if workers else None,
        multiprocessing_context="fork" if workers else None,
    )
    averages: dict[str, float] = {}
    saved_at = validated_at = time.monotonic()
    progress = tqdm(loader, "training", initial=done, total=schedule.steps, unit="step", mininterval=2, smoothing=0.02)
    try:
        for batch in progress:
            with half_precision_where_quick(device, wanted=task.half_precision):
                losses = task.losses({name: values.to(device) for name, values in batch.items()})
            total = torch.stack(list(losses.values())).sum()
            if not total.isfinite():
                raise TrainingError(f"the loss is not finite at step {done}; resume with a lower --learning-rate")
            total.backward()
            optimiser.step(schedule.learning_rate * learning_rate_share(done, schedule.steps))
            done += 1
            for name, loss in losses.items():
                averages[name] = 0.98 * averages.get(name, loss.item()) + 0.02 * loss.item()
            progress.set_postfix(averages, refresh=False)
            if time.monotonic() - saved_at > _CHECKPOINT_EVERY_S:
                _save(checkpoint, task, optimiser, done)
                saved_at = time.monotonic()
            if time.monotonic() - validated_at > _VALIDATE_EVERY_S:
                progress.write(f"step {done}: {task.validate()}")
                validated_at = time.monotonic()
    except KeyboardInterrupt:
        _save(checkpoint, task, optimiser, done)
        raise
    _save(checkpoint, task, optimiser, done)
    network.cpu().eval()


def _save(checkpoint: Path, task: Task, optimiser: Optimiser, step: int) -> None:
    partial = checkpoint.with_suffix(".partial")
    torch.save({"step": step, "network": task.network.state_dict(), "optimiser": optimiser.state()}, partial)
    partial.replace(checkpoint)


def _restore(checkpoint: Path, task: Task, optimiser: Optimiser) -> int:
    try:
        state = torch.load(checkpoint, map_location="cpu", weights_only=True)
    except (RuntimeError, EOFError, OSError, pickle.UnpicklingError) as error:
        raise TrainingError(f"{checkpoint}: damaged, so this run cannot be resumed") from error
    load_weights(task.network, state["network"], str(checkpoint))
    optimiser.restore(state["optimiser"])
    return int(state["step"])
