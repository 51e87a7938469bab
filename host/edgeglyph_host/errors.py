"""Faults on the host that the user can put right."""

from collections.abc import Iterator
from contextlib import contextmanager

from edgeglyph.errors import EdgeglyphError


class DataError(EdgeglyphError):
    """Labels, pictures or fonts cannot be used as they are."""


class TrainingError(EdgeglyphError):
    """A run cannot start or go on."""


class MissingExtraError(EdgeglyphError):
    """An optional group of packages is needed and is not installed."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Around imports that only an optional group of packages provides."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(f"{error.name} is not installed; install edgeglyph with its [{extra}] extra") from error
