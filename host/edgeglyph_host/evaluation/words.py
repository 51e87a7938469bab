"""The scene text scores: crops read exactly, and the F1 of the words of whole photos."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from tqdm import tqdm

from edgeglyph import Reading, TextReader
from edgeglyph_host.labels.examples import Dataset, Example

_SHORTEST_WORD = 3


def plain_word(text: str) -> str:
    return re.sub("[^a-z0-9]", "", text.lower())


def labels_of(example: Example) -> list[str]:
    texts = [*(box.original_text or box.text for box in example.plates), *(word.text for word in example.words)]
    return list(filter(None, texts))


def counted_words(texts: Iterable[str]) -> Counter[str]:
    words = (plain_word(word) for text in texts for word in text.split())
    return Counter(word for word in words if len(word) >= _SHORTEST_WORD)


def scores(examples: Sequence[Example], reads: Sequence[Sequence[str]]) -> dict[str, Any]:
    """For the texts that any reader gave for each picture."""
    crops, found, given, wanted = [], 0, 0, 0
    for example, texts in zip(examples, reads, strict=True):
        if example.cropped:
            label, text = "".join(labels_of(example)), "".join(texts)
            crops.append((plain_word(label) == plain_word(text), " ".join(texts) == example.plates[0].text))
        else:
            read, labelled = counted_words(texts), counted_words(labels_of(example))
            found, given, wanted = found + (read & labelled).total(), given + read.total(), wanted + labelled.total()
    summary: dict[str, Any] = {}
    if crops:
        exact, as_written = (round(100 * sum(flags) / len(crops), 1) for flags in zip(*crops, strict=True))
        summary |= {"crops": len(crops), "exact_percent": exact, "with_case_and_marks_percent": as_written}
    if len(crops) < len(examples):
        shares = {
            "precision": found / max(1, given),
            "recall": found / max(1, wanted),
            "f1": 2 * found / max(1, given + wanted),
        }
        summary |= {"photos": len(examples) - len(crops), "words": wanted}
        summary |= {f"{name}_percent": round(100 * share, 1) for name, share in shares.items()}
    return summary


@dataclass(frozen=True)
class Outcome:
    example: Example
    reads: list[Reading]


def evaluate(reader: TextReader, dataset: Dataset) -> list[Outcome]:
    examples = tqdm(dataset.examples, dataset.name, unit="picture", disable=None, leave=False)
    return [Outcome(example, reader.read(example.picture(), cropped=example.cropped)) for example in examples]


def summarise(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    return scores([each.example for each in outcomes], [[read.text for read in each.reads] for each in outcomes])


def describe(summary: dict[str, Any]) -> str:
    lines = ["{data}"]
    if "crops" in summary:
        lines.append(
            "{exact_percent}% of {crops} crops read exactly; {with_case_and_marks_percent}% with case and marks"
        )
    if "photos" in summary:
        lines.append(
            "F1 {f1_percent} on {words} words, {photos} photos: precision {precision_percent}, recall {recall_percent}"
        )
    if summary["contact_sheet"]:
        lines.append("misses: {contact_sheet}")
    return "\n  ".join(lines).format_map(summary)
