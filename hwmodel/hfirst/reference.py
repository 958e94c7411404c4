"""The golden model: HFirst in plain NumPy, to be checked by eye against docs/hfirst.md."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.fixed import signed_limits
from ..events.recording import Events
from .params import SPIKE, HFirstParams, Neuron, TemplateParams

Ints = NDArray[np.int64]
LONG_AGO = -(1 << 40)


class Spikes(NamedTuple):
    """Spikes with fields tick, x, y, orientation, polarity and event (the index of their cause).

    They are ordered by event, then orientation, then y, then x.
    """

    s1: NDArray[np.void]
    c1: NDArray[np.void]


class ClassSpikes(NamedTuple):
    """Rows of (tick, class)."""

    s2: Ints
    c2: Ints


def integrate(potential: Ints, elapsed: Ints | int, weight: Ints, neuron: Neuron) -> Ints:
    """Leak toward zero for `elapsed` ticks, add `weight`, and saturate."""
    amount = neuron.effective_leak * np.minimum(elapsed, neuron.horizon)
    leaked = potential - np.clip(potential, -amount, amount)
    return np.clip(leaked + weight, *signed_limits(neuron.potential_bits))


def s1(events: Events, params: HFirstParams) -> NDArray[np.void]:
    width, height = params.sensor_size
    reach = params.kernel_size // 2
    kernels = params.kernels.transpose(1, 2, 0)
    potential = np.zeros((2, height, width, params.orientations), np.int64)
    updated = np.zeros((2, height, width), np.int64)
    fired = np.full((2, height, width), -params.refractory)
    spikes = []
    for event, (t, x, y, p) in enumerate(events[["t", "x", "y", "p"]].tolist()):
        if p not in params.polarities:
            continue
        tick = (t + params.tick_us // 2) // params.tick_us
        top, left = max(y - reach, 0), max(x - reach, 0)
        awake = tick - fired[p, top : y + reach + 1, left : x + reach + 1] > params.refractory
        rows, columns = np.argwhere(awake).T + np.array([[top], [left]])
        pixels = (p, rows, columns)
        weights = kernels[reach + y - rows, reach + x - columns]
        elapsed = tick - updated[pixels][:, None]
        potential[pixels] = integrate(potential[pixels], elapsed, weights, params)
        updated[pixels] = tick
        for orientation, i in np.argwhere(params.threshold < potential[pixels].T):
            spikes.append((tick, columns[i], rows[i], orientation, p, event))
            potential[p, rows[i], columns[i]] = 0
            fired[p, rows[i], columns[i]] = tick
    return np.array(spikes, SPIKE)


def c1(s1_spikes: NDArray[np.void], params: HFirstParams) -> NDArray[np.void]:
    _, rows, columns, _ = params.feature_shape
    fired = np.full((2, rows, columns), LONG_AGO)
    spikes = []
    for tick, x, y, orientation, p, event in s1_spikes.tolist():
        row, column = y // params.pool, x // params.pool
        if row < rows and column < columns and tick - fired[p, row, column] > params.refractory:
            fired[p, row, column] = tick
            spikes.append((tick, column, row, orientation, p, event))
    return np.sort(np.array(spikes, SPIKE), order=["event", "orientation", "y", "x"])


def spikes(events: Events, params: HFirstParams) -> Spikes:
    """S1 and C1 for events that are in time order and on the sensor."""
    simple = s1(events, params)
    return Spikes(simple, c1(simple, params))


def class_spikes(ticks: Ints, features: Ints, weights: Ints, params: TemplateParams) -> ClassSpikes:
    """S2 and C2 for C1 spikes given as ticks and flat features; `weights` is [class, feature]."""
    potential = np.zeros(len(weights), np.int64)
    updated, fired, pooled = 0, -params.refractory, LONG_AGO
    s2, c2 = [], []
    for tick, feature in zip(ticks.tolist(), features.tolist(), strict=True):
        if tick - fired <= params.refractory:
            continue
        potential = integrate(potential, tick - updated, weights[:, feature], params)
        updated = tick
        if potential.max() > params.threshold:
            s2.append((tick, np.argmax(potential > params.threshold)))
            potential[:], fired = 0, tick
            if tick - pooled > params.c2_refractory:
                c2.append(s2[-1])
                pooled = tick
    return ClassSpikes(*(np.array(rows, np.int64).reshape(-1, 2) for rows in (s2, c2)))
