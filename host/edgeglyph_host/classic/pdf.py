"""Sasirekha and Chandra's method: render, separate the layers, thin, take features, and classify each character."""

import contextlib
import random
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from skimage.filters import threshold_otsu
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from tqdm import tqdm

from edgeglyph.arrays import Floats
from edgeglyph.readers.pages.layers import inside_any, split_layers
from edgeglyph.readers.quads import bounds
from edgeglyph.sources.documents import open_document
from edgeglyph.sources.pdf import open_pdf, to_points
from edgeglyph_host.classic.glyph_features import features_of
from edgeglyph_host.errors import DataError
from edgeglyph_host.evaluation.pages import layout_of
from edgeglyph_host.labels.pages import labelled_files

_PAGES_A_FILE, _FOLDS = 4, 4
_HIDDEN_UNITS = 64


@dataclass(frozen=True)
class _Character:
    label: str
    file: Path
    features: dict[str, Floats] | None
    """None if no mark of its own was found, which counts as a miss."""


def run(data: Path, characters_a_file: int) -> dict[str, Any]:
    """The paper's Table 1: recognition in percent. Each file is scored by classifiers that learnt from other files."""
    files = [file for file in labelled_files(data) if file.suffix.lower() == ".pdf"]
    characters = [each for file in tqdm(files, disable=None, leave=False) for each in _sample(file, characters_a_file)]
    found = [(each.label, each.file, each.features) for each in characters if each.features]
    if len({file for _, file, _ in found}) < 2:
        raise DataError(f"{data}: this needs two or more PDFs that hold their own text")
    labels, groups = np.array([label for label, _, _ in found]), np.array([files.index(file) for _, file, _ in found])
    layouts = np.array([layout_of(file) for file in files])
    totals = dict(
        zip(*np.unique(layouts[[files.index(each.file) for each in characters]], return_counts=True), strict=True)
    )
    table: dict[str, Any] = {str(layout): {"characters": int(total)} for layout, total in totals.items()}
    sets = {name: np.array([features[name] for _, _, features in found]) for name in found[0][2]}
    classifiers = {
        "bpnn": MLPClassifier((_HIDDEN_UNITS,), "logistic", learning_rate_init=0.01, max_iter=60, random_state=0),
        "svm": SVC(C=10),
    }
    for name, features in (sets | {"all": np.hstack(list(sets.values()))}).items():
        for kind, classifier in classifiers.items():
            with warnings.catch_warnings(category=ConvergenceWarning, action="ignore"):
                folds = GroupKFold(min(_FOLDS, len(set(groups))))
                guesses = cross_val_predict(
                    make_pipeline(StandardScaler(), classifier), features, labels, groups=groups, cv=folds
                )
            for layout, total in totals.items():
                right = (guesses == labels)[layouts[groups] == layout].sum()
                table[layout].setdefault(kind, {})[name] = round(100 * float(right / total), 1)
    return table


def _sample(file: Path, count: int) -> Iterator[_Character]:
    """Letters and digits. The text layer says which marks of the mask belong to each; touching ones stay together."""
    rng = random.Random(file.name)
    with open_document(file) as rendered, contextlib.closing(open_pdf(file, None)) as document:
        indices = rng.sample(range(len(document)), min(_PAGES_A_FILE, len(document)))
        for index in indices:
            layers, page = split_layers(rendered.grey(index)), document[index]
            text, to_pixels = page.get_textpage(), np.linalg.inv(to_points(page))[:2]
            letters = [(place, text.get_text_range(place, 1)) for place in range(text.count_chars())]
            letters = [(place, letter) for place, letter in letters if letter.isascii() and letter.isalnum()]
            marks, level = (
                np.concatenate([layers.letters, layers.small_marks]),
                threshold_otsu(layers.foreground[::3, ::3]),
            )
            for place, letter in rng.sample(letters, min(len(letters), count // len(indices))):
                box = bounds(np.reshape(text.get_charbox(place), (2, 2)) @ to_pixels[:, :2].T + to_pixels[:, 2])
                own = marks[inside_any(marks, np.array([box]))].astype(int)
                left, top, right, bottom = map(int, bounds(own.reshape(-1, 2))) if len(own) else (0, 0, 0, 0)
                mask = layers.foreground[top:bottom, left:right] <= level
                yield _Character(letter, file, features_of(mask, layers.letter_px) if mask.any() else None)
