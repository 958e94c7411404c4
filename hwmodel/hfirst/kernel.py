"""S1 and C1, tuned. Tested equal to `reference`.

A vector holds 8 neighbouring pixels by 4 orientations, so a row of a 7x7 kernel with 12
orientations is three vectors. They share one vector of stamps, each the tick from which its pixel
leaks. A stamp in the future marks a refractory pixel, and a border whose stamps never come round
stands in for edge checks. Potentials sit in the top bits of their lanes, so the processor's own
saturation serves every word width.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core import vector as vec
from ..core.jit import kernel, signed, u
from ..core.parallel import map_chunks
from ..events.recording import (
    EVENT,
    MAX_T_US,
    Events,
    Recordings,
    as_events,
    as_recordings,
    checked,
)
from .params import SPIKE, HFirstParams
from .reference import LONG_AGO, Ints, Spikes

QUAD = 4  # orientations of a pixel that lie together
SPAN = vec.LANES // QUAD  # pixels in a vector
EPOCH = 1 << 14  # stamps are rebased this often; an epoch and a refractory period fit in 15 bits
NEVER = (1 << 15) - 1
BLOCK = 256  # events screened, and firings pooled, at a time
NO_SPIKES = np.empty(0, SPIKE)
# Threads queue for the GIL between calls, so one call takes a group, padded to keep its type.
GROUP, GROUP_EVENTS = 16, 1 << 20
PADDING = (np.empty(0, EVENT),) * GROUP

# A pixel that fired, with a bit for each orientation that spiked.
FIRING = np.dtype([(name, np.int64) for name in ("event", "tick", "plane", "y", "x", "spiking")])
# A C1 cell's latest spike, and its place in the list of spikes.
CELL = np.dtype([(name, np.int64) for name in ("event", "tick", "orientation", "index")])
# Potentials, stamps, cells, and the tick at which the epoch began.
State = tuple[NDArray[Any], NDArray[Any], NDArray[np.void], Ints]


class Kernel:
    """HFirst for one set of parameters; safe to share between threads."""

    def __init__(self, params: HFirstParams) -> None:
        self.params = params
        lane_bits = 16 if params.potential_bits <= 16 else 32
        shift = lane_bits - params.potential_bits
        size, groups = params.kernel_size, -(-params.orientations // QUAD)
        spans = -(-size // SPAN)
        padded = np.zeros((groups * QUAD, size, spans * SPAN), f"int{lane_bits}")
        padded[: params.orientations, :, :size] = params.kernels[:, ::-1, ::-1] << shift
        lanes = padded.reshape(groups, QUAD, size, spans, SPAN).transpose(2, 3, 0, 4, 1)
        weights = vec.aligned(lanes.size, padded.ravel(), 0)
        weights[:] = lanes.ravel()
        constants = {
            "width": params.sensor_size[0],
            "height": params.sensor_size[1],
            "first_polarity": params.polarities[0],
            "planes": params.planes,
            "tick_us": params.tick_us,
            "threshold": params.threshold << shift,
            "leak": params.effective_leak << shift,
            "horizon": min(params.horizon, EPOCH),
            "refractory": params.refractory,
            "orientations": params.orientations,
            "pool": params.pool,
            "cell_rows": params.feature_shape[1],
            "cell_columns": params.feature_shape[2],
            "last_bin": params.time_bins - 1,
            "bin_ticks": params.bin_ticks,
        }
        record = np.array([tuple(constants.values())], [(name, np.int64) for name in constants])
        # Numba compiles for the length of a tuple, which lets it unroll the inner loops.
        self._network = (record, weights, (0,) * size, (0,) * groups)

    def counts(self, recordings: Iterable[Any], n_jobs: int | None = None) -> NDArray[np.int32]:
        """C1 spike counts, a row per recording."""
        named = as_recordings(recordings)
        counts = np.zeros((len(named), self.params.n_features), np.int32)

        def count(chunk: range) -> None:
            for first, group in _groups(named, chunk):
                if not isinstance(group, list):
                    self._run_in_pieces(group, named.names[first], counts[first])
                    continue
                rows, padded = counts[first : first + len(group)], (*group, *PADDING[len(group) :])
                for i in _count_group(padded, *self._network, rows, NO_SPIKES):
                    counts[first + i] = 0
                    self._run(group[i], named.names[first + i], rows[i], NO_SPIKES, NO_SPIKES)

        size = max(1, min(GROUP, len(named) // 16))
        map_chunks(count, len(named), size=size, n_jobs=n_jobs, description="HFirst")
        return counts

    def spikes(self, events: Events, name: str = "recording") -> Spikes:
        layers, _ = self.spikes_by_event(events, name)
        order = ("x", "y", "orientation", "event")
        return Spikes(*(layer[np.lexsort([layer[key] for key in order])] for layer in layers))

    def spikes_by_event(
        self, events: Events, name: str = "recording"
    ) -> tuple[Spikes, NDArray[np.int32]]:
        """The spikes, with those of one event in any order; and the counts."""
        counts = np.zeros(self.params.n_features, np.int32)
        sizes = self._run(events, name, counts, NO_SPIKES, NO_SPIKES)
        layers = Spikes(*(np.empty(size, SPIKE) for size in sizes))
        self._run(events, name, np.zeros_like(counts), *layers)
        return layers, counts

    def _run(
        self, events: Events, name: str, counts: NDArray[np.int32], s1: Events, c1: Events
    ) -> tuple[int, int]:
        state = _at_rest(*self._network)
        sizes = _simulate(as_events(events, name), *self._network, state, counts, s1, c1)
        if sizes[0] < 0:
            counts[:] = 0
            return self._run(checked(events, self.params.sensor_size, name), name, counts, s1, c1)
        return sizes

    def _run_in_pieces(self, pieces: Iterator[Events], name: str, counts: NDArray[Any]) -> None:
        state = _at_rest(*self._network)
        for events in pieces:
            if _simulate(events, *self._network, state, counts, NO_SPIKES, NO_SPIKES)[0] < 0:
                checked(events, self.params.sensor_size, name)  # they are in order, so this raises


def _groups(
    recordings: Recordings, chunk: range
) -> Iterator[tuple[int, list[Events] | Iterator[Events]]]:
    """Runs of short recordings, or the pieces of a long one, each with the index of its first."""
    group, held = list[Events](), 0
    for i in chunk:
        if not (pieces := recordings.pieces(i)):
            group.append(as_events(recordings[i], recordings.names[i]))
            held += len(group[-1])
        if group and (pieces or held > GROUP_EVENTS or i == chunk[-1]):
            yield i + (not pieces) - len(group), group
            group, held = [], 0
        if pieces:
            yield i, pieces


@kernel
def _count_group(
    group: tuple[Events, ...],
    constants: NDArray[np.void],
    weights: NDArray[Any],
    kernel_rows: tuple[int, ...],
    quads: tuple[int, ...],
    counts: NDArray[np.int32],
    none: NDArray[np.void],
) -> list[int]:
    """Fill each row of `counts`, and list those whose events `checked` must see first."""
    doubtful = []
    for i, row in enumerate(counts):
        state = _at_rest(constants, weights, kernel_rows, quads)
        if (
            _simulate(group[i], constants, weights, kernel_rows, quads, state, row, none, none)[0]
            < 0
        ):
            doubtful.append(i)
    return doubtful


@kernel
def _at_rest(
    constants: NDArray[np.void],
    weights: NDArray[Any],
    kernel_rows: tuple[int, ...],
    quads: tuple[int, ...],
) -> State:
    net, size = constants[0], len(kernel_rows)
    reach, (rows, stride) = size // 2, _extent(net, size)
    potentials = vec.aligned(net.planes * rows * len(quads) * stride, weights, 0)
    stamps = vec.aligned(net.planes * rows * stride, weights, NEVER)
    for plane in range(net.planes):
        for y in range(net.height):
            start = (plane * rows + y + reach) * stride + reach * QUAD
            stamps[start : start + net.width * QUAD] = 1  # events in tick 0 do nothing
    cells = np.empty(net.planes * net.cell_rows * net.cell_columns, CELL)
    for cell in cells:
        cell.tick, cell.orientation, cell.index = LONG_AGO, 0, 0
    return potentials, stamps, cells, np.zeros(1, np.int64)


@kernel
def _extent(net: Any, size: int) -> tuple[int, int]:
    """The rows of a plane with its border, and the lanes of each."""
    return net.height + size - 1, (net.width + (size + SPAN - 1) // SPAN * SPAN - 1) * QUAD


@kernel
def _simulate(
    events: Events,
    constants: NDArray[np.void],
    weights: NDArray[Any],
    kernel_rows: tuple[int, ...],
    quads: tuple[int, ...],
    state: State,
    counts: NDArray[np.int32],
    s1: NDArray[np.void],
    c1: NDArray[np.void],
) -> tuple[int, int]:
    """Add C1 spikes to `counts`, and list the spikes in `s1` and `c1` unless those are empty.

    Returns the numbers of S1 and C1 spikes, or -1 for events that `checked` must see first.
    """
    net = constants[0]
    tick_us, threshold, refractory = net.tick_us, net.threshold, net.refractory
    size, groups = len(kernel_rows), len(quads)
    reach, spans = size // 2, (size + SPAN - 1) // SPAN
    (rows, stride), (potentials, stamps, cells, epochs) = _extent(net, size), state
    for cell in cells:
        cell.event = -1
    chosen = np.empty(BLOCK + 1, np.int64)
    firings = np.empty(BLOCK + size * size, FIRING)

    zeros, limit = vec.splat(weights, 0), vec.splat(weights, threshold)
    leaks, horizons = vec.splat(weights, net.leak), vec.splat(weights, net.horizon)
    highest = np.iinfo(weights.dtype).max
    most_down, most_up = vec.splat(weights, highest), vec.splat(weights, highest + 1)
    n_firings, n_s1, n_c1, epoch = 0, 0, 0, epochs[0]

    for block in range(0, len(events), BLOCK):
        n_chosen = _choose(events, block, net, chosen)
        if n_chosen < 0:
            return -1, -1
        for e in chosen[:n_chosen]:
            vec.prefetch(events, e + BLOCK)
            event = events[u(e)]
            x, y, plane = signed(event.x), signed(event.y), event.p - net.first_polarity
            tick = signed(u(event.t + (tick_us >> 1)) // u(tick_us))
            if tick - epoch > EPOCH:
                _rebase(potentials, stamps, tick - epoch, net.leak, stride)
                epoch = epochs[0] = tick
            now, soon = vec.splat(weights, tick - epoch), vec.splat(weights, tick - epoch + 1)
            top = plane * rows + y

            for first in range(0, size * spans, 64 // SPAN):
                fired = 0  # a bit per pixel, for as many vectors as fill a word
                for step in range(first, min(first + 64 // SPAN, size * spans)):
                    row, column = top + step // spans, (x + step % spans * SPAN) * QUAD
                    stamp = vec.load(stamps, row * stride + column)
                    vec.store(stamps, row * stride + column, vec.maximum(stamp, now))
                    awake = vec.greater(soon, stamp)
                    elapsed = vec.minimum_unsigned(vec.subtract(now, stamp), horizons)
                    amount = vec.multiply(elapsed, leaks)
                    down = vec.minimum_unsigned(amount, most_down)
                    up = vec.subtract(zeros, vec.minimum_unsigned(amount, most_up))
                    peak = limit
                    for group in range(groups):
                        at = (row * groups + group) * stride + column
                        weight = vec.load(weights, (step * groups + group) * vec.LANES)
                        v = vec.load(potentials, at)
                        v = vec.subtract(v, vec.minimum(vec.maximum(v, up), down))
                        v = vec.where(awake, vec.add_saturating(v, weight), zeros)
                        vec.store(potentials, at, v)
                        peak = vec.maximum(peak, v)
                    fired |= vec.differing_quads(peak, limit) << (step - first) * SPAN

                while fired:
                    pixel = u(first * SPAN + vec.lowest_bit(fired))
                    fired &= fired - 1
                    dy, dx = signed(pixel // u(spans * SPAN)), signed(pixel % u(spans * SPAN))
                    row, column = top + dy, (x + dx) * QUAD
                    spiking = 0
                    for o in range(groups * QUAD):
                        at = (row * groups + o // QUAD) * stride + column + o % QUAD
                        spiking |= signed(potentials[u(at)] > threshold) << o
                        potentials[u(at)] = 0
                    for o in range(QUAD):
                        stamps[u(row * stride + column + o)] = tick - epoch + refractory + 1
                    firing = firings[u(n_firings)]
                    firing.event, firing.tick, firing.plane = e, tick, plane
                    firing.y, firing.x, firing.spiking = y + dy - reach, x + dx - reach, spiking
                    n_firings += 1

            if n_firings >= BLOCK:
                n_s1, n_c1 = _pool(firings[:n_firings], net, cells, counts, s1, c1, n_s1, n_c1)
                n_firings = 0
    return _pool(firings[:n_firings], net, cells, counts, s1, c1, n_s1, n_c1)


@kernel
def _choose(events: Events, start: int, net: Any, chosen: Ints) -> int:
    """List a block's events of the right polarity, or return -1 if any needs checking."""
    width, height, first_polarity, planes = net.width, net.height, net.first_polarity, net.planes
    previous = events[start - 1]["t"] if start else 0
    n_chosen, invalid = 0, False
    for e in range(start, min(start + BLOCK, len(events))):
        event = events[u(e)]
        invalid |= (event.x >= width) | (event.y >= height) | (event.p > 1) | (event.t < previous)
        previous = event.t
        chosen[u(n_chosen)] = e
        n_chosen += u(event.p - first_polarity) < u(planes)  # unpredictable, so not a branch
    return -1 if invalid or previous > MAX_T_US else n_chosen


