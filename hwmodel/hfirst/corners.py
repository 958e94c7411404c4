"""Short recordings that go where hardware tends to be wrong."""

from collections.abc import Sequence

import numpy as np

from ..core.fixed import signed_limits
from ..events.recording import Events, make_events
from .params import HFirstParams

MAX_BURST = 8000
LONGEST_SILENCE_TICKS = 1 << 23

Offsets = Sequence[tuple[int, int]]  # (x, y) from the middle of the sensor


def corner_recordings(params: HFirstParams, stamp_bits: int, time_bits: int) -> dict[str, Events]:
    size, tick_us, reach = np.array(params.sensor_size), params.tick_us, params.kernel_size // 2
    to_spike = min(params.threshold // int(params.kernels.max()) + 1, 100)
    rest_us, first_tick_us = (params.refractory + 1) * tick_us, tick_us - tick_us // 2

    def burst(t_us: int, offsets: Offsets, repeats: int = 1) -> Events:
        x, y = np.clip(size // 2 + np.tile(offsets, (repeats, 1)), 0, size - 1).T
        return make_events(np.full(len(x), t_us), x, y, params.polarities[-1])

    rng = np.random.default_rng(0)
    noise = burst(0, rng.integers(-3, 4, (200, 2)).tolist())
    noise["t"], noise["p"] = np.sort(rng.integers(0, 3 * rest_us, 200)), rng.integers(0, 2, 200)
    middle = [(0, 0)]
    edges = [(x, y) for x in (-size[0], size[0]) for y in (-size[1], size[1])]
    recordings = {
        "one pixel, back to back": [burst(i * rest_us, middle, 2 * to_spike) for i in range(3)],
        "no events": [burst(0, middle, 0)],
        "edges": [burst(first_tick_us - 1, edges), burst(first_tick_us, edges, to_spike + 1)],
        # Each second event starts on one of the last pixels that the one before it touched.
        "overlapping neighbours": [
            burst((i + 1) * rest_us, [(-reach, -reach), (reach - i, reach)], 3 * to_spike)
            for i in range(3)
        ],
        "saturation": [burst(tick_us, _down_and_up(params))],
        "dense noise": [noise],
    }
    if params.time_bins > 1 and params.bin_ticks * params.time_bins <= LONGEST_SILENCE_TICKS:
        recordings["ends of time bins"] = [
            burst(tick_us * params.bin_ticks * i - tick_us // 2 - early_us, middle, to_spike + 1)
            for i in range(1, params.time_bins + 1)
            for early_us in (1, 0)
        ]
    # Some pixels are charged and others have just fired when the silence begins.
    for name, gap_us in [("stamp wrap", tick_us << stamp_bits), ("timestamp wrap", 1 << time_bits)]:
        if gap_us // tick_us <= LONGEST_SILENCE_TICKS:
            recordings[name] = [burst(tick_us + t, middle, to_spike + 1) for t in (0, gap_us)]
    return {name: np.concatenate(parts) for name, parts in recordings.items()}


def _down_and_up(params: HFirstParams) -> Offsets:
    """Drive all of the middle pixel's potentials against the floor, then back up to a spike.

    Potentials too wide to get there in `MAX_BURST` events make a short trip instead.
    """
    size, lowest = params.kernel_size, signed_limits(params.potential_bits)[0]
    weights = params.kernels.reshape(params.orientations, -1).T
    potential = np.zeros(params.orientations, np.int64)
    chosen: list[int] = []
    while potential.max() >= lowest - 50 and len(chosen) < MAX_BURST:
        # Lower the highest potentials first, or one of them would spike on the way down.
        height = np.exp((potential + weights - potential.max()) / 50).sum(axis=1)
        chosen.append(int(height.argmin()))
        potential += weights[chosen[-1]]
    if len(chosen) == MAX_BURST:
        chosen, lowest = chosen[:50], -1000
    strongest = int(weights.max(axis=1).argmax())
    chosen += [strongest] * min((params.threshold - lowest) // int(weights.max()) + 2, MAX_BURST)
    return [(index % size - size // 2, index // size - size // 2) for index in chosen]
