"""One picture of everything that was misread, missed or invented."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from PIL import Image, ImageDraw, ImageOps

from edgeglyph import PlateReading
from edgeglyph.arrays import Pixels, Quad
from edgeglyph.output.annotate import drawable, label_font, save_new
from edgeglyph.readers.quads import bounds, box_quad, grow, overlap
from edgeglyph_host.evaluation import glyphs, maths, plates, words
from edgeglyph_host.labels.words import words_of

MAX_TILES = 240
_COLUMNS = 6
_PICTURE_SIZE = (300, 130)
_TILE_SIZE = (306, 196)

Miss = tuple[Image.Image, list[str]]
"""A picture, and up to three lines on it: the label, the read and a remark."""


def write_contact_sheet(misses: Iterable[Miss], folder: Path, stem: str) -> Path | None:
    """Returns the file written, or None if nothing was missed."""
    tiles = list(itertools.starmap(_tile, itertools.islice(misses, MAX_TILES)))
    if not tiles:
        return None
    width, height = _TILE_SIZE
    sheet = Image.new("RGB", (width * min(len(tiles), _COLUMNS), height * -(-len(tiles) // _COLUMNS)))
    for index, tile in enumerate(tiles):
        sheet.paste(tile, (width * (index % _COLUMNS), height * (index // _COLUMNS)))
    folder.mkdir(parents=True, exist_ok=True)
    return save_new(sheet, folder, stem)


def plate_misses(outcomes: Sequence[plates.Outcome]) -> Iterator[Miss]:
    for outcome in outcomes:
        for text, quad in outcome.labels:
            if not outcome.found(text):
                yield _plate_miss(outcome, quad, text, outcome.near(quad))
        if not outcome.example.plates:
            yield from (_plate_miss(outcome, read.quad, "no plate", [read]) for read in outcome.reads)


def word_misses(outcomes: Sequence[words.Outcome]) -> Iterator[Miss]:
    for outcome in outcomes:
        example, texts = outcome.example, [words.plain_word(read.text) for read in outcome.reads] or [""]
        if any(words.plain_word(label) not in texts for label in words.labels_of(example)):
            picture = example.picture()
            for word in words_of(example, picture):
                if word.text and words.plain_word(word.text) not in texts:
                    near = (read for read in outcome.reads if _overlap(word.polygon, read.quad))
                    shown = "  ".join(f"{read.text} {read.confidence:.2f}" for read in near) or "not found"
                    yield _part(picture, word.polygon), [f"{word.text}   {example.path.name}", shown]


def glyph_misses(outcomes: Sequence[glyphs.Outcome]) -> Iterator[Miss]:
    for outcome in outcomes:
        if not outcome.right:
            read = f"{outcome.read.text}   {outcome.read.confidence:.3f}" if outcome.read else "not found"
            yield Image.fromarray(outcome.pixels), [outcome.label or "nothing", read]


def maths_misses(outcomes: Sequence[maths.Outcome]) -> Iterator[Miss]:
    for outcome in outcomes:
        if not outcome.right:
            reads = [read.text for read in outcome.reads[:2]] or ["not found"]
            yield Image.fromarray(outcome.pixels), [outcome.label.replace(" ", ""), *reads]


def _plate_miss(outcome: plates.Outcome, quad: Quad, label: str, reads: list[PlateReading]) -> Miss:
    read = max(reads, key=lambda read: read.verdict.score, default=None)
    return _part(outcome.picture(), grow(quad, 0.15, 0.25)), [
        f"{label}   line {outcome.line}, {outcome.example.path.name}",
        f"{read.text}   {read.confidence:.3f}" if read else "not found",
        f"rejected: {read.verdict.rule}" if read and not read.verdict.accepted else "",
    ]


def _part(picture: Pixels, outline: Quad) -> Image.Image:
    left, top, right, bottom = map(round, bounds(outline))
    return Image.fromarray(picture).crop((left, top, max(right, left + 1), max(bottom, top + 1)))


def _overlap(first: Quad, second: Quad) -> bool:
    return overlap(box_quad(*bounds(first)), box_quad(*bounds(second)), 0.3, of_smaller=True)


def _tile(picture: Image.Image, lines: list[str]) -> Image.Image:
    tile = Image.new("RGB", _TILE_SIZE)
    tile.paste(ImageOps.pad(ImageOps.autocontrast(picture, preserve_tone=True), _PICTURE_SIZE))
    for row, (line, colour) in enumerate(zip(lines, ("white", "yellow", "salmon"), strict=False)):
        ImageDraw.Draw(tile).text((2, _PICTURE_SIZE[1] + 3 + 19 * row), drawable(line), colour, label_font(15))
    return tile
