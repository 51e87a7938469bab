"""The plate score: the share of labelled plates whose whole text is among the reads of their photo."""

import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from tqdm import tqdm

from edgeglyph import PlateReader, PlateReading
from edgeglyph.arrays import Pixels, Quad
from edgeglyph.readers.plates.decoding import merge_twins
from edgeglyph.readers.quads import overlap
from edgeglyph_host.evaluation.conditions import CONDITIONS
from edgeglyph_host.labels.examples import Dataset, Example
from edgeglyph_host.labels.locate import search

_SURE = 0.99


@dataclass(frozen=True)
class Outcome:
    line: int
    example: Example
    condition: str
    quads: list[Quad]
    candidates: list[PlateReading]

    @property
    def reads(self) -> list[PlateReading]:
        return [read for read in self.candidates if read.verdict.accepted]

    @property
    def labels(self) -> list[tuple[str, Quad]]:
        return [(plate.text, quad) for plate, quad in zip(self.example.plates, self.quads, strict=True) if plate.text]

    def found(self, text: str) -> bool:
        return is_among(text, (read.text for read in self.reads))

    def near(self, quad: Quad) -> list[PlateReading]:
        """The candidates that lie on this labelled plate."""
        return [read for read in self.candidates if overlap(quad, read.quad, 0.5, of_smaller=True)]

    def picture(self) -> Pixels:
        return _spoilt(self.line, self.example, self.condition)[0]


def is_among(label: str, texts: Iterable[str]) -> bool:
    return merge_twins(label) in map(merge_twins, texts)


def percent(flags: Sequence[bool]) -> float | None:
    return round(100 * sum(flags) / len(flags), 1) if flags else None


def evaluate(reader: PlateReader, dataset: Dataset, condition: str = "plain", half: str | None = None) -> list[Outcome]:
    lines = list(enumerate(dataset.examples))[half == "odd" :: 2 if half else 1]
    outcomes = []
    for line, example in tqdm(lines, dataset.name, unit="picture", disable=None, leave=False):
        picture, quads = _spoilt(line, example, condition)
        outcomes.append(Outcome(line, example, condition, quads, _candidates(reader, picture, example)))
    return outcomes


def summarise(outcomes: Sequence[Outcome], reader: PlateReader) -> dict[str, Any]:
    labels = [(outcome, text) for outcome in outcomes for text, _ in outcome.labels]
    in_format = [(outcome, text) for outcome, text in labels if reader.fits_format(text)]
    # Photos may show more plates than they label, so only reads of labelled plates can be called right or wrong.
    graded = [
        (read.confidence >= _SURE, merge_twins(read.text) == merge_twins(text))
        for outcome in outcomes
        for text, quad in outcome.labels
        for read in outcome.near(quad)
        if read.verdict.accepted
    ]
    boxes = [(outcome, quad) for outcome in outcomes if not outcome.example.cropped for quad in outcome.quads]
    empty = [outcome for outcome in outcomes if not outcome.example.plates]
    return {
        "boxes": len(boxes),
        "boxes_found_percent": percent([bool(outcome.near(quad)) for outcome, quad in boxes]),
        "plates": len(labels),
        "exact_percent": percent([outcome.found(text) for outcome, text in labels]),
        "exact_even_lines_percent": percent([o.found(text) for o, text in labels if o.line % 2 == 0]),
        "exact_odd_lines_percent": percent([o.found(text) for o, text in labels if o.line % 2 == 1]),
        "unmerged_percent": percent([_spelt(outcome, text) for outcome, text in labels]),
        "plates_in_format": len(in_format),
        "in_format_exact_percent": percent([outcome.found(text) for outcome, text in in_format]),
        "in_format_unmerged_percent": percent([_spelt(outcome, text) for outcome, text in in_format]),
        "sure_reads": sum(sure for sure, _ in graded),
        "sure_reads_right_percent": percent([right for sure, right in graded if sure]),
        "right_reads_sure_percent": percent([sure for sure, right in graded if right]),
        "photos_without_plates": len(empty),
        "photos_with_invented_plates": sum(bool(outcome.reads) for outcome in empty),
    }


def describe(summary: dict[str, Any]) -> str:
    lines = ["{data} ({condition})"]
    if summary["boxes"]:
        lines.append("{boxes_found_percent}% of {boxes} boxed plates found, whether readable or not")
    if summary["plates"]:
        lines += [
            "{exact_percent}% of {plates} plates read exactly"
            " (even lines {exact_even_lines_percent}, odd lines {exact_odd_lines_percent})",
            "{unmerged_percent}% without merging O/0 and I/1",
            "{plates_in_format} labels fit a format: {in_format_exact_percent}% read exactly,"
            " {in_format_unmerged_percent}% without merging",
            "{sure_reads} reads at 0.99 or more: {sure_reads_right_percent}% are right,"
            " and they are {right_reads_sure_percent}% of the right reads",
        ]
    if summary["photos_without_plates"]:
        lines.append("a plate reported in {photos_with_invented_plates} of {photos_without_plates} photos without one")
    if summary["contact_sheet"]:
        lines.append("misses: {contact_sheet}")
    return "\n  ".join(lines).format_map({key: "-" if value is None else value for key, value in summary.items()})


def _candidates(reader: PlateReader, picture: Pixels, example: Example) -> list[PlateReading]:
    """A picture that is labelled with one text and no box may be a crop or a whole photo."""
    if not example.cropped or len(example.plates) > 1:
        return reader.examine(picture)
    box, candidates = search(reader, picture, example.plates[0].text or "")
    return reader.examine(picture, cropped=True) if box is None else candidates


def _spoilt(line: int, example: Example, condition: str) -> tuple[Pixels, list[Quad]]:
    picture = example.picture()
    return CONDITIONS[condition](picture, [plate.quad(picture) for plate in example.plates], random.Random(line))


def _spelt(outcome: Outcome, text: str) -> bool:
    return text in {read.text for read in outcome.reads}
