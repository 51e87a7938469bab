"""The score of the maths reader: the share of expressions whose LaTeX is exactly the label's."""

import contextlib
import random
import re
import statistics
import time
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Any

from tqdm import tqdm

from edgeglyph import MathsReader, MathsReading, PictureError
from edgeglyph.arrays import Pixels
from edgeglyph.readers.frames import to_grey
from edgeglyph.readers.maths.expression import as_latex
from edgeglyph.sources.pictures import load_picture
from edgeglyph_host.errors import DataError
from edgeglyph_host.labels.latex import parse_latex
from edgeglyph_host.labels.maths import Labelled
from edgeglyph_host.synthetic.maths.pen import picture_of
from edgeglyph_host.synthetic.paper import GROUNDS, photographed

_SURE = 0.9


@dataclass(frozen=True)
class Outcome:
    pixels: Pixels
    label: str
    reads: list[MathsReading]
    elapsed_ms: float

    @property
    def right(self) -> bool:
        return [_bare(read.text) for read in self.reads] == [_bare(self.label)]

    def nearest(self, expressions: Sequence[str]) -> int:
        """Which of these the read is most like."""
        read = _bare("".join(read.text for read in self.reads))
        likenesses = [SequenceMatcher(None, read, _bare(latex)).ratio() for latex in expressions]
        return likenesses.index(max(likenesses))


def picture_for(labelled: Labelled) -> Pixels:
    try:
        return load_picture(labelled.picture) if labelled.picture else picture_of(labelled.strokes)
    except PictureError as error:
        raise DataError(f"{labelled.picture}: {error}") from error


def evaluate(reader: MathsReader, expressions: Sequence[Labelled], condition: str) -> list[Outcome]:
    """`condition` is "plain", or "sheets" to photograph each on generated paper. The reader is not told of a crop."""
    outcomes = []
    for index, labelled in enumerate(tqdm(expressions, unit="expression", disable=None, leave=False)):
        pixels = picture_for(labelled)
        if condition == "sheets":
            pixels = photographed(random.Random(index), 255 - to_grey(pixels), GROUNDS[index % len(GROUNDS)])
        started_s = time.perf_counter()
        try:
            reads = reader.read(pixels)
        except PictureError:  # A refusal is a miss.
            reads = []
        outcomes.append(Outcome(pixels, _label(labelled), reads, 1000 * (time.perf_counter() - started_s)))
    return outcomes


def summarise(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    sure = [outcome.right for outcome in outcomes if outcome.reads and outcome.reads[0].confidence >= _SURE]
    right = sum(outcome.right for outcome in outcomes)
    return {
        "expressions": len(outcomes),
        "right": right,
        "exact_percent": round(100 * right / len(outcomes), 2),
        "missed": sum(not outcome.reads for outcome in outcomes),
        "split": sum(len(outcome.reads) > 1 for outcome in outcomes),
        "sure": len(sure),
        "sure_and_right": sum(sure),
        "mean_ms": round(statistics.mean(outcome.elapsed_ms for outcome in outcomes), 1),
        "median_ms": round(statistics.median(outcome.elapsed_ms for outcome in outcomes), 1),
    }


def describe(summary: dict[str, Any]) -> str:
    lines = [
        "{data} ({condition})",
        "{exact_percent}% of {expressions} expressions read exactly",
        "{missed} gave no result, and {split} were taken for several lines",
        f"{{sure_and_right}} of {{sure}} reads at {_SURE} or more are right",
        "{mean_ms} ms each, with a median of {median_ms}",
        *(["misses: {contact_sheet}"] if summary["contact_sheet"] else []),
    ]
    return "\n  ".join(lines).format_map(summary)


def _label(labelled: Labelled) -> str:
    """Tokens stand as they are. LaTeX as people type it gets the reader's braces and names."""
    if not labelled.is_tokens:
        with contextlib.suppress(ValueError):
            return as_latex(parse_latex(labelled.latex))
    return labelled.latex


def _bare(latex: str) -> str:
    return re.sub(r"\s|\\limits", "", latex)
