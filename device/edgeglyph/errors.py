"""Faults that the user can put right. Each message names the cause."""

from collections.abc import Iterator
from contextlib import contextmanager


class EdgeglyphError(Exception):
    """Base of every error that edgeglyph raises on purpose."""


class PictureError(EdgeglyphError):
    """An input is missing, damaged, too large or not a picture."""


class ModelError(EdgeglyphError):
    """A model or its card is missing, damaged or meant for another job."""


class RegionError(EdgeglyphError):
    """A region is unknown, or a file of plate formats is malformed."""


class MissingExtraError(EdgeglyphError):
    """An optional group of packages is needed and is not installed."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Around imports that only an optional group of packages provides."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(f"{error.name} is not installed; install edgeglyph with its [{extra}] extra") from error
