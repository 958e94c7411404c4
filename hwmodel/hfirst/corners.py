"""Short recordings that go where hardware tends to be wrong."""

import numpy as np

from ..core.fixed import signed_limits
from ..events.recording import Events, make_events
from .params import HFirstParams

MAX_BURST = 2500
LONGEST_SILENCE_TICKS = 1 << 23


def corner_recordings(params: HFirstParams, stamp_bits: int, time_bits: int) -> dict[str, Events]:
    (width, height), tick_us, size = params.sensor_size, params.tick_us, params.kernel_size
    rng = np.random.default_rng(0)
    centre = (width // 2, height // 2)
    to_spike = min(params.threshold // int(params.kernels.max()) + 1, MAX_BURST // 20)
    rest_us = (params.refractory + 1) * tick_us

    def burst(t_us: int, places: list[tuple[int, int]], repeats: int) -> Events:
        x, y = np.clip(np.tile(places, (repeats, 1)), 0, (width - 1, height - 1)).T
        return make_events(np.full(len(x), t_us), x, y, params.polarities[-1])

    def across(gap_us: int) -> list[Events]:
        """Some pixels charged and others just fired when a silence begins, and again after it."""
        return [burst(t, [centre], to_spike + 1) for t in (tick_us, tick_us + gap_us)]

    def scatter(count: int, duration_us: int, spread: int) -> Events:
        x, y = np.clip(
            rng.integers(-spread, spread + 1, (count, 2)) + centre, 0, (width - 1, height - 1)
        ).T
        return make_events(
            np.sort(rng.integers(0, duration_us, count)), x, y, rng.integers(0, 2, count)
        )

    corners = [(x, y) for x in (0, width - 1) for y in (0, height - 1)]
    # The weights that all orientations have below zero drive their pixels down without a spike.
    steepest = max(
        1, -int(params.kernels.min(axis=0)[params.kernels.max(axis=0) <= 0].min(initial=0))
    )
    to_saturate = min(
        -signed_limits(params.potential_bits)[0] // steepest + 2 * to_spike, MAX_BURST
    )
    # Each event's first pixel is one of the last that the event before it touched.
    diagonals = [[(0, 0), (size - 1 - back, size - 1)] for back in range(3)]
    first_tick_us = tick_us - tick_us // 2
    recordings = {
        "one pixel, back to back": [
            burst(t, [centre], 2 * to_spike) for t in (0, rest_us, 2 * rest_us)
        ],
        "no events": [burst(0, [centre], 0)],
        "edges": [
            burst(first_tick_us - 1, corners, 1),
            burst(first_tick_us, corners, to_spike + 1),
        ],
        "overlapping neighbours": [
            burst(
                (i + 1) * rest_us, [(x + size // 2, y + size // 2) for x, y in pair], 3 * to_spike
            )
            for i, pair in enumerate(diagonals)
        ],
        "saturation": [burst(tick_us, [centre], to_saturate), scatter(40, tick_us, 2)],
        "dense noise": [scatter(200, 3 * rest_us, 3)],
    }
    for name, gap_us in [("stamp wrap", tick_us << stamp_bits), ("timestamp wrap", 1 << time_bits)]:
        if gap_us // tick_us <= LONGEST_SILENCE_TICKS:
            recordings[name] = across(gap_us)
    recordings["saturation"][1]["t"] += tick_us
    return {name: np.concatenate(parts) for name, parts in recordings.items()}
