"""Recordings as the still images that SSLCA takes."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, TransformerMixin

from ..core.settings import Settings
from ..events.recording import Events, SensorSize, Side, as_recordings, checked


class _Sensor(Settings):
    sensor_size: tuple[Side, Side]


class Intensities(TransformerMixin, BaseEstimator):
    """Each pixel's ON events over the largest such count in the recording. Nothing is learned."""

    def __init__(self, sensor_size: SensorSize = (34, 34)) -> None:
        self.sensor_size = sensor_size

    def fit(self, X: Iterable[Events], y: ArrayLike | None = None) -> Self:
        _Sensor.of(self)
        return self

    def transform(self, X: Iterable[Events]) -> NDArray[np.float64]:
        """A row per recording, flattened [y, x]."""
        (width, height), recordings = _Sensor.of(self).sensor_size, as_recordings(X)
        counts = np.zeros((len(recordings), width * height))
        for i, name in enumerate(recordings.names):
            events = checked(recordings[i], (width, height), name)
            pixels = events["y"].astype(np.intp) * width + events["x"]
            counts[i] = np.bincount(pixels, events["p"], width * height)
        counts /= counts.max(axis=1, keepdims=True, initial=1)
        return counts

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        tags.input_tags.two_d_array = False
        return tags
