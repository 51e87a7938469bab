"""`host export --target pi`: folders that `edgeglyph --model` loads."""

import hashlib
import shutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from edgeglyph.cards import CARD_FILE, MODEL_FILE, WEIGHTS_FILE, Card, load_cards, shipped_models
from edgeglyph.errors import ModelError, needs_extra
from edgeglyph.native import native_messages_hidden
from edgeglyph_host.cards import write_card
from edgeglyph_host.tasks import TASK_NAMES, task_class
from edgeglyph_host.training.options import CALIBRATION_FILE, CHECKPOINT_FILE


def export_for_pi(sources: Sequence[str], out: Path) -> list[Path]:
    """Write each model to `out`/TASK. Runs are converted to int8; exported and shipped models are copied."""
    cards = [card for source in sources or shipped_models() for card in load_cards(source)]
    tasks = [card.task for card in cards]
    for card in cards:
        if card.task not in TASK_NAMES:
            raise ModelError(f"{card.folder}: unknown task {card.task[:40]!r}")
        if tasks.count(card.task) > 1:
            raise ModelError(f"several of these models are a {card.task}; name one of them")
        if (out / card.task / CHECKPOINT_FILE).exists():
            raise ModelError(f"{out / card.task} is a training run; choose another --out")
        earlier = out / card.task / CARD_FILE
        if not sources and earlier.exists() and earlier.read_bytes() != (card.folder / CARD_FILE).read_bytes():
            raise ModelError(f"{earlier.parent} holds another model; to replace it, add --model {card.task}")
    return [_export(card, out / card.task) for card in cards]


def _export(card: Card, folder: Path) -> Path:
    if folder.resolve() == card.folder.resolve():
        return folder
    model = int8_model(card) if "input" in card.fields else None
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(card.folder / WEIGHTS_FILE, folder / WEIGHTS_FILE)
    for name in card.fields.get("files", ()):
        (folder / name).write_bytes(card.file(name))
    if model:
        (folder / MODEL_FILE).write_bytes(model)
    if model and "sha256" not in card.fields:
        write_card(folder, {"sha256": hashlib.sha256(model).hexdigest()} | card.fields)
    else:
        shutil.copyfile(card.folder / CARD_FILE, folder / CARD_FILE)
    return folder


def int8_model(card: Card) -> bytes:
    if "sha256" in card.fields:
        return card.model()
    if not (card.folder / CALIBRATION_FILE).exists():
        raise ModelError(f"{card.folder} has no {CALIBRATION_FILE}; export the folder that `host train` wrote")
    with needs_extra("train"), native_messages_hidden():
        from edgeglyph_host.training.int8 import to_int8
        from edgeglyph_host.training.runs import read_weights
        from edgeglyph_host.training.task import load_weights

    network = task_class(card.task).blank_network(card)
    load_weights(network, read_weights(card.folder / WEIGHTS_FILE), str(card.folder))
    with np.load(card.folder / CALIBRATION_FILE) as calibration:
        limits = card.fields.get("output_range"), card.fields.get("largest_side", 0)
        return to_int8(network, calibration["pixels"], *limits, card.fields.get("any_size", False))
