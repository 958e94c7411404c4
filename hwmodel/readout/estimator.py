"""The read-outs as one scikit-learn estimator."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from ..core.errors import InputError
from .fixed import FixedLinear
from .params import Classifier, ReadoutParams
from .scaling import Scaling
from .training import to_fixed, train


class LinearReadout(ClassifierMixin, BaseEstimator):
    """A linear classifier with min-max scaling, which quantises to what the hardware runs.

    The parameters are those of a study's `[readout]` section; see docs/readouts.md.

    Attributes:
        classes_: The labels, sorted.
        model_: The floating-point classifier; `model_.weights` is [output, feature].
    """

    def __init__(
        self,
        classifier: Classifier = "liblinear",
        *,
        scaling: Scaling = "pattern",
        solver: int = 1,
        C: float = 1.0,
        tolerance: float | None = None,
        bias: bool = True,
        epochs: int | None = None,
        batch_size: int = 500,
        learning_rate: float = 0.1,
        square_root: bool = False,
        weight_bits: int = 8,
        count_bits: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.classifier = classifier
        self.scaling = scaling
        self.solver = solver
        self.C = C
        self.tolerance = tolerance
        self.bias = bias
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.square_root = square_root
        self.weight_bits = weight_bits
        self.count_bits = count_bits
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from features [sample, feature] and labels [sample]."""
        params = ReadoutParams.of(self)
        features, targets = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(targets)
        self.classes_, labels = np.unique(targets, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError(f"A classifier needs two classes or more, not one class: {targets[0]}")
        seed = self.random_state
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(1 << 31)
        self.model_ = train(features, labels, params, int(seed))
        self.largest_count_ = features.max()
        return self

    def decision_function(self, X: ArrayLike) -> NDArray[Any]:
        """Scores or votes, [sample, class]; with two classes, [sample], positive for the second."""
        check_is_fitted(self)
        scores = self.model_.class_scores(validate_data(self, X, reset=False, dtype=np.float64))
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        check_is_fitted(self)
        features = validate_data(self, X, reset=False, dtype=np.float64)
        return self.classes_[self.model_.predict(features)]

    def quantise(self) -> FixedLinear:
        """The integer classifier; its `predict` takes spike counts and indexes `classes_`."""
        check_is_fitted(self)
        return to_fixed(self.model_, self.largest_count_, ReadoutParams.of(self))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = self.scaling == "pattern"  # on a few features it is
        tags.input_tags.positive_only = self.square_root
        return tags
