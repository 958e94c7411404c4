"""A dictionary in the course of learning, off the device or on it."""

import json
from collections.abc import Callable
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ..core.errors import InputError
from ..core.progress import stage
from ..core.saved import Arrays
from ..core.sharing import resumed
from . import cells, kernel, learning
from .coder import Coder, Samples
from .coupling import Wires
from .params import SSLCAParams
from .patches import Grid
from .pulses import Floats, Timing
from .response import Writer, energy_from_reset_j
from .sizing import size

CHUNK = 256  # presentations for which learning in place keeps one solution of the wires


class Trainer:
    def __init__(
        self, params: SSLCAParams, n_inputs: int, seed: int, init: Floats | None = None
    ) -> None:
        """`init` is [row, column]."""
        self.params, self.seed, self.grid = params, seed, Grid.of(params, n_inputs)
        self.circuit, self.rng = size(params, self.grid.rows), np.random.default_rng(seed)
        device, shape = params.device, (self.grid.rows, params.n_neurons)
        if init is not None and init.shape != shape:
            raise InputError(f"init must be inputs by neurons, {shape}, not {init.shape}")
        weights = np.array((self.rng.random(shape) if init is None else init).T, float, order="C")
        self.v_fire = cells.thresholds(device, self.circuit.v_fire, params.n_neurons, seed)
        self.in_place, self.written_j = None, 0.0
        if params.in_place:
            writer, weights = Writer.of(device), cells.programmed(device, weights, seed)
            works = cells.stuck_weights(device, weights.shape, seed) == 0
            self.in_place = learning.InPlace(writer, works, device.read_variation)
            self.written_j = energy_from_reset_j(writer, weights)
        self.dictionary = learning.Dictionary.starting_from(weights)

    def fit(self, samples: Samples) -> None:
        """From the start. An epoch does not depend on how many follow it."""

        def advance(state: Arrays | None, epochs: range) -> Arrays:
            self._restore(state)
            with stage("Learning", len(epochs) * len(samples)) as progress:
                for _ in epochs:
                    self.train(samples, self.rng.permutation(len(samples)), progress)
            rng = json.dumps(self.rng.bit_generator.state)
            return self.dictionary._asdict() | {"j": np.array(self.written_j), "rng": np.array(rng)}

        causes = self.params.model_dump(mode="json", exclude={"n_epochs"}), self.seed
        self._restore(resumed(advance, self.params.n_epochs, *causes))

    def _restore(self, state: Arrays | None) -> None:
        if state:
            self.dictionary = learning.Dictionary(*map(state.__getitem__, self.dictionary._fields))
            self.written_j = float(state["j"])
            self.rng.bit_generator.state = json.loads(state["rng"].item())

    def train(
        self, samples: Samples, order: NDArray[np.int64], progress: Callable[[int], object] = int
    ) -> None:
        """Present these samples in turn, or one patch of each."""
        params, device, circuit = self.params, self.params.device, self.circuit
        rule = learning.Rule(
            params.n_spikes,
            params.learning_rate or 0.0,
            params.homeostasis,
            device.lowest_weight,
            device.r_min_ohm,
        )
        v_fire = self.v_fire if self.in_place else np.full_like(self.v_fire, circuit.v_fire)
        self.__dict__.pop("coder", None)
        for chunk in np.split(order, range(CHUNK, len(order), CHUNK)):
            seeds = self.rng.integers(0, 1 << 64, len(chunk), np.uint64)
            chosen = self.grid.pick(samples, chunk, seeds)
            conductances = self._held() / device.r_min_ohm
            wires = Wires.of(circuit, conductances) if self.in_place else None
            tables = kernel.crossbar(circuit, wires, conductances)
            self.written_j += learning.train(
                *(self.dictionary, rule, circuit, tables, wires, self.in_place, v_fire),
                *(Timing.of(params), params.biased(chosen), seeds, self.rng),
            )
            progress(len(chunk))

    @cached_property
    def coder(self) -> Coder:
        """The crossbar as it would be used now."""
        device, weights = self.params.device, self.dictionary.weights.copy()
        held, written_j = weights, self.written_j
        if not self.in_place:
            held = cells.programmed(device, weights, self.seed)
            written_j = energy_from_reset_j(Writer.of(device), held)
        conductances = cells.aged(device, held, self.seed)
        return Coder(
            self.params, self.grid, self.seed, weights, conductances, self.v_fire, float(written_j)
        )

    def _held(self) -> Floats:
        weights = self.dictionary.weights
        return weights if self.in_place else np.maximum(weights, self.params.device.lowest_weight)
