"""A neuro-fuzzy classifier of Sugeno's kind."""

from typing import Self

import numpy as np
from scipy.special import softmax
from sklearn.cluster import KMeans
from sklearn.linear_model import RidgeClassifier

from edgeglyph.arrays import Floats


class Anfis:
    """Each rule has a Gaussian membership for each input, and a linear consequent for each class.

    Memberships come from clusters of the inputs, and consequents from least squares.
    """

    def __init__(self, rules: int) -> None:
        self._clusters = KMeans(rules, n_init=1, random_state=0)
        self._consequents = RidgeClassifier()

    def fit(self, inputs: Floats, labels: Floats) -> Self:
        nearest = self._clusters.fit_predict(inputs)
        within = [inputs[nearest == rule].var(axis=0) for rule in range(self._clusters.n_clusters)]
        self._variances = np.nan_to_num(within) + inputs.var(axis=0) / 2 + 1e-9
        self._consequents.fit(self._weighted(inputs), labels)
        return self

    def predict(self, inputs: Floats) -> Floats:
        return np.asarray(self._consequents.predict(self._weighted(inputs)))

    def _weighted(self, inputs: Floats) -> Floats:
        """A rule fires as the product of its memberships, and passes the inputs on by its share of all firing."""
        log_memberships = -((inputs[:, None] - self._clusters.cluster_centers_) ** 2) / (2 * self._variances)
        shares = softmax(log_memberships.sum(axis=2), axis=1)
        terms = np.column_stack([inputs, np.ones(len(inputs))])
        return np.asarray((shares[..., None] * terms[:, None]).reshape(len(inputs), -1))
