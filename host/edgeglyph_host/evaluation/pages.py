"""The page scores: the character error of scans, and the share of a PDF's own words that OCR returns."""

import json
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from rapidfuzz.distance import Levenshtein
from tqdm import tqdm

from edgeglyph import PageReader
from edgeglyph_host.labels.examples import blame, read_text
from edgeglyph_host.labels.pages import labelled_files, true_pages

_QUOTES_AND_DASHES = str.maketrans("‘’`“”„–—−", "'''\"\"\"---", "\xad")


def folded(text: str) -> str:
    """With hyphenated lines joined, and one kind of white space, quote and dash."""
    text = re.sub(r"(?<=\w)-[ \t]*\r?\n\s*", "", unicodedata.normalize("NFKC", text))
    return " ".join(re.sub("-+", "-", text.translate(_QUOTES_AND_DASHES)).replace("''", '"').split())


def character_error_percent(truths: Iterable[str], reads: Iterable[str]) -> float:
    pairs = [(folded(truth), folded(read)) for truth, read in zip(truths, reads, strict=True)]
    return round(
        100 * sum(Levenshtein.distance(*pair) for pair in pairs) / max(1, sum(len(truth) for truth, _ in pairs)), 2
    )


def layout_of(file: Path) -> str:
    """One of the PDF paper's four layouts, if the source.json beside the file states its columns and figures."""
    notes = file.with_name("source.json")
    with blame(notes):
        about = json.loads(read_text(notes)).get("documents", {}).get(file.name, {}) if notes.exists() else {}
    if "columns" not in about:
        return "any layout"
    columns = "one column" if about["columns"] == 1 else "two columns"
    return f"{columns}, {'figures' if about.get('figure_pages') else 'no figures'}"


def words_in(text: str) -> Counter[str]:
    return Counter(unicodedata.normalize("NFKC", text).split())


def evaluate(reader: PageReader, path: Path) -> dict[str, Any]:
    truths, reads = [], []
    words: dict[str, Counter[str]] = defaultdict(Counter)
    for file in tqdm(labelled_files(path), path.name, unit="file", disable=None, leave=False):
        for page in true_pages(file):
            text = reader.read_page(page.grey, [], page.number).text
            if page.held:
                true = words_in(page.text)
                words[layout_of(file)].update(pages=1, words=true.total(), found=(true & words_in(text)).total())
            else:
                truths.append(page.text)
                reads.append(text)
    summary: dict[str, Any] = {"scans": len(truths)}
    if truths:
        summary["character_error_percent"] = character_error_percent(truths, reads)
    summary["layouts"] = {
        name: {
            "pages": each["pages"],
            "words": each["words"],
            "exact_percent": round(100 * each["found"] / max(1, each["words"]), 1),
        }
        for name, each in sorted(words.items())
    }
    return summary


def describe(summary: dict[str, Any]) -> str:
    lines = [summary["data"]]
    if summary["scans"]:
        lines.append("{character_error_percent}% character error on {scans} scans".format_map(summary))
    for name, each in summary["layouts"].items():
        lines.append("{}: {exact_percent}% of {words} words on {pages} pages".format(name, **each))
    return "\n  ".join(lines)
