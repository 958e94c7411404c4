"""The parameters that the reference, the kernel and the gateware share."""

from functools import lru_cache
from math import prod
from typing import Annotated, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from ..core.fixed import round_half_away, signed_bits, signed_limits
from ..core.settings import Settings
from ..events.recording import Events, Side

MAX_REFRACTORY = 16_000
MAX_NEURONS = 1 << 27

Refractory = Annotated[int, Field(ge=0, le=MAX_REFRACTORY)]

# An S1 or C1 spike, with the index of the input event that caused it.
SPIKE = np.dtype(
    [(name, np.int64) for name in ("tick", "x", "y", "orientation", "polarity", "event")]
)


class Neuron(Settings):
    """An integrate-and-fire neuron with a linear leak."""

    threshold: int = Field(default=150, ge=0)
    """A neuron spikes when its potential is above this."""
    leak: int = Field(default=25, ge=0)
    """How far a potential moves toward zero in each tick."""
    refractory: Refractory = 5
    """Ticks after a spike during which input is ignored."""
    potential_bits: int = Field(default=16, ge=2, le=32)
    """Width of a signed potential, which saturates."""

    @model_validator(mode="after")
    def _can_spike(self) -> Self:
        highest = signed_limits(self.potential_bits)[1]
        if self.threshold >= highest:
            raise ValueError(
                f"threshold {self.threshold} can never be passed with potential_bits = "
                f"{self.potential_bits}, where potentials stop at {highest}"
            )
        return self

    @property
    def effective_leak(self) -> int:
        """The leak, capped where one tick already empties any potential."""
        return min(self.leak, 1 << self.potential_bits - 1)

    @property
    def horizon(self) -> int:
        """Ticks after which further waiting changes no potential."""
        return -(signed_limits(self.potential_bits)[0] // self.leak) if self.leak else 0


class HFirstParams(Neuron):
    """S1 and C1. Potentials are in mV and times in ticks."""

    sensor_size: tuple[Side, Side] = (34, 34)
    """Width and height in pixels."""
    polarity: Literal["on", "off", "both"] = "on"
    """The events to use; with both, each polarity has its own S1 and C1."""
    tick_us: int = Field(default=1000, ge=1, le=1 << 30)
    """Length of a tick."""
    orientations: int = Field(default=12, ge=1, le=60)
    """Number of Gabor kernels, evenly spread over 180 degrees."""
    kernel_size: int = Field(default=7, ge=3, le=31)
    """Side of a kernel in pixels; odd."""
    sigma: float = Field(default=2.8, ge=0.1, le=1000)
    """Width of the Gabor envelope in pixels."""
    wavelength: float = Field(default=5.0, ge=2, le=1000)
    """Period of the Gabor stripes in pixels."""
    gamma: float = Field(default=0.3, ge=0, le=100)
    """Aspect ratio of the Gabor envelope."""
    pool: Side = 4
    """Side of a C1 cell in pixels."""
    partial_cells: bool = True
    """Keep the C1 cells that hang over the right and bottom edges."""
    time_bins: int = Field(default=1, ge=1, le=64)
    """Spans of time in which C1's spikes are counted apart. The last one never ends."""
    bin_ticks: int = Field(default=100, ge=1, le=1 << 24)
    """Length of a time bin."""

    @model_validator(mode="after")
    def _can_be_built(self) -> Self:
        if self.kernel_size % 2 == 0:
            raise ValueError(f"kernel_size must be odd, not {self.kernel_size}")
        if self.n_features == 0:
            raise ValueError(f"pool = {self.pool} leaves no whole cell on {self.sensor_size}")
        neurons = self.planes * self.sensor_size[0] * self.sensor_size[1] * self.orientations
        if neurons > MAX_NEURONS:
            raise ValueError(f"S1 would have {neurons:,} neurons; the limit is {MAX_NEURONS:,}")
        if (needed := signed_bits(self.kernels)) > self.potential_bits:
            raise ValueError(
                f"the kernels need potential_bits of at least {needed}, not {self.potential_bits}"
            )
        return self

    @property
    def polarities(self) -> tuple[int, ...]:
        """The value of `p` that feeds each plane of neurons."""
        return {"on": (1,), "off": (0,), "both": (0, 1)}[self.polarity]

    @property
    def planes(self) -> int:
        return len(self.polarities)

    @property
    def feature_shape(self) -> tuple[int, int, int, int]:
        """C1 as [plane, y, x, orientation]."""
        spare = self.pool - 1 if self.partial_cells else 0
        columns, rows = ((side + spare) // self.pool for side in self.sensor_size)
        return self.planes, rows, columns, self.orientations

    @property
    def n_neurons(self) -> int:
        """In C1."""
        return prod(self.feature_shape)

    @property
    def n_features(self) -> int:
        return self.time_bins * self.n_neurons

    @property
    def kernels(self) -> NDArray[np.int64]:
        """Weights, [orientation, y, x], indexed by the event's offset from the pixel."""
        return _gabor(self.orientations, self.kernel_size, self.sigma, self.wavelength, self.gamma)

    def ticks(self, events: Events) -> NDArray[np.int64]:
        return (events["t"] + self.tick_us // 2) // self.tick_us

    def feature_index(self, c1: NDArray[np.void]) -> NDArray[np.int64]:
        """The flat feature that each C1 spike counts toward."""
        plane = c1["polarity"] - self.polarities[0]
        time_bin = np.minimum(c1["tick"] // self.bin_ticks, self.time_bins - 1)
        place = (time_bin, plane, c1["y"], c1["x"], c1["orientation"])
        return np.ravel_multi_index(place, (self.time_bins, *self.feature_shape))


class LearnedParams(HFirstParams):
    learned: tuple[Annotated[int, Field(ge=-100, le=100)], ...]
    """The kernels, flattened."""

    @property
    def kernels(self) -> NDArray[np.int64]:
        return np.reshape(self.learned, (self.orientations, self.kernel_size, self.kernel_size))


class TemplateParams(Neuron):
    """S2 and C2, HFirst's own classifier. Potentials are in tenths of a mV."""

    threshold: int = Field(default=1500, ge=0)
    """A neuron spikes when its potential is above this."""
    leak: int = Field(default=10, ge=0)
    """How far a potential moves toward zero in each tick."""
    potential_bits: int = Field(default=16, ge=11, le=32)
    """Width of a signed potential, which saturates."""
    c2_refractory: Refractory = 5
    """Ticks after a C2 spike during which S2 spikes are not counted."""


@lru_cache(maxsize=64)
def _gabor(
    count: int, size: int, sigma: float, wavelength: float, gamma: float
) -> NDArray[np.int64]:
    y, x = np.mgrid[:size, :size] - size // 2
    theta = np.pi * np.arange(count)[:, None, None] / count
    u = x * np.cos(theta) + y * np.sin(theta)
    v = -x * np.sin(theta) + y * np.cos(theta)
    g = np.exp(-(u**2 + gamma**2 * v**2) / (2 * sigma**2)) * np.cos(2 * np.pi * u / wavelength)
    kernels = normalised(g)
    kernels.flags.writeable = False
    return kernels


def normalised(kernels: NDArray[np.float64]) -> NDArray[np.int64]:
    """Each with a mean of 0 and a norm of 100, rounded."""
    centred = kernels - kernels.mean(axis=(1, 2), keepdims=True)
    return round_half_away(100 * centred / np.sqrt((centred**2).sum(axis=(1, 2), keepdims=True)))
