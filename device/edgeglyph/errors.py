"""Faults that the user can put right. Each message names the cause."""


class EdgeglyphError(Exception):
    """Base of every error that edgeglyph raises on purpose."""


class PictureError(EdgeglyphError):
    """An input is missing, damaged, too large or not a picture."""


class ModelError(EdgeglyphError):
    """A model or its card is missing, damaged or meant for another job."""


class RegionError(EdgeglyphError):
    """A region is unknown, or a file of plate formats is malformed."""
