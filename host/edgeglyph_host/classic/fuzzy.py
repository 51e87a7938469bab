"""The fuzzy paper's chain: histogram, fuzzy edges, segmentation, and a feed-forward network with ANFIS."""

import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from skimage import exposure, filters, measure, transform
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from tqdm import tqdm

from edgeglyph.arrays import Floats, Pixels
from edgeglyph.readers.frames import to_grey
from edgeglyph.readers.fuzzy_edges import fuzzy_edges
from edgeglyph.readers.quads import bounds, box_quad
from edgeglyph.readers.reading import reading_order
from edgeglyph_host.classic.anfis import Anfis
from edgeglyph_host.errors import DataError
from edgeglyph_host.evaluation.words import plain_word
from edgeglyph_host.labels import Purpose
from edgeglyph_host.labels.words import load_words, words_of

_HEIGHT_PX, _LONGEST_ASPECT = 48, 30
_GLYPH_SIZE = (16, 12)
_LEAST_EDGE = 0.04
_HIDDEN_UNITS = (128, 64)
_RULES, _RULE_INPUTS = 16, 24
_FEWEST_CHARACTERS = 100


def run(training: Sequence[Path], tests: Sequence[Path], count: int, ours: Callable[[Pixels], str]) -> dict[str, Any]:
    """It learns from the crops that fall into as many marks as their labels have characters."""
    pairs = ((segmented(crop), text) for crop, text in _crops(training, "training", count))
    known = [pair for glyphs, text in pairs if len(glyphs) == len(text) for pair in zip(glyphs, text, strict=True)]
    if len(known) < _FEWEST_CHARACTERS:
        raise DataError(f"only {len(known)} characters could be cut from --data; this needs {_FEWEST_CHARACTERS}")
    glyphs, labels = map(np.array, zip(*known, strict=True))
    with warnings.catch_warnings(category=ConvergenceWarning, action="ignore"):
        network = MLPClassifier(_HIDDEN_UNITS, alpha=0.01, max_iter=30, random_state=0).fit(glyphs, labels)
    narrow = PCA(_RULE_INPUTS, random_state=0).fit(hidden := _last_hidden_layer(network, glyphs))
    rules = Anfis(_RULES).fit(narrow.transform(hidden), labels)

    report: dict[str, Any] = {"training_characters": len(known)}
    for path in tests:
        crops, cut, alone, chained, exact, by_ours = _crops([path], "scoring", count), [], [], [], [], []
        for crop, text in crops:
            marks = segmented(crop)
            read = list(rules.predict(narrow.transform(_last_hidden_layer(network, marks))) if len(marks) else ())
            cut.append(len(marks) == len(text))
            exact.append("".join(read) == text)
            by_ours.append(plain_word(ours(crop)) == text)
            if cut[-1]:
                alone += list(network.predict(marks) == list(text))
                chained += list(np.array(read) == list(text))
        flags = {
            "well_cut": cut,
            "network_characters": alone,
            "anfis_characters": chained,
            "exact": exact,
            "edgeglyph_exact": by_ours,
        }
        percents = {
            f"{name}_percent": round(100 * float(sum(each)) / max(1, len(each)), 1) for name, each in flags.items()
        }
        report[path.resolve().name] = {"crops": len(crops)} | percents
    return report


def segmented(crop: Pixels) -> Floats:
    """For each character in reading order, its levels and its fuzzy edges as one row."""
    size = _HEIGHT_PX, max(3, round(_HEIGHT_PX * min(_LONGEST_ASPECT, crop.shape[1] / len(crop))))
    grey = transform.resize(to_grey(crop), size, order=3)
    grey = exposure.rescale_intensity(grey, tuple(np.percentile(grey, (2, 98)) + np.array([0, 1e-6])), (0, 1))
    edges = np.pad(fuzzy_edges((255 * grey).astype(np.uint8)), 1) / 255
    level = filters.threshold_otsu(grey[_HEIGHT_PX // 6 : -_HEIGHT_PX // 6])
    # The side of the histogram with more marks of a character's shape is the text. Of equals, it is the smaller side.
    sides = [
        (_characters(mask, edges), -mask.mean(), ink) for mask, ink in ((grey < level, 1 - grey), (grey > level, grey))
    ]
    regions, _, ink = max(sides, key=lambda side: (len(side[0]), side[1]))
    order = reading_order([box_quad(*np.array(region.bbox)[[1, 0, 3, 2]]) for region in regions])
    parts = ([each[regions[index].slice] for each in (ink, edges)] for index in order)
    rows = [
        [*np.ravel([transform.resize_local_mean(each, _GLYPH_SIZE) for each in part]), np.divide(*part[0].shape[::-1])]
        for part in parts
    ]
    return np.array(rows)


def _characters(mask: Floats, edges: Floats) -> list[Any]:
    regions = []
    for region in measure.regionprops(measure.label(mask, connectivity=1), edges):
        height, width = region.image.shape
        if 0.25 < height / _HEIGHT_PX < 0.98 and width < 1.5 * height and region.intensity_mean > _LEAST_EDGE:
            regions.append(region)
    tallest = np.median([len(region.image) for region in regions] or [0])
    return [region for region in regions if len(region.image) > 0.62 * tallest]


def _last_hidden_layer(network: MLPClassifier, inputs: Floats) -> Floats:
    for weights, biases in zip(network.coefs_[:-1], network.intercepts_[:-1], strict=True):
        inputs = np.maximum(inputs @ weights + biases, 0)
    return inputs


def _crops(paths: Sequence[Path], purpose: Purpose, count: int) -> list[tuple[Pixels, str]]:
    crops = []
    for dataset in load_words(paths, purpose):
        examples = dataset.examples[:: max(1, len(dataset.examples) // count)][:count]
        for example in tqdm(examples, dataset.name, disable=None, leave=False):
            for word in words_of(example, picture := example.picture()):
                left, top, right, bottom = (max(0, round(side)) for side in bounds(word.polygon))
                if (text := plain_word(word.text or "")) and (crop := picture[top:bottom, left:right]).size:
                    crops.append((crop, text))
    return crops
