"""`host train`: from options to a folder with weights, a card and a calibration sample."""

import copy
import hashlib
import os
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch

from edgeglyph.cards import CARD_FILE, FORMAT_VERSION, WEIGHTS_FILE, choose_cards
from edgeglyph_host.cards import write_card
from edgeglyph_host.errors import TrainingError
from edgeglyph_host.labels import load_dataset
from edgeglyph_host.synthetic.fonts import FontLibrary
from edgeglyph_host.tasks import task_class
from edgeglyph_host.training.loop import train
from edgeglyph_host.training.options import CALIBRATION_FILE, CHECKPOINT_FILE, Options
from edgeglyph_host.training.task import Credit, Materials, Schedule, Start, Task, Weights

_CREDIT_KEYS = ("dataset", "repository", "commit", "made_by", "licence")


def run(options: Options, folder: Path, device_name: str | None, threads: int | None) -> dict[str, float]:
    """Train, or go on training, in `folder`. Returns the validation scores."""
    kind = task_class(options.task)
    for name in "model", "hold_out", "network", "scenes":
        if getattr(options, name) and name not in kind.takes:
            hint = "; give starting weights with --from" if name == "model" else ""
            raise TrainingError(f"{options.task} takes no --{name.replace('_', '-')}{hint}")
    if options.blend and not (options.start and options.blend < 1):
        raise TrainingError("--blend needs --from, and a share below 1")
    device = _device(device_name)
    cores = os.cpu_count() or 1
    # Making a batch costs about a third of learning from it on a CPU, and far more than that on a GPU.
    workers = max(1, cores // 4 if device.type == "cpu" else cores - 1)
    torch.set_num_threads(threads or max(1, cores - workers))
    torch.manual_seed(options.seed or 0)

    materials = Materials(
        start=load_start(options.start, options.task) if options.start else None,
        datasets=[load_dataset(Path(path), "training") for path in options.data if kind.reads_plate_labels],
        fonts=FontLibrary([Path(path) for path in options.fonts]),
        models=options.model,
        data=list(map(Path, options.data)),
        hold_out=options.hold_out,
        network=options.network,
        scenes=list(map(Path, options.scenes)),
    )
    for dataset in materials.datasets:
        print(dataset.describe(), file=sys.stderr)
    task = kind(materials)
    default = task.fine_tuning if materials.start else task.from_scratch
    schedule = Schedule(
        default.steps if options.steps is None else options.steps,
        options.batch_size or default.batch_size,
        options.learning_rate or default.learning_rate,
    )
    options = replace(options, **vars(schedule))
    folder.mkdir(parents=True, exist_ok=True)
    options.save(folder)
    before = copy.deepcopy(task.network.state_dict())
    train(task, schedule, folder / CHECKPOINT_FILE, seed=options.seed or 0, device=device, workers=workers)
    for name, value in task.network.state_dict().items():
        if options.blend and value.is_floating_point():
            value.lerp_(before[name], options.blend)
    task.finish()

    weights = {
        name: (value.half() if value.is_floating_point() and task.half_precision else value).contiguous()
        for name, value in task.network.state_dict().items()
    }
    (folder / WEIGHTS_FILE).write_bytes(safetensors.torch.save(weights))
    if (sample := task.calibration()) is not None:
        np.savez_compressed(folder / CALIBRATION_FILE, pixels=sample)
    scores = task.validate()
    card = {"format_version": FORMAT_VERSION, "task": options.task, **task.card_fields(), "validation": scores}
    for name, contents in task.files().items():
        (folder / name).write_bytes(contents)
        card.setdefault("files", {})[name] = hashlib.sha256(contents).hexdigest()
    write_card(folder, card | _provenance(options, materials, task))
    return scores


def load_start(source: str, task: str) -> Start:
    """A shipped model's name, a run's or an export's folder, or a .safetensors file."""
    path = Path(source)
    has_card = path.name == WEIGHTS_FILE and path.with_name(CARD_FILE).exists()
    if path.suffix.lower() == ".safetensors" and not has_card:
        return Start(path.name, read_weights(path))
    card = choose_cards([task], [source])[task]
    return Start(card.folder.resolve().name, read_weights(card.folder / WEIGHTS_FILE), card.fields)


def read_weights(path: Path) -> Weights:
    try:
        return safetensors.torch.load(path.read_bytes())
    except (OSError, safetensors.SafetensorError) as error:
        raise TrainingError(f"{path}: cannot read the weights: {error}") from error


def _device(name: str | None) -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise TrainingError("torch sees no GPU here; use --device cpu, or install a CUDA build of torch")
    return torch.device(name or ("cuda" if torch.cuda.is_available() else "cpu"))


def _provenance(options: Options, materials: Materials, task: Task) -> dict[str, Any]:
    """Every command and data source behind these weights, those of the starting weights included."""
    earlier = materials.start.card if materials.start else {}
    sources = dict(earlier.get("sources", {}))
    described = dict(materials.fonts.sources)
    credits = task.credits() + list(map(Credit.of, materials.datasets))
    for credit in credits:
        described |= credit.sources or {credit.name: {"licence": "not stated"}}
    for name, source in described.items():
        sources[name] = {key: str(source[key]) for key in _CREDIT_KEYS if key in source}
    stage = {
        "command": options.command(),
        "starting_weights": materials.start.name if materials.start else "none",
        "pictures": sum(credit.pictures for credit in credits),
        "model_labelled_pictures": sum(credit.model_labelled_pictures for credit in credits),
    }
    return {"training": [*earlier.get("training", []), stage], "sources": sources}
