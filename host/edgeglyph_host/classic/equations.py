"""Shinde and Waghulade's method, which says which of a few known equations a picture shows."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from scipy.signal import wiener
from skimage import feature, filters, measure, transform
from sklearn.metrics import ConfusionMatrixDisplay, confusion_matrix
from sklearn.model_selection import StratifiedKFold, train_test_split
from sklearn.preprocessing import StandardScaler

from edgeglyph import MathsReader
from edgeglyph.arrays import Floats, Pixels
from edgeglyph.readers.frames import to_grey
from edgeglyph_host.classic.conjugate_gradient import Perceptron
from edgeglyph_host.errors import DataError
from edgeglyph_host.evaluation.maths import evaluate, picture_for
from edgeglyph_host.labels.maths import Labelled, load_maths
from edgeglyph_host.synthetic.maths.hands import in_other_hands

_CLASSES, _FEWEST_COPIES = 5, 10
_HIDDEN_UNITS, _ZONES, _FOLDS = 20, (4, 4), 5
_TEMPLATE_SIZE = (32, 128)
_SPECK_PX = 4


def run(data: Sequence[Path], hands: Path | None, out: Path) -> dict[str, Any]:
    """Each picture is scored once, by a classifier that did not learn from it."""
    everything = [each for path in data for found in load_maths(path, "training") for each in found.expressions]
    equations = _most_copied(everything)
    if hands:
        equations = in_other_hands(
            equations, [each for found in load_maths(hands, "scoring") for each in found.expressions]
        )
    names = list(dict.fromkeys(each.latex for each in equations))
    labels = np.array([names.index(each.latex) for each in equations])
    masks = [segmented(picture_for(each)) for each in equations]
    features = np.array([hybrid_features(mask) for mask in masks])
    shrunk = np.array([transform.resize(mask.astype(float), _TEMPLATE_SIZE) for mask in masks])
    by_network, by_template = np.empty((2, len(labels)), int)
    for known, unknown in StratifiedKFold(_FOLDS, shuffle=True, random_state=0).split(features, labels):
        scaled = StandardScaler().fit(features[known]).transform(features)
        learnt, checked = train_test_split(known, test_size=0.18, stratify=labels[known], random_state=0)
        network = Perceptron(features.shape[1], _HIDDEN_UNITS, len(names))
        network.fit(scaled[learnt], labels[learnt], scaled[checked], labels[checked])
        by_network[unknown] = network.predict(scaled[unknown])
        templates = [shrunk[known][labels[known] == label].mean(axis=0) for label in range(len(names))]
        for index in unknown:
            by_template[index] = np.argmax([feature.match_template(shrunk[index], each).max() for each in templates])

    outcomes = evaluate(MathsReader(), equations, "plain")
    by_reader = [outcome.nearest(names) for outcome in outcomes]
    guesses = {"network": by_network, "template_matching": by_template, "edgeglyph_nearest": np.array(by_reader)}
    return {
        "equations": names,
        "pictures": len(labels),
        **{f"{name}_percent": round(100 * float(np.mean(guess == labels)), 1) for name, guess in guesses.items()},
        "edgeglyph_exact_percent": round(100 * float(np.mean([outcome.right for outcome in outcomes])), 1),
        "confusion_plot": str(_plot(labels, guesses, out)),
    }


def segmented(picture: Pixels) -> Floats:
    """The equation's mask, cut tight: an adaptive Wiener filter, then Otsu's threshold."""
    with np.errstate(all="ignore"):  # Flat paper has no variance.
        smooth = np.nan_to_num(wiener(np.pad(to_grey(picture).astype(float), 2, "edge"), 3), nan=255)[2:-2, 2:-2]
    marks = measure.label(smooth < filters.threshold_otsu(smooth))
    rows, columns = np.nonzero(mask := (marks > 0) & (np.bincount(marks.ravel())[marks] > _SPECK_PX))
    if not len(rows):
        raise DataError("a picture shows no writing")
    return np.asarray(mask[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1])


def hybrid_features(mask: Floats) -> Floats:
    """The bounding box, its height to width ratio, the ink's area, the number of elements, and each zone's density."""
    height, width = mask.shape
    zones = transform.resize_local_mean(mask.astype(float), _ZONES)
    return np.array([height, width, height / width, mask.sum(), measure.label(mask).max(), *zones.ravel()])


def _most_copied(expressions: Sequence[Labelled]) -> list[Labelled]:
    """One copy from each writer, where writers are named."""
    named = any(each.writer for each in expressions)
    copies = {(each.latex, each.writer if named else index): each for index, each in enumerate(expressions)}
    counts = dict(Counter(latex for latex, _ in copies).most_common(_CLASSES))
    if len(counts) < _CLASSES or min(counts.values()) < _FEWEST_COPIES:
        raise DataError(f"this needs {_CLASSES} equations, each written by {_FEWEST_COPIES} hands or more")
    return [each for each in copies.values() if each.latex in counts]


def _plot(labels: Floats, guesses: dict[str, Floats], out: Path) -> Path:
    figure = Figure((4 * len(guesses), 4), layout="constrained")
    for axes, (name, guess) in zip(figure.subplots(1, len(guesses)), guesses.items(), strict=True):
        counts = confusion_matrix(labels, guess)
        ConfusionMatrixDisplay(counts, display_labels=range(1, len(counts) + 1)).plot(ax=axes, colorbar=False)
        axes.set_title(name.replace("_", " "))
    out.mkdir(parents=True, exist_ok=True)
    figure.savefig(path := out / "equations-confusion.png")
    return path