@kernel
def _pool(
    firings: NDArray[np.void],
    net: Any,
    cells: NDArray[np.void],
    counts: NDArray[np.int32],
    s1: NDArray[np.void],
    c1: NDArray[np.void],
    n_s1: int,
    n_c1: int,
) -> tuple[int, int]:
    """C1. A later firing of the same event takes a cell's spike over with a lower orientation."""
    for firing in firings:
        n_s1 += vec.count_bits(firing.spiking)
        y, x = signed(u(firing.y) // u(net.pool)), signed(u(firing.x) // u(net.pool))
        if len(s1):
            spiking = firing.spiking
            while spiking:
                spike = s1[n_s1 - vec.count_bits(spiking)]
                _record(spike, firing, firing.x, firing.y, vec.lowest_bit(spiking), net)
                spiking &= spiking - 1
        if y >= net.cell_rows or x >= net.cell_columns:
            continue
        place = (firing.plane * net.cell_rows + y) * net.cell_columns + x
        cell, orientation = cells[u(place)], vec.lowest_bit(firing.spiking)
        passes = firing.tick - cell.tick > net.refractory
        takes_over = (firing.event == cell.event) & (orientation < cell.orientation)
        if net.last_bin:
            place += min(signed(u(firing.tick) // u(net.bin_ticks)), net.last_bin) * len(cells)
        counts[u(place * net.orientations + cell.orientation)] -= takes_over
        counts[u(place * net.orientations + orientation)] += passes | takes_over
        cell.orientation += (orientation - cell.orientation) * (passes | takes_over)
        cell.tick += (firing.tick - cell.tick) * passes
        cell.event += (firing.event - cell.event) * passes
        cell.index += (n_c1 - cell.index) * passes
        n_c1 += passes
        if len(c1) and (passes or takes_over):
            _record(c1[cell.index], firing, x, y, orientation, net)
    return n_s1, n_c1


@kernel
def _record(spike: Any, firing: Any, x: int, y: int, orientation: int, net: Any) -> None:
    spike.tick, spike.x, spike.y, spike.orientation = firing.tick, x, y, orientation
    spike.polarity, spike.event = firing.plane + net.first_polarity, firing.event


@kernel
def _rebase(
    potentials: NDArray[Any], stamps: NDArray[Any], elapsed: int, leak: int, stride: int
) -> None:
    """Leak every pixel up to `elapsed` ticks into the epoch, and start a new epoch there."""
    groups = len(potentials) // len(stamps)
    for i in range(len(stamps)):
        if stamps[i] != NEVER:
            amount = min(max(elapsed - stamps[i], 0), 1 << 31) * leak
            stamps[i] = max(stamps[i] - elapsed, 0)
            for group in range(groups):
                at = (i // stride * groups + group) * stride + i % stride
                potentials[at] -= min(max(potentials[at], -amount), amount)
