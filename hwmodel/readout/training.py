"""Training each of the thesis's classifiers, and quantising the result."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC, LinearSVC

from ..core.errors import InputError
from .epochs import train_in_epochs
from .fixed import FixedLinear, quantise
from .intake import Intake, roots
from .linear import Linear
from .params import ReadoutParams
from .scaling import offset_and_span, scale_patterns

Floats = NDArray[np.float64]

# LIBLINEAR's solver numbers as scikit-learn spells them, with LIBLINEAR's default tolerances.
LIBLINEAR: dict[int, tuple[type, dict[str, Any]]] = {
    0: (LogisticRegression, {"solver": "liblinear", "tol": 0.01}),
    1: (LinearSVC, {"dual": True, "tol": 0.1}),
    2: (LinearSVC, {"dual": False, "tol": 0.01}),
    3: (LinearSVC, {"loss": "hinge", "dual": True, "tol": 0.1}),
    4: (LinearSVC, {"multi_class": "crammer_singer", "tol": 0.1}),
    5: (LinearSVC, {"penalty": "l1", "dual": False, "tol": 0.01}),
    6: (LogisticRegression, {"solver": "liblinear", "l1_ratio": 1, "tol": 0.01}),
    7: (LogisticRegression, {"solver": "liblinear", "dual": True, "tol": 0.1}),
}


def train(
    counts: NDArray[Any],
    labels: NDArray[np.intp],
    params: ReadoutParams,
    seed: int,
    *,
    kept: NDArray[np.bool_] | None = None,
    blur: Callable[[Floats], Floats] | None = None,
) -> Linear:
    """Fit to `labels`, which use every number from 0 to their largest.

    `blur` maps rows of all the counts, and must be linear and symmetric to fold into the weights.
    """
    intake, columns = Intake(params.square_root, kept), slice(None) if kept is None else kept
    features = intake.inputs(counts)
    if params.scaling == "pattern":
        features = scale_patterns(features)
    if blur:
        spread = np.zeros(counts.shape)
        spread[:, columns] = features
        features = blur(spread)
    if params.scaling == "feature":
        lowest, span = offset_and_span(features, axis=0)
        weights, biases = _fit((features - lowest) / span, labels, params, seed)
        weights = weights / span
        biases = biases - weights @ lowest[0]
    else:
        weights, biases = _fit(features, labels, params, seed)
    if not np.isfinite(weights).all():
        raise InputError("training diverged; lower readout.learning_rate")
    if blur:
        weights = blur(weights)[:, columns]
    if len(weights) == 1:  # two classes, and positive means the second
        weights, biases = np.vstack([-weights, weights]), np.hstack([-biases, biases])
    n_classes = int(labels.max()) + 1
    form = (n_classes, params.scaling == "pattern", params.votes(n_classes))
    return Linear(weights, biases, *form, intake)


def to_fixed(model: Linear, largest_count: float, params: ReadoutParams) -> FixedLinear:
    # In whole bytes, so that retraining seldom changes the hardware.
    bits = -(-(int(largest_count).bit_length() + 2) // 8) * 8
    if params.square_root:
        bits = max(int(roots(np.array(4 * largest_count))).bit_length(), 8)
    return quantise(model, weight_bits=params.weight_bits, count_bits=params.count_bits or bits)


def _fit(
    features: NDArray[Any], labels: NDArray[np.intp], params: ReadoutParams, seed: int
) -> tuple[Floats, Floats]:
    tolerance = {} if params.tolerance is None else {"tol": params.tolerance}
    common = {"fit_intercept": params.bias, "random_state": seed}
    targets: list[NDArray[Any]] = [labels]
    match params.classifier:
        case "softmax" | "perceptron":
            return train_in_epochs(features, labels, params, seed)
        case "libsvm":
            solver = SVC(kernel="linear", C=params.C, **tolerance)
        case "liblinear":
            kind, options = LIBLINEAR[params.solver]
            solver = kind(C=params.C, max_iter=1000, **common, **(options | tolerance))
            if kind is LogisticRegression and labels.max() > 1:  # it takes two classes at a time
                targets = [labels == label for label in range(labels.max() + 1)]
    weights, biases = [], []
    for target in targets:
        # scikit-learn 1.12 will drop LIBLINEAR's logistic solvers, so pyproject.toml stops short.
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            solver.fit(features, target)
        weights.append(solver.coef_)
        biases.append(np.broadcast_to(solver.intercept_, len(weights[-1])))
    return np.vstack(weights), np.hstack(biases)
