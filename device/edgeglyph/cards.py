"""A model's card: what the code needs to run it, and where it came from."""

import hashlib
import os
from collections.abc import Iterable
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Any, TypeVar

from edgeglyph.errors import ModelError
from edgeglyph.textfiles import read_toml

FORMAT_VERSION = 1
CARD_FILE = "card.toml"
MODEL_FILE = "model.tflite"
WEIGHTS_FILE = "weights.safetensors"
_LARGEST_NUMBER = 2**63

ModelSource = str | os.PathLike[str]
Value = TypeVar("Value")


@dataclass(frozen=True)
class Card:
    folder: Path
    fields: dict[str, Any]

    @property
    def task(self) -> str:
        return self.require("task", str)

    def model(self) -> bytes:
        """The int8 network's file. It is checked, because a damaged one may still load and then read wrongly."""
        path = self.folder / MODEL_FILE
        if not path.is_file():
            raise ModelError(f"{self.folder} has no {MODEL_FILE}; run: host export --target pi --model {self.folder}")
        return _checked(path, self.require("sha256", str))

    def file(self, name: str) -> bytes:
        """Another file that the card lists."""
        if Path(name).name != name or not (self.folder / name).is_file():
            raise ModelError(f"{self.folder} has no {name[:80]}; copy the whole folder that `host export` wrote")
        return _checked(self.folder / name, self.require("files", dict).get(name))

    def require(self, key: str, kind: type[Value]) -> Value:
        value = self.fields.get(key)
        if kind is float and type(value) is int and abs(value) < _LARGEST_NUMBER:
            value = float(value)
        if not isinstance(value, kind):
            raise ModelError(f"{self.folder / CARD_FILE}: {key!r} is missing or is not of type {kind.__name__}")
        items = value if isinstance(value, list) else [value]
        if not all(abs(item) < _LARGEST_NUMBER for item in items if isinstance(item, int | float)):
            raise ModelError(f"{self.folder / CARD_FILE}: {key!r} holds a number that is not finite, or is too large")
        return value


def shipped_models() -> dict[str, Path]:
    root = Path(str(resources.files("edgeglyph_models")))
    return {card.parent.name: card.parent for card in sorted(root.glob(f"*/{CARD_FILE}"))}


def load_cards(source: ModelSource) -> list[Card]:
    """The cards of a shipped model's name, a model's folder, a file in that folder, or a folder of models."""
    path = shipped_models().get(source, Path(source)) if isinstance(source, str) else Path(source)
    if not path.exists():
        raise ModelError(f"{source}: no such file, folder or shipped model ({', '.join(shipped_models())})")
    if path.is_file() and path.name not in (CARD_FILE, MODEL_FILE, WEIGHTS_FILE):
        raise ModelError(f"{source}: give a model's folder, with its {CARD_FILE}, as `host export` writes it")
    folder = path if path.is_dir() else path.parent
    files = [folder / CARD_FILE] if (folder / CARD_FILE).exists() else sorted(folder.glob(f"*/{CARD_FILE}"))
    if not files:
        raise ModelError(f"{folder}: no {CARD_FILE} here; give a folder that `host export` wrote")
    return [_read(file) for file in files]


def choose_cards(tasks: Iterable[str], sources: ModelSource | Iterable[ModelSource]) -> dict[str, Card]:
    """A card for each task: the last one among `sources`, or else the shipped one.

    A variant, such as plate_reader_nano, stands in for its task unless its source holds that task too.
    """
    wanted = list(tasks)
    chosen: dict[str, Card] = {}
    for source in [sources] if isinstance(sources, str | os.PathLike) else sources:
        found = sorted(load_cards(source), key=lambda card: card.task, reverse=True)
        cards = {task: card for task in wanted for card in found if f"{card.task}_".startswith(f"{task}_")}
        if not cards:
            raise ModelError(f"{source}: not a model for {' or '.join(wanted)}")
        for card in cards.values():
            if twins := [other.folder for other in found if other.task == card.task and other is not card]:
                raise ModelError(f"{card.folder} and {twins[0]} are both a {card.task}; name one of them")
        chosen |= cards
    return {task: chosen.get(task) or load_cards(task)[0] for task in wanted}


def _checked(path: Path, sha256: str | None) -> bytes:
    try:
        contents = path.read_bytes()
    except OSError as error:
        raise ModelError(f"{path}: {error.strerror}") from error
    if hashlib.sha256(contents).hexdigest() != sha256:
        raise ModelError(f"{path} is damaged, or is not the file that its card describes")
    return contents


def _read(file: Path) -> Card:
    try:
        card = Card(file.parent, read_toml(file))
    except (OSError, ValueError) as error:
        raise ModelError(f"{file}: cannot be read: {error}") from error
    if card.require("format_version", int) > FORMAT_VERSION:
        raise ModelError(f"{file}: written by a newer edgeglyph; upgrade to use it")
    return card
