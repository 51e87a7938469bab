"""Handwritten mathematics, with what was read typeset beside it."""

import io
from collections.abc import Sequence
from dataclasses import replace

from PIL import Image

from edgeglyph.arrays import Pixels
from edgeglyph.output.annotate import annotate
from edgeglyph.readers.maths.reader import MathsReading
from edgeglyph.readers.quads import bounds, extent

_GAP_PX = 16


def typeset(latex: str) -> Image.Image:
    from matplotlib.mathtext import math_to_image  # Imported late: it is optional, and slow to load.

    file = io.BytesIO()
    math_to_image(f"${latex}$", file, dpi=400, format="png")
    return Image.open(file).convert("RGB")


def typeset_beside(picture: Pixels, accepted: Sequence[MathsReading], rejected: Sequence[MathsReading]) -> Image.Image:
    """Each expression is set level with its handwriting, and no larger."""
    marked = annotate(picture, [replace(reading, text="") for reading in accepted])
    placed = []
    for reading in accepted:
        image = typeset(reading.latex)
        image.thumbnail((marked.width, max(_GAP_PX, extent(reading.quad)[1])))
        _, top, _, bottom = bounds(reading.quad)
        placed.append((image, max(0, round(top + bottom - image.height) // 2)))
    width = marked.width + max((image.width + 2 * _GAP_PX for image, _ in placed), default=0)
    both = Image.new("RGB", (width, marked.height), "white")
    both.paste(marked)
    for image, top in placed:
        both.paste(image, (marked.width + _GAP_PX, top))
    return both
