"""One picture of everything that was misread, missed or invented."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from PIL import Image, ImageDraw, ImageOps

from edgeglyph import PlateReading
from edgeglyph.arrays import Quad
from edgeglyph.output.annotate import label_font, save_new
from edgeglyph.readers.quads import bounds, grow
from edgeglyph_host.evaluation.plates import Outcome

MAX_TILES = 240
_COLUMNS = 6
_PICTURE_SIZE = (300, 130)
_TILE_SIZE = (306, 196)

Miss = tuple[Outcome, Quad, str, list[PlateReading]]


def write_contact_sheet(outcomes: Sequence[Outcome], folder: Path, stem: str) -> Path | None:
    """Returns the file written, or None if nothing was missed."""
    misses = list(_misses(outcomes))[:MAX_TILES]
    if not misses:
        return None
    width, height = _TILE_SIZE
    sheet = Image.new("RGB", (width * min(len(misses), _COLUMNS), height * -(-len(misses) // _COLUMNS)))
    for index, miss in enumerate(misses):
        sheet.paste(_tile(*miss), (width * (index % _COLUMNS), height * (index // _COLUMNS)))
    folder.mkdir(parents=True, exist_ok=True)
    return save_new(sheet, folder, stem)


def _misses(outcomes: Sequence[Outcome]) -> Iterator[Miss]:
    for outcome in outcomes:
        for text, quad in outcome.labels:
            if not outcome.found(text):
                yield outcome, quad, text, outcome.near(quad)
        if not outcome.example.plates:
            yield from ((outcome, read.quad, "no plate", [read]) for read in outcome.reads)


def _tile(outcome: Outcome, quad: Quad, label: str, reads: list[PlateReading]) -> Image.Image:
    left, top, right, bottom = map(round, bounds(grow(quad, 0.15, 0.25)))
    part = Image.fromarray(outcome.picture()).crop((left, top, max(right, left + 1), max(bottom, top + 1)))
    tile = Image.new("RGB", _TILE_SIZE)
    tile.paste(ImageOps.pad(ImageOps.autocontrast(part, preserve_tone=True), _PICTURE_SIZE))
    read = max(reads, key=lambda read: read.verdict.score, default=None)
    lines = [
        f"{label}   line {outcome.line}, {outcome.example.path.name}",
        f"{read.text}   {read.confidence:.3f}" if read else "not found",
        f"rejected: {read.verdict.rule}" if read and not read.verdict.accepted else "",
    ]
    for row, (line, colour) in enumerate(zip(lines, ("white", "yellow", "salmon"), strict=True)):
        ImageDraw.Draw(tile).text((2, _PICTURE_SIZE[1] + 3 + 19 * row), line, colour, label_font(15))
    return tile
