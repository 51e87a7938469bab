"""The settings of one training run, and the folder that it writes to."""

import itertools
import json
import shlex
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

from edgeglyph.cards import CARD_FILE, shipped_models
from edgeglyph_host.errors import TrainingError
from edgeglyph_host.labels.examples import blame, read_text

CHECKPOINT_FILE = "checkpoint.pt"
CALIBRATION_FILE = "calibration.npz"
_OPTIONS_FILE = "options.json"
_PATHS = ("data", "fonts", "model", "scenes", "start")
_RUNS = Path("runs")


@dataclass(frozen=True)
class Options:
    """None and empty mean "the default"."""

    task: str
    data: Sequence[str] = ()
    fonts: Sequence[str] = ()
    model: Sequence[str] = ()
    start: str | None = None
    steps: int | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    blend: float | None = None
    seed: int | None = None
    hold_out: Sequence[str] = ()
    network: str | None = None
    scenes: Sequence[str] = ()

    def save(self, folder: Path) -> None:
        (folder / _OPTIONS_FILE).write_text(json.dumps(asdict(self._with_full_paths()), indent=1))

    def over_saved(self, folder: Path) -> Self:
        """The options that `folder`'s run began with, with the schedule changed as given now."""
        with blame(folder / _OPTIONS_FILE):
            saved = type(self)(**json.loads(read_text(folder / _OPTIONS_FILE)))
        if saved.task != self.task:
            raise TrainingError(f"{folder} is a run of {saved.task}, not of {self.task}")
        given = self._with_full_paths()._given()
        # The card names one set of sources for the run, and the alphabet follows from them.
        fixed = *_PATHS, "hold_out", "network"
        if any(name in given and given[name] != getattr(saved, name) for name in fixed):
            raise TrainingError("a resumed run keeps its data, fonts and weights; start another with --from instead")
        return replace(saved, **given)

    def command(self) -> str:
        """For the card. It names files without their folders, which are nobody else's business."""
        words = ["host", "train", self.task]
        for name, value in self._given().items():
            flag = "--from" if name == "start" else "--" + name.replace("_", "-")
            for item in value if isinstance(value, list | tuple) else [value]:
                words += [flag, Path(item).resolve().name if name in _PATHS else str(item)]
        return shlex.join(words)

    def _with_full_paths(self) -> Self:
        """So that the run can be resumed from any folder."""
        return replace(
            self,
            data=[str(Path(path).resolve()) for path in self.data],
            fonts=[str(Path(path).resolve()) for path in self.fonts],
            scenes=[str(Path(path).resolve()) for path in self.scenes],
            model=list(map(_full_model_path, self.model)),
            start=self.start and _full_model_path(self.start),
        )

    def _given(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if name != "task" and value not in (None, (), [])}


def run_folder(task: str, chosen: Path | None, *, resume: bool) -> Path:
    """Where a run goes. An earlier run's results are never overwritten, except by resuming it."""

    def taken(folder: Path) -> bool:
        return (folder / _OPTIONS_FILE).exists() or (folder / CARD_FILE).exists()

    numbered = (_RUNS / (task if number == 1 else f"{task}-{number}") for number in itertools.count(1))
    if resume:
        folder = chosen or [_RUNS / task, *itertools.takewhile(Path.exists, numbered)][-1]
        if not (folder / _OPTIONS_FILE).exists():
            raise TrainingError(f"{folder}: no run to resume here")
        return folder
    if chosen and taken(chosen):
        raise TrainingError(f"{chosen} holds an earlier run; add --resume, or choose another --out")
    return chosen or next(itertools.filterfalse(taken, numbered))


def _full_model_path(source: str) -> str:
    return source if source in shipped_models() else str(Path(source).resolve())
