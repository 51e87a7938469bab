"""One folder for each task: its network, its data, its loss and its score."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from edgeglyph_host.training.task import Task

TASK_NAMES = ("plate_finder", "plate_reader", "plate_judge")


def task_class(name: str) -> "type[Task]":
    """Imported on demand, so that commands which do not train need no torch."""
    found: type[Task] = importlib.import_module(f"{__name__}.{name}.task").TASK
    return found
