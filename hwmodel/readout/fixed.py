"""The integer classifier that the hardware runs, and how a trained one becomes it."""

from dataclasses import dataclass
from math import ceil, comb
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.errors import InputError
from ..core.fixed import round_half_away, signed_bits, signed_limits
from ..core.saved import Arrays
from .intake import EVERY_COUNT, ROOT_SCALE, Intake
from .linear import Linear, class_scores
from .params import ReadoutParams
from .scaling import offset_and_span

BIAS_EXTRA_BITS = 12  # how much wider than a weight a bias may be
MAX_SCORE_BITS = 63


@dataclass(frozen=True)
class FixedLinear:
    """The golden model of the classifier: integer weights [output, feature] on saturated counts.

    Pattern scaling needs no divider. Multiplying every score by the range of the counts changes
    no decision, and leaves `weights @ (counts - smallest) + biases * range`.
    """

    weights: NDArray[np.int64]
    biases: NDArray[np.int64]
    n_classes: int
    pattern: bool
    voting: bool
    count_bits: int
    weight_bits: int = 8
    intake: Intake = EVERY_COUNT

    def __post_init__(self) -> None:
        outputs = comb(self.n_classes, 2) if self.voting else self.n_classes
        if self.weights.ndim != 2 or {self.weights.shape[:1], self.biases.shape} != {(outputs,)}:
            raise InputError(
                f"{self.n_classes} classes need {outputs} rows of weights and as many biases, not "
                f"{self.weights.shape} and {self.biases.shape}"
            )
        if not 1 <= self.count_bits <= 32:
            raise InputError(f"count_bits must lie in 1..32, not {self.count_bits}")
        if (
            signed_bits(self.weights) > self.weight_bits
            or signed_bits(self.biases) > self.bias_bits
        ):
            raise InputError(f"the weights or biases are too wide for {self.weight_bits} bits")
        kept, margin = self.intake.kept, self.intake.margin
        if kept is not None and (kept.ndim, kept.sum()) != (1, self.weights.shape[1]):
            raise InputError(f"{kept.sum()} counts are kept, for {self.weights.shape[1]} inputs")
        if margin is not None and (self.pattern or self.voting or not 0 <= margin < 1 << 62):
            raise InputError(f"this classifier cannot stop at a margin of {margin}")
        gain = int((np.abs(self.weights).sum(axis=1) + np.abs(self.biases)).max())
        if (needed := signed_bits(gain) + self.count_bits) > MAX_SCORE_BITS:
            raise InputError(f"scores would need {needed} bits; the limit is {MAX_SCORE_BITS}")

    @classmethod
    def restore(
        cls, arrays: Arrays, params: ReadoutParams, n_classes: int, bins: int = 1
    ) -> FixedLinear:
        weights, biases = (
            arrays[name].astype(np.int64, casting="safe") for name in ("weights", "biases")
        )
        form = (n_classes, params.scaling == "pattern", params.votes(n_classes))
        kept = arrays["kept"].astype(bool, casting="safe") if "kept" in arrays else None
        margin = int(arrays["margin"]) if "margin" in arrays else None
        intake = Intake(params.square_root, kept, bins, margin)
        return cls(weights, biases, *form, int(arrays["count_bits"]), params.weight_bits, intake)

    def arrays(self) -> Arrays:
        parts = {"weights": self.weights, "biases": self.biases, "count_bits": self.count_bits}
        parts |= {"kept": self.intake.kept, "margin": self.intake.margin}
        return {name: np.asarray(part) for name, part in parts.items() if part is not None}

    @property
    def n_counts(self) -> int:
        """Those that are not kept included."""
        return self.intake.n_counts(self.weights.shape[1])

    @property
    def score_bits(self) -> int:
        """A width that no score can overflow, even with other weights of the same widths."""
        gain = (self.weights.shape[1] << self.weight_bits - 1) + (1 << self.bias_bits - 1)
        return min(gain.bit_length() + 1 + self.count_bits, MAX_SCORE_BITS)

    @property
    def counter_bits(self) -> int:
        """Enough to count until the count, or its root, fills `count_bits`."""
        if not self.intake.square_root:
            return self.count_bits
        return ceil((((1 << self.count_bits) - 1.5) / ROOT_SCALE) ** 2).bit_length()

    @property
    def bias_bits(self) -> int:
        return self.weight_bits + BIAS_EXTRA_BITS

    @property
    def form(self) -> str:
        """All but the weights."""
        parts: list[object] = [self.n_classes, self.pattern, self.voting]
        parts += [self.count_bits, self.weight_bits, *["roots"] * self.intake.square_root]
        parts += [
            self.arrays()[name].tolist() for name in ("kept", "margin") if name in self.arrays()
        ]
        return " ".join(map(str, parts))

    @property
    def words(self) -> NDArray[np.int64]:
        """What the hardware loads: the weights by feature, then output; and then the biases."""
        return np.concatenate([self.weights.T.ravel(), self.biases])

    def scores(self, counts: NDArray[Any]) -> NDArray[np.int64]:
        """[recording, output]."""
        held = self.intake.stopped(self._held(counts), self.weights, self.biases)
        if not self.pattern:
            return held @ self.weights.T + self.biases
        lowest, span = offset_and_span(held, axis=1)
        return (held - lowest) @ self.weights.T + self.biases * span

    def predict(self, counts: NDArray[Any]) -> NDArray[np.intp]:
        return class_scores(self.scores(counts), self.n_classes, voting=self.voting).argmax(axis=1)

    def heard(self, counts: NDArray[Any]) -> NDArray[np.intp]:
        """How many time bins of each recording pass before the classifier is sure."""
        return self.intake.heard(self._held(counts), self.weights, self.biases)

    def _held(self, counts: NDArray[Any]) -> NDArray[np.int64]:
        counts = np.asarray(counts)
        if (counts < 0).any() or (counts.dtype.kind == "f" and (counts % 1).any()):
            raise InputError("The fixed-point classifier takes spike counts: whole numbers from 0")
        inputs = self.intake.inputs(counts.astype(np.int64))
        return np.minimum(inputs, (1 << self.count_bits) - 1, dtype=np.int64)


def quantise(model: Linear, *, weight_bits: int, count_bits: int) -> FixedLinear:
    """Round a classifier to integers, after the rescalings that change none of its decisions."""
    rows = np.column_stack([model.weights, model.biases])
    if not model.voting:
        # Only differences between classes matter, so centre each feature's weights on zero.
        rows = rows - (rows.max(axis=0) + rows.min(axis=0)) / 2
    magnitude = np.abs(rows)
    magnitude[:, -1] /= 1 << BIAS_EXTRA_BITS
    # Only the sign of a pair's score matters, so each pair can use the whole range.
    largest = magnitude.max(axis=1 if model.voting else None, keepdims=True)
    highest, largest = signed_limits(weight_bits)[1], np.where(largest, largest, 1)
    fixed, intake = round_half_away(rows * highest / largest), model.intake
    if intake.margin is not None:
        intake = intake._replace(margin=round(min(intake.margin * highest / largest.item(), 2**61)))
    form = (model.n_classes, model.pattern, model.voting)
    return FixedLinear(fixed[:, :-1], fixed[:, -1], *form, count_bits, weight_bits, intake)
