"""S1's kernels from recordings without labels: k-means over what pixels see around them."""

import numpy as np
from numpy.typing import NDArray

from ..core.errors import InputError
from ..events.recording import Events, Recordings, checked
from .params import HFirstParams, normalised

RECORDINGS, PATCHES, MEMORY_TICKS = 100, 60, 10


def learn_kernels(params: HFirstParams, recordings: Recordings, seed: int) -> NDArray[np.int64]:
    from sklearn.cluster import KMeans
    from threadpoolctl import threadpool_limits

    rng, size = np.random.default_rng(seed), params.kernel_size
    sample = (checked(each, params.sensor_size) for each in recordings.sample(RECORDINGS))
    patches = np.vstack([_patches(events, params, rng) for events in sample])
    patches -= patches.mean(axis=1, keepdims=True)
    lengths = np.linalg.norm(patches, axis=1)
    patches, lengths = patches[lengths > 0] / lengths[lengths > 0, None], lengths[lengths > 0]
    if len(np.unique(patches, axis=0)) <= params.orientations:
        raise InputError(f"the recordings are too plain to learn {params.orientations} kernels")
    with threadpool_limits(1):  # its sums depend on the threads
        # Only busy patches make a neuron spike, so they count most.
        found = KMeans(params.orientations, n_init=3, random_state=seed).fit(
            patches, sample_weight=lengths**2
        )
    return normalised(found.cluster_centers_.reshape(-1, size, size))


def _patches(events: Events, params: HFirstParams, rng: np.random.Generator) -> NDArray[np.float64]:
    """Counts of the recent events of its polarity around some of the events."""
    events, size = events[np.isin(events["p"], params.polarities)], params.kernel_size
    t, x, y, p = (events[field].astype(np.int64) for field in "txyp")
    chosen = rng.integers(0, len(t), PATCHES) if len(t) else np.arange(0)
    patches = np.zeros((len(chosen), size * size))
    starts = t.searchsorted(t[chosen] - MEMORY_TICKS * params.tick_us)
    for patch, start, i in zip(patches, starts, chosen, strict=True):
        column, row = (axis[start : i + 1] - axis[i] + size // 2 for axis in (x, y))
        near = (np.minimum(row, column) >= 0) & (np.maximum(row, column) < size)
        np.add.at(patch, (row * size + column)[near & (p[start : i + 1] == p[i])], 1)
    return patches
