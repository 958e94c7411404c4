"""Which spike counts a linear classifier weighs, and in what form."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.errors import InputError

ROOT_SCALE = 16  # a count's square root has four fractional bits


def roots(counts: NDArray[Any]) -> NDArray[Any]:
    """Those of whole numbers are rounded."""
    exact = ROOT_SCALE * np.sqrt(counts, dtype=np.float32)
    return exact if counts.dtype.kind == "f" else np.rint(exact).astype(np.int32)


class Intake(NamedTuple):
    square_root: bool = False
    kept: NDArray[np.bool_] | None = None
    """For each count, whether it has weights; by default all have."""
    bins: int = 1
    """The counts come in so many equal runs, one after another in time."""
    margin: float | None = None
    """Once a class leads by this at the end of a run, the later runs are not counted."""

    def inputs(self, counts: NDArray[Any]) -> NDArray[Any]:
        """[recording, kept count]."""
        counts = counts if self.kept is None else counts[:, self.kept]
        if self.square_root and (counts < 0).any():
            raise InputError("Negative values in data have no square root")
        return roots(counts) if self.square_root else counts

    def bin_of(self, n_inputs: int) -> NDArray[np.intp]:
        """For each input."""
        places = np.arange(n_inputs) if self.kept is None else np.flatnonzero(self.kept)
        return places * self.bins // self.n_counts(n_inputs)

    def n_counts(self, n_inputs: int) -> int:
        return n_inputs if self.kept is None else len(self.kept)

    def heard(
        self, inputs: NDArray[Any], weights: NDArray[Any], biases: NDArray[Any]
    ) -> NDArray[np.intp]:
        """How many runs count in each recording."""
        heard = np.full(len(inputs), self.bins)
        if self.margin is not None:
            scores, bin_of = biases, self.bin_of(inputs.shape[1])
            for i in range(self.bins - 1):
                scores = scores + inputs[:, bin_of == i] @ weights[:, bin_of == i].T
                second, first = np.sort(scores)[:, -2:].T
                heard = np.where(first - second >= self.margin, np.minimum(heard, i + 1), heard)
        return heard

    def stopped(
        self, inputs: NDArray[Any], weights: NDArray[Any], biases: NDArray[Any]
    ) -> NDArray[Any]:
        """With zeros after the stop."""
        if self.margin is None:
            return inputs
        heard = self.heard(inputs, weights, biases)
        return inputs * (self.bin_of(inputs.shape[1]) < heard[:, None])


EVERY_COUNT = Intake()
