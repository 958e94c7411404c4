"""The products of features with weights, and with errors.

Dense ones work on five classes by two vectors, which fills AVX2's registers. Sparse ones keep a
feature's weights for all classes in one vector.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core import vector as vec
from ..core.jit import inner_kernel, u

LANES, CLASSES, SPARSE_CLASSES = 16 if vec.HAS_AVX512 else 8, 5, 16
load, splat, _ = vec.makers(LANES)
load_classes, splat_classes, _ = vec.makers(SPARSE_CLASSES)

Singles = NDArray[np.float32]
Sparse = tuple[NDArray[np.int64], NDArray[np.int32], Singles]
"""Where each row starts, and the places of its values' weights, and those values."""


def padded(columns: int) -> int:
    """Rounded up to whole pairs of vectors, as the rows of a dense product must be."""
    return columns + -columns % (2 * LANES)


def zeros(rows: int, columns: int) -> Singles:
    return vec.aligned(rows * columns, np.empty(0, np.float32), 0).reshape(rows, columns)


@inner_kernel
def score(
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
def add_products(inputs: Singles, top: int, rows: int, errors: Singles, steps: Singles) -> None:
    """Add `errors` [class, row] times these rows of `inputs`, and fetch the next rows meanwhile."""
    width = inputs.shape[1]
    for i in range(0, width, 2 * LANES):
        for first in range(0, len(steps), CLASSES):
            a0 = a1 = a2 = a3 = a4 = b0 = b1 = b2 = b3 = b4 = splat(inputs, 0)
            for row in range(rows):
                at = (top + row) * width + i
                for line in range(0, 2 * LANES, 16):
                    vec.prefetch(inputs, (top + rows) * width + i * rows + row * 2 * LANES + line)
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


@inner_kernel
def score_sparse(
    inputs: Sparse, row: int, weights: Singles, scores: Singles, column: int, spare: Singles
) -> None:
    starts, places, values = inputs
    even = odd = splat_classes(weights, 0)
    for i in range(starts[row], starts[row + 1] - 1, 2):
        even = even + load_classes(weights, places[u(i)]) * splat_classes(weights, values[u(i)])
        odd = odd + load_classes(weights, places[u(i + 1)]) * splat_classes(
            weights, values[u(i + 1)]
        )
    if (starts[row + 1] - starts[row]) % 2:
        i = starts[row + 1] - 1
        even = even + load_classes(weights, places[i]) * splat_classes(weights, values[i])
    vec.store(spare, 0, even + odd)
    for label in range(SPARSE_CLASSES):
        scores[u(label), u(column)] = spare[u(label)]


@inner_kernel
def add_sparse(
    inputs: Sparse, row: int, errors: Singles, column: int, steps: Singles, spare: Singles
) -> None:
    starts, places, values = inputs
    for label in range(SPARSE_CLASSES):
        spare[u(label)] = errors[u(label), u(column)]
    error = load_classes(spare, 0)
    for i in range(starts[row], starts[row + 1]):
        at = places[u(i)]
        vec.store(steps, at, load_classes(steps, at) + error * splat_classes(steps, values[u(i)]))
