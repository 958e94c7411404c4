"""The classifiers that learn in passes over the data: the perceptron, and softmax regression.

Both products of a step work on five classes by two vectors, which fills AVX2's registers. Softmax
makes them for a few recordings at a time, and so reads the features from memory once in a pass.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core import vector as vec
from ..core.jit import inner_kernel, kernel, u
from ..core.progress import stage
from ..core.saved import Arrays
from ..core.sharing import resumed
from .params import ReadoutParams

LANES, CLASSES, BLOCK = 8, 5, 32
WORK_PER_CALL = 1 << 26  # features, between two chances to show progress or to be interrupted
load, splat, _ = vec.makers(LANES)

Singles = NDArray[np.float32]
Labels = NDArray[np.intp]


def train_in_epochs(
    features: NDArray[Any], labels: Labels, params: ReadoutParams, seed: int
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Weights [class, feature] and biases, from zero."""
    (count, width), classes = features.shape, int(labels.max()) + 1
    is_softmax = params.classifier == "softmax"
    inputs = _zeros(count, width + 1)
    inputs[:, width] = params.bias
    if is_softmax:  # as in the thesis, one shuffle serves all passes
        inputs[:, :width] = features[order := np.random.default_rng(seed).permutation(count)]
        labels = labels[order]
    else:
        inputs[:, :width] = features
    # The weights are a sum of the recordings. With few, its factors are cheaper to learn.
    is_dual = is_softmax and count < 1.5 * width
    rows = _zeros(count, count) if is_dual else inputs
    if is_dual:
        rows[:, :count] = inputs @ inputs.T

    def passes(weights: Singles, epochs: range) -> None:
        if is_softmax:
            rule = (len(epochs), min(params.batch_size, count), params.learning_rate, is_dual)
            _descend(rows, labels, weights, _zeros(*weights.shape), *rule)
        else:
            orders = [np.random.default_rng([seed, each]).permutation(count) for each in epochs]
            _correct(rows, labels, np.concatenate(orders), weights, _zeros(len(weights), 2))

    def advance(state: Arrays | None, epochs: range) -> Arrays:
        weights = _zeros(-(-classes // CLASSES) * CLASSES, rows.shape[1])
        weights[:] = state["weights"] if state else 0
        most = max(WORK_PER_CALL // rows.size, 1)
        with stage(params.classifier.capitalize(), len(epochs)) as progress:
            for first in range(0, len(epochs), most):
                passes(weights, some := epochs[first : first + most])
                progress(len(some))
        return {"weights": weights}

    rule = (params.classifier, params.batch_size, params.learning_rate, seed)
    epochs = params.epochs or (1500 if is_softmax else 100)
    weights = resumed(advance, epochs, inputs, labels, rule)["weights"].astype(np.float64)
    if is_dual:
        weights = weights[:, :count] @ inputs
    return weights[:classes, :width], weights[:classes, width]


def _zeros(rows: int, columns: int) -> Singles:
    """With more columns, so that each row is whole cache lines."""
    columns += -columns % (2 * LANES)
    return vec.aligned(rows * columns, np.empty(0, np.float32), 0).reshape(rows, columns)


@kernel
def _correct(
    inputs: Singles, labels: Labels, order: Labels, weights: Singles, scores: Singles
) -> None:
    """One against the rest. Two rows are scored at once, and the second again after a mistake."""
    classes, last, at = labels.max() + 1, len(order) - 1, 0
    while at <= last:
        for line in range(0, inputs.shape[1], 2 * LANES):
            vec.prefetch(inputs, order[min(at + 2, last)] * inputs.shape[1] + line)
            vec.prefetch(inputs, order[min(at + 3, last)] * inputs.shape[1] + line)
        for first in range(0, len(weights), CLASSES):
            _score(inputs, order[at], order[min(at + 1, last)], weights, first, scores, 0)
        for column in range(min(2, len(order) - at)):
            row, at, was_wrong = order[at], at + 1, False
            for label in range(classes):
                sign = np.float32(1 if label == labels[row] else -1)
                if sign * scores[label, column] <= 0:
                    was_wrong = True
                    for i in range(inputs.shape[1]):
                        weights[u(label), u(i)] += sign * inputs[u(row), u(i)]
            if was_wrong:
                break


@kernel
def _descend(
    inputs: Singles,
    labels: Labels,
    weights: Singles,
    steps: Singles,
    epochs: int,
    batch_size: int,
    learning_rate: float,
    is_dual: bool,
) -> None:
    """The thesis's equation 4.1. With `is_dual`, `inputs` are the recordings' inner products."""
    classes, scores = int(labels.max()) + 1, np.zeros((len(weights), BLOCK), np.float32)
    for _ in range(epochs):
        for start in range(0, len(inputs), batch_size):
            stop = min(start + batch_size, len(inputs))
            for top in range(start, stop, BLOCK):
                rows = min(BLOCK, stop - top)
                for first in range(0, len(weights), CLASSES):
                    for i in range(0, rows, 2):
                        _score(
                            inputs, top + i, min(top + i + 1, stop - 1), weights, first, scores, i
                        )
                _to_probabilities(scores, classes)
                for i in range(rows):
                    scores[labels[top + i], i] -= 1
                if is_dual:
                    for label in range(classes):
                        for i in range(rows):
                            steps[u(label), u(top + i)] = scores[u(label), u(i)]
                else:
                    _add_products(inputs, top, rows, scores, steps)
            rate = np.float32(learning_rate / (stop - start))
            for label in range(classes):
                for i in range(weights.shape[1]):
                    weights[u(label), u(i)] -= rate * steps[u(label), u(i)]
                    steps[u(label), u(i)] = 0


@inner_kernel
def _score(
    inputs: Singles, a: int, b: int, weights: Singles, first: int, scores: Singles, column: int
) -> None:
    """The rows `a` and `b`, for five classes, into two columns of `scores`."""
    width = inputs.shape[1]
    a0 = a1 = a2 = a3 = a4 = b0 = b1 = b2 = b3 = b4 = splat(inputs, 0)
    for i in range(0, width, LANES):
        x, y, at = load(inputs, a * width + i), load(inputs, b * width + i), first * width + i
        a0, b0 = _added(a0, b0, x, y, load(weights, at))
        a1, b1 = _added(a1, b1, x, y, load(weights, at + width))
        a2, b2 = _added(a2, b2, x, y, load(weights, at + 2 * width))
        a3, b3 = _added(a3, b3, x, y, load(weights, at + 3 * width))
        a4, b4 = _added(a4, b4, x, y, load(weights, at + 4 * width))
    _put(scores, first, column, a0, b0)
    _put(scores, first + 1, column, a1, b1)
    _put(scores, first + 2, column, a2, b2)
    _put(scores, first + 3, column, a3, b3)
    _put(scores, first + 4, column, a4, b4)


@inner_kernel
def _add_products(inputs: Singles, top: int, rows: int, errors: Singles, steps: Singles) -> None:
    """Add `errors` [class, row] times these rows of `inputs`, and fetch the next rows meanwhile."""
    width = inputs.shape[1]
    for i in range(0, width, 2 * LANES):
        for first in range(0, len(steps), CLASSES):
            a0 = a1 = a2 = a3 = a4 = b0 = b1 = b2 = b3 = b4 = splat(inputs, 0)
            for row in range(rows):
                at = (top + row) * width + i
                vec.prefetch(inputs, (top + rows) * width + i * rows + row * 2 * LANES)
                x, y = load(inputs, at), load(inputs, at + LANES)
                a0, b0 = _added(a0, b0, x, y, splat(inputs, errors[u(first), u(row)]))
                a1, b1 = _added(a1, b1, x, y, splat(inputs, errors[u(first + 1), u(row)]))
                a2, b2 = _added(a2, b2, x, y, splat(inputs, errors[u(first + 2), u(row)]))
                a3, b3 = _added(a3, b3, x, y, splat(inputs, errors[u(first + 3), u(row)]))
                a4, b4 = _added(a4, b4, x, y, splat(inputs, errors[u(first + 4), u(row)]))
            _raise(steps, first * width + i, a0, b0)
            _raise(steps, (first + 1) * width + i, a1, b1)
            _raise(steps, (first + 2) * width + i, a2, b2)
            _raise(steps, (first + 3) * width + i, a3, b3)
            _raise(steps, (first + 4) * width + i, a4, b4)


@inner_kernel
def _added(a: Any, b: Any, x: Any, y: Any, factor: Any) -> tuple[Any, Any]:
    return a + x * factor, b + y * factor


@inner_kernel
def _put(scores: Singles, label: int, column: int, a: Any, b: Any) -> None:
    scores[u(label), u(column)], scores[u(label), u(column + 1)] = vec.total(a), vec.total(b)


@inner_kernel
def _raise(steps: Singles, at: int, a: Any, b: Any) -> None:
    vec.store(steps, at, load(steps, at) + a)
    vec.store(steps, at + LANES, load(steps, at + LANES) + b)


@kernel
def _to_probabilities(scores: Singles, classes: int) -> None:
    one = splat(scores, 1)
    for column in range(0, BLOCK, LANES):
        peak, total = load(scores, column), splat(scores, 0)
        for at in range(column, classes * BLOCK, BLOCK):
            peak = vec.where(vec.greater(peak, load(scores, at)), peak, load(scores, at))
        for at in range(column, classes * BLOCK, BLOCK):
            # The floor keeps tiny probabilities out of the processor's slow subnormal range.
            x, floor = load(scores, at) - peak, splat(scores, -40)
            x, power = vec.where(vec.greater(floor, x), floor, x) * splat(scores, 1 / 16), one
            for term in (8, 7, 6, 5, 4, 3, 2, 1):  # of exp(-x), which has no cancelling signs
                power = one - power * x * splat(scores, 1 / term)
            for _ in range(4):
                power = power * power
            vec.store(scores, at, one / power)
            total = total + load(scores, at)
        for at in range(column, classes * BLOCK, BLOCK):
            vec.store(scores, at, load(scores, at) / total)
