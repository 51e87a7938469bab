"""OCR for microcontrollers and small boards."""

import importlib
from typing import TYPE_CHECKING

from edgeglyph.errors import EdgeglyphError, ModelError, PictureError, RegionError
from edgeglyph.readers.plates.reader import PlateReader, PlateReading
from edgeglyph.readers.reading import Reading

# Imported on first use, so that reading plates does not wait for them.
_LATE = {
    "DigitReader": "digits", "NumberReading": "digits", "KannadaReader": "kannada", "KannadaReading": "kannada",
    "MathsReader": "maths", "MathsReading": "maths", "Page": "pages", "PageReader": "pages", "TextReader": "text",
}  # fmt: skip

if TYPE_CHECKING:
    from edgeglyph.readers.digits.reader import DigitReader, NumberReading
    from edgeglyph.readers.kannada.reader import KannadaReader, KannadaReading
    from edgeglyph.readers.maths.reader import MathsReader, MathsReading
    from edgeglyph.readers.pages.reader import Page, PageReader
    from edgeglyph.readers.text.reader import TextReader
else:

    def __getattr__(name: str) -> type:
        if name not in _LATE:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.readers.{_LATE[name]}.reader"), name)


__all__ = [
    "DigitReader", "EdgeglyphError", "KannadaReader", "KannadaReading", "MathsReader", "MathsReading", "ModelError",
    "NumberReading", "Page", "PageReader", "PictureError", "PlateReader", "PlateReading", "Reading", "RegionError",
    "TextReader",
]  # fmt: skip
