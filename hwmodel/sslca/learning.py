"""Learning the dictionary by Oja's rule, one presentation at a time."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.jit import kernel
from .columns import Crossbar
from .kernel import present, program
from .pulses import Floats, Timing, draw
from .sizing import Circuit

RHO, EPSILON = 0.94, 1e-6  # AdaDelta's
SMALLEST_STEP = 0.001


class Dictionary(NamedTuple):
    """What training changes. The arrays are [column, row], but for `silence`."""

    weights: Floats
    gradient_squared: Floats
    step_squared: Floats
    silence: NDArray[np.int64]
    """Presentations since each column last fired."""

    @classmethod
    def starting_from(cls, weights: Floats) -> "Dictionary":
        return cls(
            weights,
            np.zeros_like(weights),
            np.zeros_like(weights),
            np.zeros(len(weights), np.int64),
        )


class Rule(NamedTuple):
    n_spikes: int
    rate: float
    """Zero for AdaDelta."""
    homeostasis: bool


@kernel
def train(
    dictionary: Dictionary,
    rule: Rule,
    circuit: Circuit,
    tables: Crossbar,
    timing: Timing,
    inputs: Floats,
    seeds: NDArray[np.uint64],
) -> None:
    """Present each row of `inputs`, and update `dictionary` and `tables` after it."""
    columns, silence = len(dictionary.weights), dictionary.silence
    for i in range(len(inputs)):
        v_fire = circuit.v_fire * np.exp2(
            -np.maximum(silence - 1, 0) / (5 * columns) * rule.homeostasis
        )
        activity = np.zeros(columns)
        for winner in present(circuit, tables, draw(inputs[i], timing, seeds[i]), v_fire)[1]:
            activity[winner] += 1 / rule.n_spikes
        for column in range(columns):
            silence[column] = 0 if activity[column] else silence[column] + 1
        update(dictionary, rule.rate, inputs[i], activity)
        program(tables, circuit, dictionary.weights, np.flatnonzero(activity))


@kernel
def update(dictionary: Dictionary, rate: float, inputs: Floats, activity: Floats) -> None:
    """Move the weights of the active columns along the error of their reconstruction."""
    active, error = np.flatnonzero(activity), inputs.copy()
    for column in active:
        error -= activity[column] * dictionary.weights[column]
    for column in active:
        share, weights = activity[column], dictionary.weights[column]
        gradients, steps = dictionary.gradient_squared[column], dictionary.step_squared[column]
        for row in range(len(inputs)):
            step = rate * share * error[row]
            if not rate:
                gradient = -2 * share * error[row]
                counts = gradient**2 >= gradients[row] / 10
                gradients[row] += counts * (1 - RHO) * (gradient**2 - gradients[row])
                step = -gradient * np.sqrt((steps[row] + EPSILON) / (gradients[row] + EPSILON))
                steps[row] += counts * (1 - RHO) * (step**2 - steps[row])
                step *= counts & (abs(step) > SMALLEST_STEP)
            weights[row] = min(max(weights[row] + step, 0.0), 1.0)
