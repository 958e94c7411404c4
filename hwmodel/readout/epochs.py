"""The classifiers that learn in passes over the data: the perceptron, and softmax regression.

Softmax makes both products of a step for a few recordings at a time, and so reads the features from
memory once in a pass.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core import vector as vec
from ..core.jit import kernel, u
from ..core.network import Labels
from ..core.progress import stage
from ..core.saved import Arrays
from ..core.sharing import resumed
from .params import ReadoutParams
from .products import (
    CLASSES,
    LANES,
    SPARSE_CLASSES,
    Singles,
    Sparse,
    add_products,
    add_sparse,
    load,
    padded,
    score,
    score_sparse,
    splat,
    zeros,
)

BLOCK = 32
WORK_PER_CALL = 1 << 26  # features, between two chances to show progress or to be interrupted
DENSEST = 0.3  # share of the features that are not zero, for sparse products to pay


def train_in_epochs(
    features: NDArray[Any], labels: Labels, params: ReadoutParams, seed: int
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Weights [class, feature] and biases, from zero."""
    (count, width), classes = features.shape, int(labels.max()) + 1
    is_softmax = params.classifier == "softmax"
    inputs = zeros(count, padded(width + 1))
    inputs[:, width] = params.bias
    if is_softmax:  # as in the thesis, one shuffle serves all passes
        inputs[:, :width] = features[order := np.random.default_rng(seed).permutation(count)]
        labels = labels[order]
    else:
        inputs[:, :width] = features
    # The weights are a sum of the recordings. With few, its factors are cheaper to learn.
    is_dual = is_softmax and count < 1.5 * width
    rows = zeros(count, padded(count)) if is_dual else inputs
    if is_dual:
        rows[:, :count] = inputs @ inputs.T
    sparse, shape = None, (-(-classes // CLASSES) * CLASSES, rows.shape[1])
    if is_softmax and not is_dual and classes <= SPARSE_CLASSES and (sparse := _sparse(inputs)):
        shape = (rows.shape[1], SPARSE_CLASSES)

    def passes(weights: Singles, epochs: range) -> None:
        if is_softmax:
            rule = (len(epochs), min(params.batch_size, count), params.learning_rate, is_dual)
            _descend(rows, sparse, labels, weights, zeros(*shape), *rule)
        else:
            orders = [np.random.default_rng([seed, each]).permutation(count) for each in epochs]
            _correct(rows, labels, np.concatenate(orders), weights, zeros(len(weights), 2))

    def advance(state: Arrays | None, epochs: range) -> Arrays:
        weights = zeros(*shape)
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
    elif sparse:
        weights = weights.T
    return weights[:classes, :width], weights[:classes, width]


def _sparse(inputs: Singles) -> Sparse | None:
    if (present := inputs != 0).mean() > DENSEST:
        return None
    places = np.arange(inputs.shape[1], dtype=np.int32) * SPARSE_CLASSES
    starts = np.cumulative_sum(np.count_nonzero(present, axis=1), include_initial=True)
    return starts, np.broadcast_to(places, inputs.shape)[present], inputs[present]


@kernel
def _correct(
    inputs: Singles, labels: Labels, order: Labels, weights: Singles, scores: Singles
) -> None:
    """One against the rest. Two rows are scored at once, and the second again after a mistake."""
    classes, last, at = labels.max() + 1, len(order) - 1, 0
    while at <= last:
        for line in range(0, inputs.shape[1], 16):
            vec.prefetch(inputs, order[min(at + 2, last)] * inputs.shape[1] + line)
            vec.prefetch(inputs, order[min(at + 3, last)] * inputs.shape[1] + line)
        for first in range(0, len(weights), CLASSES):
            score(inputs, order[at], order[min(at + 1, last)], weights, first, scores, 0)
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
    sparse: Sparse | None,
    labels: Labels,
    weights: Singles,
    steps: Singles,
    epochs: int,
    batch_size: int,
    learning_rate: float,
    is_dual: bool,
) -> None:
    """The thesis's equation 4.1. With `is_dual`, `inputs` are the recordings' inner products."""
    classes, spare = int(labels.max()) + 1, np.zeros(SPARSE_CLASSES, np.float32)
    scores = np.zeros((classes + SPARSE_CLASSES, BLOCK), np.float32)
    all_weights, all_steps = weights.reshape(-1), steps.reshape(-1)
    for _ in range(epochs):
        for start in range(0, len(inputs), batch_size):
            stop = min(start + batch_size, len(inputs))
            for top in range(start, stop, BLOCK):
                rows = min(BLOCK, stop - top)
                if sparse is not None:
                    for i in range(rows):
                        score_sparse(sparse, top + i, weights, scores, i, spare)
                else:
                    for first in range(0, len(weights), CLASSES):
                        for i in range(0, rows, 2):
                            second = min(top + i + 1, stop - 1)
                            score(inputs, top + i, second, weights, first, scores, i)
                _to_probabilities(scores, classes)
                for i in range(rows):
                    scores[labels[top + i], i] -= 1
                if sparse is not None:
                    for i in range(rows):
                        add_sparse(sparse, top + i, scores, i, steps, spare)
                elif is_dual:
                    for label in range(classes):
                        for i in range(rows):
                            steps[u(label), u(top + i)] = scores[u(label), u(i)]
                else:
                    add_products(inputs, top, rows, scores, steps)
            rate = np.float32(learning_rate / (stop - start))
            for i in range(len(all_weights)):
                all_weights[i] -= rate * all_steps[i]
                all_steps[i] = 0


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
