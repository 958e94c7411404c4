"""Fitting the camera simulator to real recordings of known images."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter
from scipy.optimize import least_squares

from .camera import MARGIN, Camera, Floats
from .recording import Events

BIN_US = 10_000
STEP = 0.4  # for slopes, in units of each parameter's scale
START: dict[str, Any] = {
    "origin": (-1.0, -2.5),
    "saccades": ((0, 100, 2, 5), (100, 100, 2, -5), (210, 100, -4, 0)),
    "ink": 0.5,
    "blur_px": 0.7,
    "threshold": 0.15,
}


def fit_camera(images: NDArray[Any], recordings: Sequence[Events]) -> Camera:
    """Fit noise, motion, optics, jitter and event rate, starting from a triangle of saccades.

    `images[i]` is what `recordings[i]` shows, on a background that fills the sensor's corners.
    """
    shape = (images.shape[1] + 2 * MARGIN, images.shape[2] + 2 * MARGIN)
    duration_us = round(np.mean([events["t"].max() for events in recordings]))
    real = np.stack([_frames(events, duration_us, shape) for events in recordings])

    # The median pixel of the corners sees no ink and is not hot.
    edge = [0, 1, 2, -3, -2, -1]
    corners = real[..., edge, :][..., edge].sum(axis=(0, 1)).reshape(2, -1)
    noise_hz = np.median(corners, axis=1) / len(recordings) / (duration_us / 1e6)
    fixed = {"duration_us": duration_us, "noise_hz": tuple(noise_hz), "jitter_px": 0}

    def simulate(settings: dict[str, Any]) -> Floats:
        simulated = Camera(**settings).record_all(images)
        return np.stack([_frames(events, duration_us, shape) for events in simulated])

    def unpack(values: Floats) -> dict[str, Any]:
        saccades = values[2:14].reshape(3, 4).tolist()
        optics = dict(zip(("ink", "blur_px", "threshold"), values[14:], strict=True))
        return {**fixed, **optics, "origin": tuple(values[:2]), "saccades": saccades}

    # Smoothing forgives the small errors that would otherwise reward a camera with few events.
    def residual(values: Floats) -> Floats:
        difference = simulate(unpack(values)) - real
        return gaussian_filter(difference, 1, axes=(3, 4))[..., ::2, ::2].ravel()

    start = np.concatenate([np.ravel(value) for value in START.values()])
    scale = np.array([1, 1, *[20, 20, 1, 1] * 3, 0.1, 0.5, 0.03])
    lowest = (np.array([*[-np.inf] * 14, 0.01, 0, 0.02]) - start) / scale

    def slopes(offset: Floats) -> Floats:
        """Events come whole, so differences need a step large enough to move some."""
        ends = [
            [residual(start + np.maximum(offset + sign * step, lowest) * scale) for sign in (1, -1)]
            for step in STEP * np.eye(len(start))
        ]
        return np.stack([(above - below) / (2 * STEP) for above, below in ends], axis=1)

    best = least_squares(
        lambda offset: residual(start + offset * scale),
        np.zeros(len(start)),
        slopes,
        bounds=(lowest, np.inf),
        ftol=1e-3,
        max_nfev=20,
    )
    settings = unpack(start + best.x * scale)
    for _ in range(5):
        settings["threshold"] *= (simulate(settings).sum() / real.sum()) ** 0.8
    offsets = _centroids(real) - _centroids(simulate(settings))
    return Camera(**settings | {"jitter_px": offsets.std(axis=0).mean()})


def _frames(events: Events, duration_us: int, shape: tuple[int, int]) -> Floats:
    """Counts, [time bin, polarity, y, x]."""
    size = (duration_us // BIN_US + 1, 2, *shape)
    cells = (events["t"] // BIN_US, events["p"], events["y"], events["x"])
    flat = np.ravel_multi_index(cells, size, mode="clip")
    return np.bincount(flat, minlength=np.prod(size)).reshape(size).astype(np.float64)


def _centroids(frames: Floats) -> Floats:
    images = frames.sum(axis=(1, 2))
    return np.einsum("nyx,cyx->nc", images, np.indices(images.shape[1:])) / images.sum(
        axis=(1, 2)
    ).reshape(-1, 1)
