"""How much work recordings give the HFirst core, counted from the golden model's spikes."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.jit import kernel, signed, u
from ..core.parallel import map_chunks
from ..events.recording import Events, Recordings, checked
from ..readout.fixed import FixedLinear
from .gateware.layout import Datapath
from .golden import until_stop
from .kernel import Kernel
from .templates import Templates


class Operations(NamedTuple):
    """The means for one recording."""

    beats: float
    events: float
    """Of the polarities in use."""
    windows: float
    """In which each bank has one pixel at most."""
    pixels: float
    """In the events' reach."""
    resting: float
    """Those of them that are refractory."""
    firings: float
    scanned: float
    """Cells that C1 looks at to send its spikes in order."""
    spikes: float
    integrated: float
    """Those that the classifier does not ignore."""
    ticks: float
    lowest_count: float
    highest_count: float
    duration_us: float
    heard: float
    """The share of the beats that come before the classifier is sure."""


def count_operations(
    network: Kernel, classifier: FixedLinear | Templates, path: Datapath, recordings: Recordings
) -> Operations:
    params = network.params
    sensor = (*params.sensor_size, params.polarities[0], params.planes, params.tick_us)
    shape = (params.kernel_size // 2, path.across, path.down, params.refractory)

    def count(i: int) -> list[float]:
        events = checked(recordings[i], params.sensor_size, recordings.names[i])
        beats, duration_us = len(events), events["t"][-1] if len(events) else 0
        events = until_stop(network, classifier, events)
        (s1, c1), counts = network.spikes_by_event(events)
        if isinstance(classifier, Templates):
            fired = classifier.spikes(c1["tick"], params.feature_index(c1)).s2[:, 0]
            start = np.mean([c1["tick"].searchsorted(fired, side) for side in ("left", "right")], 0)
            stop = c1["tick"].searchsorted(fired + classifier.params.refractory, "right")
            ignored = (stop - start).sum()
        else:
            counts = classifier.intake.inputs(counts[None])
            kept = classifier.intake.kept
            ignored = np.sum(0.0 if kept is None else ~kept[params.feature_index(c1)], dtype=float)
        return [
            beats,
            *_in_s1(events, s1, sensor, shape),
            _scanned(c1),
            len(c1),
            len(c1) - ignored,
            duration_us // params.tick_us,
            int(counts.min()),
            int(counts.max()),
            duration_us,
            len(events) / beats if beats else 1,
        ]

    totals = map_chunks(
        lambda chunk: np.array([*map(count, chunk)], float).sum(axis=0),
        len(recordings),
        size=64,
        n_jobs=-1,
        description="Counting operations",
    )
    return Operations(*(np.sum(totals, axis=0) / len(recordings)).tolist())


@kernel
def _in_s1(
    events: Events, spikes: NDArray[np.void], sensor: tuple[int, ...], shape: tuple[int, ...]
) -> tuple[int, int, int, int, int]:
    width, height, first_polarity, planes, tick_us = sensor
    reach, across, down, refractory = shape
    awake_from = np.ones(planes * height * width, np.int64)
    taken = windows = pixels = resting = firings = spike = 0
    for e, event in enumerate(events):
        x, y, plane = signed(event.x), signed(event.y), signed(event.p) - first_polarity
        if not 0 <= plane < planes:
            continue
        tick = (event.t + tick_us // 2) // tick_us
        left, right = max(x - reach, 0), min(x + reach + 1, width)
        top, bottom = max(y - reach, 0), min(y + reach + 1, height)
        taken, pixels = taken + 1, pixels + (right - left) * (bottom - top)
        windows += ((left - right) // across) * ((top - bottom) // down)
        for row in range(plane * height + top, plane * height + bottom):
            for at in range(row * width + left, row * width + right):
                resting += tick < awake_from[u(at)]
        while spike < len(spikes) and spikes[spike].event == e:
            at = (plane * height + spikes[spike].y) * width + spikes[spike].x
            firings += awake_from[at] <= tick
            awake_from[at], spike = tick + refractory + 1, spike + 1
    return taken, windows, pixels, resting, firings


@kernel
def _scanned(spikes: NDArray[np.void]) -> int:
    """For each orientation among an event's spikes, the cells of the box around them all."""
    total = first = 0
    for stop in range(1, len(spikes) + 1):
        if stop == len(spikes) or spikes[stop].event != spikes[first].event:
            group, first, seen = spikes[first:stop], stop, 0
            cells = (np.ptp(group["x"]) + 1) * (np.ptp(group["y"]) + 1)
            for spike in group:
                total += cells * (~seen >> spike.orientation & 1)
                seen |= 1 << spike.orientation
    return total
