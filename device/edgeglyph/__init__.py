"""OCR for microcontrollers and small boards."""

from edgeglyph.errors import EdgeglyphError, ModelError, PictureError, RegionError
from edgeglyph.readers.plates.reader import PlateReader, PlateReading
from edgeglyph.readers.reading import Reading

__all__ = ["EdgeglyphError", "ModelError", "PictureError", "PlateReader", "PlateReading", "Reading", "RegionError"]
