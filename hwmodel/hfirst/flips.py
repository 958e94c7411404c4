"""How many bits change on S1's lanes from one word to the next, which decides their energy."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core import vector as vec
from ..core.jit import kernel, signed
from ..events.recording import Events, Recordings, checked
from .gateware.layout import Datapath
from .kernel import Kernel

SAMPLE, MOST_UPDATES = 4, 4_000_000  # recordings, and neurons updated in each


class Flips(NamedTuple):
    """The means for an update of one neuron."""

    amount: float
    weight: float
    old: float
    sign: float
    leaked: float
    new: float


def sample_flips(network: Kernel, path: Datapath, recordings: Recordings) -> Flips:
    params, totals = network.params, np.zeros(len(Flips._fields) + 1)
    spare = (0, path.words * path.lanes - params.orientations)
    weights = np.pad(params.kernels, (spare, (0, 0), (0, 0))).transpose(1, 2, 0).copy()
    layout = (*params.sensor_size, path.across, path.down, path.lanes)
    neuron = (params.refractory, params.effective_leak, params.horizon, params.potential_bits)
    for events in recordings.sample(SAMPLE):
        events = checked(events, params.sensor_size)
        events = events[np.isin(events["p"], params.polarities)][: MOST_UPDATES // weights.size + 1]
        rows = events["y"] + (events["p"].astype(int) - params.polarities[0]) * layout[1]
        s1 = network.spikes_by_event(events)[0].s1
        totals += _flips(events, rows, params.ticks(events), s1, weights, layout, neuron)
    return Flips(*(totals[1:] / max(totals[0], 1)).tolist())


@kernel
def _flips(
    events: Events,
    rows: NDArray[np.int64],
    ticks: NDArray[np.int64],
    spikes: NDArray[np.void],
    weights: NDArray[np.int64],
    layout: tuple[int, ...],
    neuron: tuple[int, ...],
) -> NDArray[np.int64]:
    """The updates, and then `Flips` in total. The golden model's spikes say when to reset."""
    (width, height, across, down, lanes), (refractory, leak, horizon, bits) = layout, neuron
    reach, mask, spike = len(weights) // 2, (1 << bits) - 1, 0
    n_rows = (rows.max() // height + 1) * height if len(rows) else 0
    stamps, fired = np.full((n_rows, width), -refractory), np.ones((n_rows, width), np.bool_)
    potentials = np.zeros((n_rows, width, weights.shape[2]), np.int32)
    before, totals = np.zeros((down, across, lanes, 6), np.int64), np.zeros(7, np.int64)
    for e in range(len(events)):
        x, y, tick = signed(events[e].x), rows[e], ticks[e]
        below = y - events[e].y
        left, right = max(x - reach, 0), min(x + reach + 1, width)
        top, bottom = max(y - reach, below), min(y + reach + 1, below + height)
        for row in range(top, bottom + (top - bottom) % down):
            for column in range(left, right + (left - right) % across):
                bank = before[row % down, column % across]
                if row >= bottom or column >= right:  # this bank idles, with no weight
                    for last in bank:
                        totals[2] += vec.count_bits(last[1] & mask)
                        totals[6] += vec.count_bits((last[4] ^ last[5]) & mask)
                        last[1], last[5] = 0, last[4]
                    continue
                elapsed = tick - stamps[row, column]
                amount = min(min(elapsed, horizon) * leak, 1 << bits - 1)
                fired[row, column] = rests = fired[row, column] and elapsed <= refractory
                stamps[row, column] = tick - elapsed * rests
                totals[0] += weights.shape[2]
                for i, weight in enumerate(weights[y - row + reach, x - column + reach]):
                    old = signed(potentials[row, column, i])
                    leaked, last = old - min(max(old, -amount), amount), bank[i % lanes]
                    now = (amount, weight, old, signed(old < 0), leaked, leaked + weight)
                    for k, value in enumerate(now):
                        totals[k + 1] += vec.count_bits((value ^ last[k]) & mask)
                        last[k] = value
                    potentials[row, column, i] = 0 if rests else max(leaked + weight, ~mask >> 1)
        while spike < len(spikes) and spikes[spike].event == e:
            row, column, spike = below + spikes[spike].y, spikes[spike].x, spike + 1
            fired[row, column], potentials[row, column] = True, 0
    return totals
