"""SSLCA for scikit-learn."""

import warnings
import zlib
from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from ..core.errors import InputError
from ..core.parallel import map_chunks
from . import kernel, learning
from .params import SSLCAParams
from .pulses import Floats, Timing
from .sizing import size


class Response(NamedTuple):
    """Spike counts [sample, neuron], and each sample's energies."""

    counts: NDArray[np.int32]
    rows_j: Floats
    """Drawn from Vcc through the driven rows."""
    inhibition_j: Floats
    """Drawn from Vcc into the inhibition capacitors."""
    reset_j: Floats
    """The part of `rows_j` that is lost when the columns are reset."""


class SSLCA(TransformerMixin, BaseEstimator):
    """Learn a dictionary without labels, and code intensities in [0, 1] as spike counts.

    See docs/sslca.md for the parameters. A sample's counts depend on `random_state`, its values and
    how many equal samples came before it; never on `n_jobs` or on the other samples.

    Attributes:
        weights_: [input, neuron], in [0, 1].
        v_fire_, c_neuron_, r_inhibit_: The component values, in volts, farads and ohms.
    """

    def __init__(
        self,
        n_neurons: int = 100,
        *,
        bias: float = 0.3,
        n_spikes: int = 10,
        rf_avg: float = 0.35,
        n_epochs: int = 1,
        init: ArrayLike | None = None,
        inhibited: bool = True,
        gaps: str = "uniform",
        learning_rate: float | None = None,
        homeostasis: bool = True,
        r_min_ohm: float = 52e3,
        r_max_ohm: float = 207e3,
        vcc_v: float = 0.7,
        pulse_s: float = 0.4e-9,
        max_duty: float = 0.5,
        charge_s: float = 0.8e-9,
        spike_s: float = 0.2e-9,
        n_jobs: int | None = 1,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.n_neurons = n_neurons
        self.bias = bias
        self.n_spikes = n_spikes
        self.rf_avg = rf_avg
        self.n_epochs = n_epochs
        self.init = init
        self.inhibited = inhibited
        self.gaps = gaps
        self.learning_rate = learning_rate
        self.homeostasis = homeostasis
        self.r_min_ohm = r_min_ohm
        self.r_max_ohm = r_max_ohm
        self.vcc_v = vcc_v
        self.pulse_s = pulse_s
        self.max_duty = max_duty
        self.charge_s = charge_s
        self.spike_s = spike_s
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Start afresh, and present the intensities [sample, input] `n_epochs` times, shuffled."""
        intensities = self._intensities(X, reset=True)
        self._start()
        for _ in range(self.params_.n_epochs):
            self._train(intensities, self._rng.permutation(len(intensities)))
        return self

    def partial_fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Go on learning: present each sample once, in order."""
        intensities = self._intensities(X, reset=not hasattr(self, "params_"))
        if not hasattr(self, "params_"):
            self._start()
        self._train(intensities, np.arange(len(intensities)))
        return self

    def transform(self, X: ArrayLike) -> NDArray[np.int32]:
        """Spike counts, [sample, neuron]."""
        return self.simulate(X).counts

    def simulate(self, X: ArrayLike) -> Response:
        """Spike counts, with the energy of each presentation."""
        check_is_fitted(self)
        intensities = self._intensities(X, reset=False)
        circuit, timing, seeds = self.circuit_, Timing.of(self.params_), self._seeds(intensities)
        tables = kernel.crossbar(circuit, self._dictionary.weights)
        counts = np.zeros((len(intensities), self.params_.n_neurons), np.int32)
        energies = np.zeros((len(intensities), len(kernel.ENERGIES)))

        def present(chunk: range) -> None:
            part = slice(chunk.start, chunk.stop)
            inputs = self._biased(intensities[part])
            kernel.present_all(
                circuit, tables, timing, inputs, seeds[part], counts[part], energies[part]
            )

        map_chunks(present, len(counts), size=32, n_jobs=self.n_jobs, description="SSLCA")
        if not counts.any():
            mean = self._biased(intensities.mean())
            warnings.warn(
                f"No column fired. The mean input is {mean:.2f}, and the circuit is sized for "
                f"rf_avg = {self.params_.rf_avg}: raise bias or lower rf_avg.",
                stacklevel=2,
            )
        return Response(counts, *energies.T)

    def inverse_transform(self, X: ArrayLike) -> Floats:
        """The intensities that spike counts stand for, [sample, input]; not clipped to [0, 1]."""
        check_is_fitted(self)
        inputs = check_array(X) / self.params_.n_spikes @ self._dictionary.weights
        return (inputs - self.params_.bias) / (1 - self.params_.bias)

    @property
    def weights_(self) -> Floats:
        return self._dictionary.weights.T

    def _intensities(self, X: ArrayLike, *, reset: bool) -> Floats:
        return _unit_range(
            validate_data(self, X, reset=reset, dtype=np.float64, order="C"), "Intensities"
        )

    def _biased(self, intensities: Any) -> Any:
        return self.params_.bias + (1 - self.params_.bias) * intensities

    def _start(self) -> None:
        params = SSLCAParams.of(self)
        self._seed = int(check_random_state(self.random_state).randint(1 << 31))
        self._rng, shape = (
            np.random.default_rng(self._seed),
            (self.n_features_in_, params.n_neurons),
        )
        weights = self._rng.random(shape) if self.init is None else check_array(self.init)
        if weights.shape != shape:
            raise InputError(f"init must be inputs by neurons, {shape}, not {weights.shape}")
        columns = np.array(_unit_range(weights, "init").T, np.float64, order="C")
        self._dictionary = learning.Dictionary.starting_from(columns)
        self.params_, self.circuit_ = params, size(params, self.n_features_in_)
        self.v_fire_, self.c_neuron_ = self.circuit_.v_fire, self.circuit_.c_neuron
        self.r_inhibit_ = self.circuit_.r_inhibit

    def _train(self, intensities: Floats, order: NDArray[np.int64]) -> None:
        params, circuit = self.params_, self.circuit_
        rule = learning.Rule(params.n_spikes, params.learning_rate or 0.0, params.homeostasis)
        tables = kernel.crossbar(circuit, self._dictionary.weights)
        seeds = self._rng.integers(0, 1 << 64, len(order), np.uint64)

        def train(chunk: range) -> None:
            part = slice(chunk.start, chunk.stop)
            inputs = self._biased(intensities[order[part]])
            learning.train(
                self._dictionary, rule, circuit, tables, Timing.of(params), inputs, seeds[part]
            )

        map_chunks(train, len(order), size=256, n_jobs=1, description="Learning")

    def _seeds(self, samples: Iterable[Floats]) -> NDArray[np.uint64]:
        seen, seeds = Counter[int](), []
        for sample in samples:
            digest = zlib.crc32(sample.data)
            seeds.append(digest << 32 | zlib.crc32(b"%d %d" % (self._seed, seen[digest])))
            seen[digest] += 1
        return np.array(seeds, np.uint64)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []
        return tags


def _unit_range(values: Floats, name: str) -> Floats:
    if not 0 <= values.min() <= values.max() <= 1:
        raise InputError(f"{name} must lie in [0, 1], not [{values.min():g}, {values.max():g}]")
    return values
