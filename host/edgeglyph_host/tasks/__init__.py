"""One folder for each task: its network, its data, its loss and its score."""

import importlib
import pkgutil
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from edgeglyph_host.training.task import Task

TASK_NAMES = tuple(module.name for module in pkgutil.iter_modules(__path__) if module.ispkg)


def task_class(name: str) -> "type[Task]":
    """Imported on demand, so that commands which do not train need no torch."""
    found: type[Task] = importlib.import_module(f"{__name__}.{name}.task").TASK
    return found
