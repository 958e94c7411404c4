"""A trained linear classifier, whichever way it was trained."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .intake import EVERY_COUNT, Intake
from .scaling import scale_patterns


def class_scores(scores: NDArray[Any], n_classes: int, *, voting: bool) -> NDArray[Any]:
    """One figure per class, whose first maximum is the answer.

    With `voting`, the scores are those of the pairs (0, 1), (0, 2), ..., and a positive score is a
    vote for the first of its pair.
    """
    if not voting:
        return scores
    winners = np.where(scores > 0, *np.triu_indices(n_classes, 1))
    winners += n_classes * np.arange(len(scores))[:, None]
    return np.bincount(winners.ravel(), minlength=len(scores) * n_classes).reshape(-1, n_classes)


@dataclass(frozen=True)
class Linear:
    """Floating-point weights [output, feature] and biases, with feature scaling folded in."""

    weights: NDArray[np.float64]
    biases: NDArray[np.float64]
    n_classes: int
    pattern: bool
    """Each row is min-max scaled before the weights apply."""
    voting: bool
    intake: Intake = EVERY_COUNT

    def class_scores(self, features: NDArray[Any]) -> NDArray[Any]:
        features = self.intake.stopped(self.intake.inputs(features), self.weights, self.biases)
        scaled = scale_patterns(features) if self.pattern else features
        scores = scaled @ self.weights.T + self.biases
        return class_scores(scores, self.n_classes, voting=self.voting)

    def predict(self, features: NDArray[Any]) -> NDArray[np.intp]:
        return self.class_scores(features).argmax(axis=1)
