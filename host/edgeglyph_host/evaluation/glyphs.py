"""The score of the digit and Kannada readers: the share of labels that are read exactly."""

import itertools
import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from tqdm import tqdm

from edgeglyph import DigitReader, KannadaReader, Reading
from edgeglyph.arrays import Pixels, Quad
from edgeglyph.readers.kannada.script import KINDS
from edgeglyph.readers.paper.ink import character_ink
from edgeglyph.readers.quads import bounds, grow, overlap
from edgeglyph_host.labels.glyphs import Glyph
from edgeglyph_host.synthetic.digits import meter_window
from edgeglyph_host.synthetic.paper import GROUNDS, photographed_sheet

_SURE = 0.9
_ROWS, _CHARACTERS_IN_A_ROW = 5, 8
_MOST_SHEETS = 40

Reader = DigitReader | KannadaReader


@dataclass(frozen=True)
class Outcome:
    pixels: Pixels
    label: str
    """Empty where the reader invented something."""
    read: Reading | None

    @property
    def right(self) -> bool:
        return self.read is not None and self.read.text == self.label


def evaluate(reader: Reader, glyphs: Sequence[Glyph], condition: str) -> list[Outcome]:
    """`condition` is "plain" for each picture as it is, or "sheets" or "windows" to make whole pictures of them."""
    outcomes = {"plain": _one_by_one, "sheets": _on_sheets, "windows": _in_windows}[condition](reader, glyphs)
    return list(tqdm(outcomes, unit="label", disable=None, leave=False))


def summarise(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    labelled = [outcome for outcome in outcomes if outcome.label]
    parts = {kind: [outcome for outcome in labelled if outcome.label in texts] for kind, texts in KINDS.items()}
    sure = [outcome for outcome in outcomes if outcome.read and outcome.read.confidence >= _SURE]
    confusions = Counter(f"{o.label} as {o.read.text}" for o in labelled if o.read and not o.right)
    return {
        **_tally(labelled),
        "kinds": {kind: _tally(part) for kind, part in parts.items() if part},
        "missed": sum(outcome.read is None for outcome in labelled),
        "invented": len(outcomes) - len(labelled),
        "sure": _tally(sure),
        "confusions": dict(confusions.most_common(5)),
    }


def describe(summary: dict[str, Any]) -> str:
    share = "{exact_percent}% of {labels}".format_map
    lines = ["{data} ({condition})".format_map(summary), f"{share(summary)} labels read exactly"]
    lines += [f"{share(tally)} {kind}" for kind, tally in summary["kinds"].items()]
    lines.append("{missed} gave no result, and {invented} results had no label".format_map(summary))
    if summary["sure"]["labels"]:
        lines.append(f"{share(summary['sure'])} reads at {_SURE} or more are right")
    if summary["confusions"]:
        lines.append(
            "most confused: " + ", ".join(f"{pair} ({count})" for pair, count in summary["confusions"].items())
        )
    if summary["contact_sheet"]:
        lines.append(f"misses: {summary['contact_sheet']}")
    return "\n  ".join(lines)


def _tally(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    right = sum(outcome.right for outcome in outcomes)
    percent = round(100 * right / len(outcomes), 2) if outcomes else None
    return {"labels": len(outcomes), "right": right, "exact_percent": percent}


def _one_by_one(reader: Reader, glyphs: Sequence[Glyph]) -> Iterator[Outcome]:
    for glyph in glyphs:
        yield Outcome(glyph.pixels, glyph.text, next(iter(reader.read(glyph.pixels, cropped=True)), None))


def _on_sheets(reader: Reader, glyphs: Sequence[Glyph]) -> Iterator[Outcome]:
    """Each character at most once. Digits are written as numbers of two to six."""
    rng = random.Random("sheets")
    inks = ((character_ink(glyph.pixels), glyph.text) for glyph in rng.sample(glyphs, len(glyphs)))
    supply = ((ink, text) for ink, text in inks if ink is not None)
    for ground in itertools.islice(itertools.cycle(GROUNDS), _MOST_SHEETS):
        rows = []
        for _ in range(_ROWS):
            lengths = (
                [rng.randint(2, 6) for _ in range(3)] if isinstance(reader, DigitReader) else [1] * _CHARACTERS_IN_A_ROW
            )
            rows.append([word for length in lengths if (word := list(itertools.islice(supply, length)))])
        if labels := ["".join(text for _, text in word) for row in rows for word in row]:
            sheet = photographed_sheet(rng, [[[ink for ink, _ in word] for word in row] for row in rows], ground)
            yield from _matched(sheet.pixels, labels, sheet.outlines, reader.read(sheet.pixels))


def _in_windows(reader: Reader, glyphs: Sequence[Glyph]) -> Iterator[Outcome]:
    """Five to eight pictures of one meter side by side."""
    rng = random.Random("windows")
    for group in dict.fromkeys(glyph.group for glyph in glyphs):
        own = [glyph for glyph in glyphs if glyph.group == group]
        rng.shuffle(own)
        while len(own) >= (length := rng.randint(5, 8)):
            cells = [own.pop() for _ in range(length)]
            window = meter_window(rng, [cell.pixels for cell in cells])
            reads = sorted(reader.read(window), key=lambda read: -len(read.text))
            yield Outcome(window, "".join(cell.text for cell in cells), next(iter(reads), None))
            yield from (Outcome(window, "", read) for read in reads[1:])


def _matched(picture: Pixels, labels: list[str], outlines: list[Quad], reads: Sequence[Reading]) -> Iterator[Outcome]:
    """Each label with the first read that lies on it, and then the reads that are left."""
    unused = list(reads)
    for label, outline in zip(labels, outlines, strict=True):
        read = next((read for read in unused if overlap(outline, read.quad, 0.4)), None)
        if read:
            unused.remove(read)
        yield Outcome(_around(picture, outline), label, read)
    yield from (Outcome(_around(picture, read.quad), "", read) for read in unused)


def _around(picture: Pixels, outline: Quad) -> Pixels:
    left, top, right, bottom = (max(0, round(side)) for side in bounds(grow(outline, 0.3, 0.3)))
    return picture[top : bottom + 1, left : right + 1].copy()
