"""A small stroke font, and expressions written in it, labelled as CROHME's are."""

import numpy as np
from PIL import Image, ImageDraw

# Each stroke's points are pairs of digits: x and y on a grid, where a digit stands from y = 0 to 9.
FONT = {
    "1": ["12 30 30 39"],
    "2": ["02 20 50 53 09 09 69"],
    "3": ["01 30 61 24 24 66 49 08"],
    "4": ["30 06 06 66", "43 49"],
    "a": ["54 23 05 08 29 47 53 53 58 79"],
    "b": ["00 09 09 15 44 57 39 08"],
    "c": ["54 23 05 08 29 58"],
    "n": ["03 09 09 14 43 55 59"],
    "x": ["04 23 36 29 08", "74 53 36 59 78"],
    "+": ["05 65", "32 38"],
    "-": ["05 55"],
    "=": ["04 64", "07 67"],
    r"\sqrt": ["05 05 19 19 20 20 90"],
    r"\sum": ["90 00 00 54 54 09 09 99"],
    r"\int": ["91 80 50 54 49 19 08"],
}
FONT_WIDTH = {token: max(int(point[0]) for stroke in FONT[token] for point in stroke.split()) for token in FONT}


def row(text, left, top, height=40):
    """(token, box) for characters side by side."""
    placed = []
    for token in text:
        width = height * FONT_WIDTH[token] / 9
        placed.append((token, (left, top, left + width, top + height)))
        left += width + 0.35 * height
    return placed


EXPRESSIONS = {
    r"x=\frac{-b+\sqrt{b^{2}-4ac}}{2a}": [
        *row("x=", 0, 70), *row("-b+", 105, 30), (r"\sqrt", (230, 2, 485, 76)), *row("b", 295, 30),
        *row("2", 324, 14, 22), *row("-4ac", 345, 30), ("-", (95, 86, 495, 95)), *row("2a", 255, 108),
    ],
    r"\sum_{n=1}^{4}a_{n}=32": [
        (r"\sum", (5, 35, 60, 100)), *row("n=1", 0, 106, 26), *row("4", 25, 0, 26), *row("a", 85, 42),
        *row("n", 122, 70, 26), *row("=32", 160, 42),
    ],
    r"\int_{1}^{2}x^{3}": [
        (r"\int", (0, 20, 30, 115)), *row("1", 26, 105, 26), *row("2", 40, 0, 26), *row("x", 65, 45),
        *row("3", 102, 28, 24),
    ],
    r"\frac{1}{2}+\frac{3}{4}": [
        *row("1", 15, 0), ("-", (0, 50, 50, 53)), *row("2", 10, 62), *row("+", 70, 30), *row("3", 125, 0),
        ("-", (115, 50, 165, 53)), *row("4", 125, 62),
    ],
    r"4x^{2}-3x+1=2": [*row("4x", 0, 20), *row("2", 78, 2, 24), *row("-3x+1=2", 108, 20)],
}  # fmt: skip


def record(latex, seed=0):
    """The symbols are listed in a random order."""
    rng = np.random.default_rng(seed)
    strokes, symbols = [], []
    for index in rng.permutation(len(EXPRESSIONS[latex])):
        token, (left, top, right, bottom) = EXPRESSIONS[latex][index]
        symbols.append({"label": token, "strokes": list(range(len(strokes), len(strokes) + len(FONT[token])))})
        for stroke in FONT[token]:
            points = np.array([list(map(int, point)) for point in stroke.split()]) / (FONT_WIDTH[token], 9)
            for _ in range(3):  # Cuts the corners, except where a point is doubled.
                cuts = np.stack([0.75 * points[:-1] + 0.25 * points[1:], 0.25 * points[:-1] + 0.75 * points[1:]], 1)
                points = np.vstack([points[0], cuts.reshape(-1, 2), points[-1]])
            points = points * (right - left, bottom - top) + (left, top) + rng.normal(0, 0.8, 2)
            strokes.append(points.round(1).ravel().tolist())
    return {"latex": latex, "writer": str(seed), "strokes": strokes, "symbols": symbols}


def written(*lines, margin_px=30, pen_px=3, zoom=1):
    """Grey pixels, with the expressions one under the other."""
    image = Image.new("L", (2000, 2400), 255)
    top = 400
    for latex in lines:
        strokes = [2 * np.reshape(stroke, (-1, 2)) + (400, top) for stroke in record(latex)["strokes"]]
        for stroke in strokes:
            ImageDraw.Draw(image).line(stroke.ravel().tolist(), 0, round(2 * pen_px), "curve")
        top = np.concatenate(strokes)[:, 1].max() + 70
    box = np.add(image.point(lambda level: 255 - level).getbbox(), np.multiply(2 * margin_px, (-1, -1, 1, 1)))
    image = image.crop(box.tolist())
    return np.asarray(image.resize([round(side * zoom / 2) for side in image.size], Image.Resampling.LANCZOS))
