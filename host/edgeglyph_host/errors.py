"""Faults on the host that the user can put right."""

from edgeglyph.errors import EdgeglyphError


class DataError(EdgeglyphError):
    """Labels, pictures or fonts cannot be used as they are."""


class TrainingError(EdgeglyphError):
    """A run cannot start or go on."""
