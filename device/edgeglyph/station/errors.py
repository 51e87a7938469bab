"""Faults of the standalone reader that the user can put right."""

from edgeglyph.errors import EdgeglyphError


class StationError(EdgeglyphError):
    """A part of the reader cannot start or go on."""


class SettingError(StationError):
    """A setting, a zone or a known plate is malformed."""


class LogError(StationError):
    """The log of visits cannot be read or written."""


class DeliveryError(StationError):
    """The broker or the webhook did not take a message."""
