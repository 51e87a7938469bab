"""Pictures with their readings drawn in."""

import functools
import itertools
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from edgeglyph.arrays import Pixels
from edgeglyph.output.report import shown_confidence
from edgeglyph.readers.quads import extent
from edgeglyph.readers.reading import Reading

ACCEPTED_COLOUR = (0, 230, 70)
REJECTED_COLOUR = (255, 90, 70)
_SURE_WORD = 0.8


@functools.cache
def label_font(size_px: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    try:
        return ImageFont.truetype("DejaVuSans.ttf", size_px)
    except OSError:  # Pillow's own font has no accents.
        return ImageFont.load_default(size_px)


def drawable(text: str) -> str:
    """With Kannada in Latin letters, since few machines have a font for it."""
    return "".join(map(_romanised, text))


def _romanised(character: str) -> str:
    script, *words = unicodedata.name(character, "?").split()
    if script != "KANNADA":
        return character
    if character.isdigit():
        return str(int(character))
    return {"ANUSVARA": "m", "VISARGA": "h"}.get(words[-1], words[-1].lower())


def annotate(picture: Pixels, accepted: Iterable[Reading], rejected: Iterable[Reading] = ()) -> Image.Image:
    image = Image.fromarray(picture)
    draw = ImageDraw.Draw(image)
    for readings, colour in (rejected, REJECTED_COLOUR), (accepted, ACCEPTED_COLOUR):
        for reading in readings:
            # On a full sheet, labels must not be wider than their characters.
            room_px = extent(reading.quad)[0] / 2.5
            size_px = max(14, round(min(max(image.size) // 45, room_px)))
            font = label_font(size_px)
            draw.line([*reading.polygon, reading.polygon[0]], colour, max(2, size_px // 10), joint="curve")
            label = f"{drawable(reading.text)} {shown_confidence(reading.confidence, 2):.2f}"
            xs, ys = zip(*reading.polygon, strict=True)
            x = max(0, min(min(xs), image.width - draw.textlength(label, font)))
            y = min(ys) - 1.4 * size_px if min(ys) > 1.4 * size_px else min(max(ys), image.height - 1.3 * size_px)
            draw.text((x, y), label, colour, font, stroke_width=max(2, size_px // 8), stroke_fill="black")
    return image


def annotate_page(grey: Pixels, words: Iterable[Reading]) -> Image.Image:
    """A page has no room for labels, so the words are set on a blank one beside it, the unsure ones in red."""
    image = Image.new("RGB", (2 * grey.shape[1], len(grey)), "white")
    image.paste(Image.fromarray(grey))
    draw = ImageDraw.Draw(image)
    for word in words:
        is_sure = word.confidence >= _SURE_WORD
        draw.line([*word.polygon, word.polygon[0]], ACCEPTED_COLOUR if is_sure else REJECTED_COLOUR, 2)
        (length_px, height_px), (x, y) = extent(word.quad), word.quad.mean(axis=0)
        size_px = min(0.7 * height_px, 100 * length_px / max(1, draw.textlength(word.text, label_font(100))))
        font = label_font(max(8, round(size_px)))
        draw.text((x + grey.shape[1], y), word.text, "black" if is_sure else "red", font, "mm")
    return image


def save_new(image: Image.Image, folder: Path, stem: str) -> Path:
    """Save as STEM.jpg, or STEM-2.jpg and so on: never over a file that exists, which might be an input."""
    stem = stem.encode(errors="replace")[:200].decode(errors="ignore")
    for number in itertools.count(1):
        path = folder / (f"{stem}.jpg" if number == 1 else f"{stem}-{number}.jpg")
        try:
            with path.open("xb") as file:
                image.save(file, "JPEG", quality=90)
        except FileExistsError:
            continue
        break
    return path
