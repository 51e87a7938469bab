"""Møller's scaled conjugate gradient (1993), and a perceptron that it trains. Neither is in scikit-learn or SciPy."""

import itertools
from collections.abc import Callable, Iterator

import numpy as np

from edgeglyph.arrays import Floats

_PROBE = 5e-5
_MOST_EPOCHS, _PATIENCE_EPOCHS = 1000, 6

Objective = Callable[[Floats], tuple[float, Floats]]
"""The loss and its gradient."""


def descend(objective: Objective, weights: Floats) -> Iterator[Floats]:
    """The weights after each step that lowered the loss."""
    loss, gradient = objective(weights)
    direction, damping = -gradient, 5e-7
    for step in itertools.count(1):
        squared = direction @ direction
        if gradient @ gradient < 1e-16 or damping > 1e30:
            return
        probe = _PROBE / squared**0.5
        bend = direction @ (objective(weights + probe * direction)[1] - gradient) / probe
        if bend + damping * squared <= 0:
            damping = -2 * bend / squared
        curvature, slope = bend + damping * squared, -direction @ gradient
        moved = weights + slope / curvature * direction
        new_loss, new_gradient = objective(moved)
        agreement = 2 * curvature * (loss - new_loss) / slope**2
        if agreement >= 0:
            kept = new_gradient @ (new_gradient - gradient) / slope if step % len(weights) else 0
            weights, loss, gradient, direction = moved, new_loss, new_gradient, kept * direction - new_gradient
            yield weights
        if agreement >= 0.75:
            damping /= 4
        elif agreement < 0.25:
            damping += curvature * (1 - agreement) / squared


class Perceptron:
    """One tanh layer and a linear one, fitted by mean squared error until the validation error stops falling."""

    def __init__(self, inputs: int, hidden: int, classes: int) -> None:
        self._shapes = (inputs + 1, hidden), (hidden + 1, classes)
        rng = np.random.default_rng(0)
        self.weights = np.concatenate([rng.normal(0, rows**-0.5, rows * columns) for rows, columns in self._shapes])

    def fit(self, features: Floats, labels: Floats, check_features: Floats, check_labels: Floats) -> None:
        lowest, best_epoch = np.inf, 0
        for epoch, weights in enumerate(descend(lambda weights: self.error(weights, features, labels), self.weights)):
            if (error := self.error(weights, check_features, check_labels)[0]) < lowest:
                lowest, best_epoch, self.weights = error, epoch, weights
            if epoch >= min(_MOST_EPOCHS, best_epoch + _PATIENCE_EPOCHS):
                break

    def predict(self, features: Floats) -> Floats:
        first, second = self._layers(self.weights)
        return np.asarray((_with_ones(np.tanh(_with_ones(features) @ first)) @ second).argmax(axis=1))

    def error(self, weights: Floats, features: Floats, labels: Floats) -> tuple[float, Floats]:
        first, second = self._layers(weights)
        hidden = np.tanh(_with_ones(features) @ first)
        misses = _with_ones(hidden) @ second - np.eye(second.shape[1])[labels]
        back = misses @ second[:-1].T * (1 - hidden**2)
        gradient = np.append(_with_ones(features).T @ back, _with_ones(hidden).T @ misses)
        return float(np.mean(misses**2)), 2 * gradient / misses.size

    def _layers(self, weights: Floats) -> list[Floats]:
        parts = np.split(weights, [np.prod(self._shapes[0])])
        return [part.reshape(shape) for part, shape in zip(parts, self._shapes, strict=True)]


def _with_ones(values: Floats) -> Floats:
    return np.column_stack([values, np.ones(len(values))])
