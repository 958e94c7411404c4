"""The golden model: the circuit solved exactly from one switching event to the next."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .pulses import Floats, Pulses
from .sizing import Circuit


class Presentation(NamedTuple):
    times_s: Floats
    winners: NDArray[np.int64]
    supplied_j: dict[str, float]
    """From Vcc, through the `rows` and into the `inhibition` capacitors."""
    dissipated_j: dict[str, float]
    """In the `crossbar`, by the columns' `reset`, and in charging and draining `inhibition`."""
    stored_j: float
    """What the capacitors gained."""


def present(
    circuit: Circuit, weights: Floats, pulses: Pulses, v_fire: Floats | None = None
) -> Presentation:
    """One presentation to `weights`, [row, column]. `v_fire` sets each column's threshold."""
    c, vcc = circuit, circuit.vcc
    g = np.maximum(weights, c.lowest_weight) / c.r_min
    total = g.sum(axis=0)
    tau = c.c_neuron / total
    threshold = np.full(len(total), c.v_fire) if v_fire is None else v_fire
    starts, ends = pulses.starts_s, pulses.starts_s + c.pulse_s
    edges = np.concatenate([starts, ends, [c.duration_s]])
    has_inhibition = np.isfinite(c.c_inhibit)

    t, v, v_inhibit = 0.0, np.zeros(len(total)), np.full(len(g), vcc / 2)
    times, winners = [], []
    supplied = dict.fromkeys(["rows", "inhibition"], 0.0)
    dissipated = dict.fromkeys(["crossbar", "reset", "inhibition"], 0.0)
    while t < c.duration_s:
        pulsing = np.isin(np.arange(len(g)), pulses.rows[(starts <= t) & (t < ends)])
        held = pulsing & (v_inhibit > vcc / 2)
        driven = g[pulsing & ~held].sum(axis=0)
        target = vcc * driven / total

        # The next event is an input edge, a row's release from inhibition, or a threshold crossing.
        release, crossing = np.full(len(g), np.inf), np.full(len(v), np.inf)
        release[held] = t + c.r_inhibit * c.c_inhibit * np.log(2 * v_inhibit[held] / vcc)
        rising = target > threshold
        crossing[rising] = t + tau[rising] * np.log(
            (target - v)[rising] / (target - threshold)[rising]
        )
        until = min(edges[edges > t].min(), release.min(), crossing.min())
        dt, t = until - t, until

        gap = v - target
        v_integral = target * dt - gap * tau * np.expm1(-dt / tau)
        v_squared_integral = (
            2 * target * v_integral - target**2 * dt - gap**2 * tau / 2 * np.expm1(-2 * dt / tau)
        )
        supplied["rows"] += vcc * driven @ (vcc * dt - v_integral)
        dissipated["crossbar"] += (
            driven @ (vcc**2 * dt - 2 * vcc * v_integral) + total @ v_squared_integral
        )
        v = target + gap * np.exp(-dt / tau)
        if has_inhibition:
            drained = v_inhibit * np.exp(-dt * pulsing / (c.r_inhibit * c.c_inhibit))
            dissipated["inhibition"] += c.c_inhibit / 2 * (v_inhibit**2 - drained**2).sum()
            v_inhibit = np.where(release <= t, vcc / 2, drained)

        if crossing.min() <= t:
            times.append(t)
            winners.append(crossing.argmin())
            dissipated["reset"] += c.c_neuron / 2 * v @ v
            v = np.zeros_like(v)
            if has_inhibition:
                width = min(c.spike_s, c.duration_s - t)
                before = vcc - v_inhibit
                after = before * np.exp(-width * g[:, winners[-1]] / c.c_inhibit)
                supplied["inhibition"] += vcc * c.c_inhibit * (before - after).sum()
                dissipated["inhibition"] += c.c_inhibit / 2 * (before**2 - after**2).sum()
                v_inhibit = vcc - after
            t += c.spike_s

    stored = float(c.c_neuron / 2 * v @ v)
    if has_inhibition:
        stored += c.c_inhibit / 2 * (v_inhibit**2 - (vcc / 2) ** 2).sum()
    return Presentation(np.array(times), np.array(winners, np.int64), supplied, dissipated, stored)
