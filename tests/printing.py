"""Signs, pages and PDFs with known text."""

import functools
import io
import math
import textwrap

import numpy as np
from PIL import Image, ImageDraw, ImageFont

PROSE = (
    "The keeper of the light climbed the stairs each evening before the sun had gone. He trimmed the wick, polished "
    "the glass and wrote the state of the weather in a heavy book. Ships passed far out at sea, and none of their "
    "crews ever saw him. In the winter of 1884 a storm broke two windows, and he held a board against the wind until "
    "morning."
)
OTHER_PROSE = (
    "Bread needs only flour, water, salt and time. Mix them at night, and leave the bowl in a cool place under a "
    "cloth. By the next day the dough will have doubled. Fold it twice, shape it gently and bake it for 45 minutes in "
    "a very hot oven. Let the loaf rest on a rack before anyone is allowed to cut it."
)


@functools.cache
def font(size_px, name="DejaVuSans-Bold.ttf"):
    return ImageFont.truetype(name, size_px)


def sign(*rows, size=(800, 600), size_px=56, degrees=0, colours=("white", "navy")):
    image = Image.new("RGB", size, colours[1])
    centre = size[0] / 2, size[1] / 2
    ImageDraw.Draw(image).text(centre, "\n".join(rows), colours[0], font(size_px), "mm", size_px // 2, "center")
    return image.rotate(degrees, Image.Resampling.BICUBIC, fillcolor=colours[1])


def crop(text, size_px=40, name="DejaVuSans.ttf"):
    left, top, right, bottom = font(size_px, name).getbbox(text)
    image = Image.new("RGB", (right - left + 10, bottom - top + 10), "white")
    ImageDraw.Draw(image).text((5 - left, 5 - top), text, "black", font(size_px, name))
    return image


def arc(text, radius_px=220, size_px=60):
    """Around the top of a circle, or with a negative radius around its bottom."""
    image = Image.new("RGB", (700, 700), "darkgreen")
    widths = [1.1 * font(size_px).getlength(letter) for letter in text]
    for letter, middle in zip(text, np.cumsum(widths) - np.divide(widths, 2) - sum(widths) / 2, strict=True):
        layer = Image.new("L", image.size)
        ImageDraw.Draw(layer).text((350, 350 - radius_px), letter, 255, font(size_px), "mm")
        image.paste("white", mask=layer.rotate(-math.degrees(middle / radius_px), Image.Resampling.BICUBIC))
    return image


def page(*columns, title="", size=(1500, 900), size_px=30):
    image = Image.new("L", size, 255)
    pen, face = ImageDraw.Draw(image), font(size_px, "DejaVuSerif.ttf")
    pen.text((size[0] / 2, 70), title, 0, font(2 * size_px), "mm")
    width_px = (size[0] - 120) / max(1, len(columns))
    for index, text in enumerate(columns):
        pen.text((80 + index * width_px, 160), textwrap.fill(text, int(width_px / size_px / 0.62)), 0, face, spacing=14)
    return image


def scanned_pdf(*images, dpi=300):
    file = io.BytesIO()
    first, *others = (image.convert("1", dither=Image.Dither.NONE) for image in images)
    first.save(file, "PDF", save_all=True, append_images=others, resolution=dpi)
    return file.getvalue()


def typed_pdf(*texts, page_keys="", font_keys=""):
    """A page for each text, in Times. It has no cross-reference table, which readers rebuild."""
    kids = " ".join(f"{4 + 2 * index} 0 R" for index in range(len(texts)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Kids[{kids}]/Count {len(texts)}>>"]
    objects.append(f"<</Type/Font/Subtype/Type1/BaseFont/Times-Roman{font_keys}>>")
    for index, text in enumerate(texts):
        content = "BT /F 11 Tf 14 TL 30 170 Td " + " ".join(f"({row}) '" for row in textwrap.wrap(text, 60)) + " ET"
        keys = f"/MediaBox[0 0 360 200]/Resources<</Font<</F 3 0 R>>>>/Contents {5 + 2 * index} 0 R{page_keys}"
        objects += [f"<</Type/Page/Parent 2 0 R{keys}>>", f"<</Length {len(content)}>>\nstream\n{content}\nendstream"]
    body = "".join(f"{number} 0 obj\n{each}\nendobj\n" for number, each in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R>>\n%%EOF\n".encode()
