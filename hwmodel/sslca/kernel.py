"""The circuit with exact switching times, tuned. Tested equal to `reference`.

`edges` foresees a window's changes of drive, and `columns` follows them slice by slice: in one leap
where no column can fire, and otherwise edge by edge. A spike discards the rest of the window.
"""

import numpy as np
from numpy.typing import NDArray

from ..core import vector as vec
from ..core.jit import inner_kernel, kernel, signed, u
from . import columns, edges
from .columns import LONGEST_SLICE, Columns, Crossbar
from .edges import Edges, Inhibition, Ints
from .pulses import Floats, Pulses, Timing, draw
from .sizing import Circuit

ENERGIES = ("rows_j", "inhibition_j", "reset_j")
WORTH_A_LEAP = 4  # edges in a slice


def crossbar(circuit: Circuit, weights: Floats) -> Crossbar:
    """From weights [column, row]."""
    (n_columns, n_rows), single = weights.shape, np.empty(0, np.float32)
    padded = -(-n_columns // vec.LANES) * vec.LANES
    tables = Crossbar(
        pull=vec.aligned(n_rows * padded, single, 0).reshape(n_rows, padded),
        strongest_pull=vec.aligned(padded, single, 0),
        rate=vec.aligned(padded, single, 1),
        recharge=np.empty(weights.shape, np.float32),
    )
    program(tables, circuit, weights, np.arange(n_columns))
    return tables


@kernel
def program(tables: Crossbar, circuit: Circuit, weights: Floats, changed: Ints) -> None:
    """Bring these columns of `tables` up to date with `weights`, [column, row]."""
    charge = circuit.spike_s / (circuit.r_min * circuit.c_inhibit)
    for column in changed:
        relative = np.maximum(weights[column], circuit.lowest_weight)
        total = relative.sum()
        tables.rate[column] = circuit.pulse_s * total / (circuit.r_min * circuit.c_neuron)
        tables.strongest_pull[column] = relative.max() / total
        for row in range(len(relative)):
            tables.recharge[column, row] = -edges.expm1(-charge * relative[row])
        for row in range(len(relative)):
            tables.pull[row, column] = relative[row] / total


@kernel
def present_all(
    circuit: Circuit,
    tables: Crossbar,
    timing: Timing,
    inputs: Floats,
    seeds: NDArray[np.uint64],
    counts: NDArray[np.int32],
    energies_j: Floats,
) -> None:
    v_fire = np.full(len(tables.recharge), circuit.v_fire)
    for i in range(len(inputs)):
        _, winners, energies = present(circuit, tables, draw(inputs[i], timing, seeds[i]), v_fire)
        energies_j[i, 0], energies_j[i, 1], energies_j[i, 2] = energies
        for winner in winners:
            counts[i, winner] += 1


@kernel
def present(
    circuit: Circuit, tables: Crossbar, pulses: Pulses, v_fire: Floats
) -> tuple[Floats, Ints, tuple[float, float, float]]:
    """The times and the columns of the spikes, and the energies that `ENERGIES` names."""
    (n_columns, n_rows), rate = tables.recharge.shape, tables.rate
    end, spike_width = circuit.duration_s / circuit.pulse_s, circuit.spike_s / circuit.pulse_s
    rows, starts, first = edges.by_window(pulses, circuit.pulse_s, int(end) + 1)
    is_on = np.zeros(len(rows), np.bool_)
    most_edges = 2 * (first[2:] - first[:-2]).max() + 2  # in a window
    state = Columns(
        vec.aligned(len(rate), rate, 0),
        vec.aligned(len(rate), rate, 0),
        vec.aligned(len(rate), rate, 2),
        np.empty((most_edges, 3), np.float32),
    )
    for column in range(n_columns):
        state.threshold[column] = v_fire[column] / circuit.vcc
    inhibition = Inhibition(np.zeros(n_rows), np.zeros(n_rows), np.zeros(n_rows))
    fastest = rate[:n_columns].max()
    foreseen = edges.empty(most_edges, 2 * most_edges)
    binned = edges.empty(most_edges, int(min(end, 1) * fastest / LONGEST_SLICE) + 2)
    times = np.empty(int(end / spike_width) + 2)
    winners = np.empty(len(times), np.int64)
    t, n_spikes, supplied, recharged, reset = 0.0, 0, 0.0, 0.0, 0.0

    while t < end:
        stop, live = min(np.floor(t) + 1, end), slice(first[int(t)], first[int(t) + 2])
        count = edges.foresee(rows[live], starts[live], is_on[live], t, stop, inhibition, foreseen)
        slices = int((stop - t) * fastest / LONGEST_SLICE) + 1
        edges.spread(foreseen, 0, count, binned, t, stop, slices)
        t, span, charge = _follow(tables, state, binned, slices, foreseen, t, stop)
        supplied += charge
        if span < 0:
            continue

        winner, back, charge, v_squared = columns.rewind(tables, state, span)
        t, supplied, reset = t - back, supplied - charge, reset + v_squared
        times[n_spikes], winners[n_spikes] = t * circuit.pulse_s, winner
        n_spikes += 1
        state.v[:], state.target[:], is_on[live] = 0, 0, False
        if np.isfinite(circuit.c_inhibit):
            shares = tables.recharge[winner].copy()
            if end - t < spike_width:  # the presentation cuts this spike short
                for row in range(n_rows):
                    shares[row] = -np.expm1(np.log1p(-shares[row]) * (end - t) / spike_width)
            edges.take_back(rows[live], starts[live], t, stop, inhibition)
            drain_time = circuit.r_inhibit * circuit.c_inhibit / circuit.pulse_s
            recharged += circuit.c_inhibit / 2 * edges.inhibit(inhibition, shares, drain_time)
        t += spike_width

    unit_j = circuit.c_neuron * circuit.vcc**2
    energies = (unit_j * supplied, circuit.vcc**2 * recharged, unit_j * reset / 2)
    return times[:n_spikes], winners[:n_spikes], energies


@inner_kernel
def _follow(
    tables: Crossbar,
    state: Columns,
    binned: Edges,
    slices: int,
    scratch: Edges,
    t: float,
    stop: float,
) -> tuple[float, float, float]:
    """Go through the equal slices of time that edges are binned by. Returns what `step` does."""
    first, supplied, width = 0, 0.0, (stop - t) / slices
    for i in range(slices):
        last = signed(binned.ends[i])
        start, finish, rises = t + i * width, t + (i + 1) * width, 0
        for edge in range(first, last):
            rises += 1 - (binned.codes[u(edge)] & 1)
        if last - first >= WORTH_A_LEAP and not columns.may_fire(tables, state, rises, width):
            supplied += columns.leap(tables, state, binned, first, last, start, finish)
        else:
            edges.sort(binned, first, last, scratch, start, finish)
            reached, span, charge = columns.step(
                tables, state, scratch, last - first, start, finish
            )
            supplied += charge
            if span >= 0:
                return reached, span, supplied
        first = last
    return stop, -1.0, supplied
