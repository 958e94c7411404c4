"""Min-max scaling along either axis, as in the thesis's section 4.6."""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Scaling = Literal["none", "pattern", "feature"]


def offset_and_span(values: NDArray[Any], axis: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """The smallest value and the range along `axis`. A range of zero counts as one."""
    lowest = values.min(axis=axis, keepdims=True)
    span = values.max(axis=axis, keepdims=True) - lowest
    return lowest, np.where(span > 0, span, 1)


def scale_patterns(values: NDArray[Any]) -> NDArray[np.float64]:
    """Map each row onto [0, 1]."""
    lowest, span = offset_and_span(values, axis=1)
    scaled = np.subtract(values, lowest, dtype=np.float64)
    scaled /= span
    return scaled
