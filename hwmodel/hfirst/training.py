"""From recordings to a linear classifier on C1's counts, with the aids that the thesis lacks."""

from dataclasses import replace
from functools import lru_cache, partial
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from ..core.jit import kernel
from ..core.network import Labels
from ..core.settings import Settings
from ..events.recording import Events, Recordings, SensorSize, checked
from ..readout.linear import Linear
from ..readout.params import Classifier, ReadoutParams
from .params import HFirstParams

Floats = NDArray[np.float64]


class Readout(ReadoutParams):
    classifier: Literal[Classifier, "templates"] = "liblinear"  # type: ignore[assignment]
    """`templates` is S2 and C2; `libsvm` is one-against-one; the rest have an output per class."""
    blur_cells: float = Field(default=0, ge=0, le=100)
    """Train on counts blurred by a Gaussian this wide, which then folds into the weights."""
    blur_orientations: float = Field(default=0, ge=0, le=100)
    """The same over neighbouring orientations."""
    keep: float = Field(default=1, gt=0, le=1)
    """The share of the counts that get weights: those that move the scores most."""
    stop_margin: float | None = Field(default=None, ge=0)
    """Drop the rest of a recording once a class leads by this at the end of a time bin."""


class Training(Settings):
    copies: int = Field(default=0, ge=0, le=1000)
    """Of each training recording, moved at random, to train on as well."""
    most_copies: int = Field(default=20_000, ge=0)
    """In all; a large training set needs few, and has no room for many."""
    shift: float = Field(default=1, ge=0, le=1000)
    """The most pixels that a copy moves along each axis."""
    rotation_deg: float = Field(default=0, ge=0, le=180)
    """The most that a copy turns."""
    zoom: float = Field(default=0, ge=0, lt=1)
    """The largest share by which a copy grows or shrinks along each axis."""
    shear: float = Field(default=0, ge=0, le=1)
    """The most columns that a copy leans over in each row."""
    learn_kernels: bool = False
    """Cluster the training recordings' patches, in place of the Gabor kernels."""

    def originals(self, count: int) -> Labels:
        """Which of so many recordings each copy is of."""
        total = min(self.copies * count, self.most_copies)
        return np.arange(total) * count // max(total, 1)

    def copied(self, recordings: Recordings, size: SensorSize, seed: int) -> Recordings:
        originals = self.originals(len(recordings))

        @lru_cache(maxsize=64)  # the copies of one come together
        def original(i: int) -> Events:
            return checked(recordings[i], size, recordings.names[i])

        def load(i: int) -> Events:
            return self._moved(
                original(int(originals[i])), size, np.random.default_rng([seed, i, 2])
            )

        return Recordings(recordings[originals].names, load)

    def _moved(self, events: Events, size: SensorSize, rng: np.random.Generator) -> Events:
        most = (np.radians(self.rotation_deg), self.shear, *[self.zoom, self.shift] * 2)
        angle, shear, wider, right, taller, down = rng.uniform(-1, 1, 6) * most
        turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        matrix, middle = turn @ [[1 + wider, shear], [0, 1 + taller]], (np.array(size) - 1) / 2
        return _mapped(events, matrix, middle - matrix @ middle + [right, down], *size)


@kernel
def _mapped(events: Events, matrix: Floats, offset: Floats, width: int, height: int) -> Events:
    """Without those that leave the sensor."""
    moved, count = np.empty_like(events), 0
    for event in events:
        x = np.rint(matrix[0, 0] * event.x + matrix[0, 1] * event.y + offset[0])
        y = np.rint(matrix[1, 0] * event.x + matrix[1, 1] * event.y + offset[1])
        if 0 <= x < width and 0 <= y < height:
            copy, count = moved[count], count + 1
            copy.t, copy.x, copy.y, copy.p = event.t, x, y, event.p
    return moved[:count]


def train_linear(
    counts: NDArray[Any], labels: Labels, params: HFirstParams, readout: Readout, seed: int
) -> Linear:
    from ..readout.training import train

    if readout.stop_margin is not None:  # it must also know recordings that are cut short
        heard = np.random.default_rng(seed).integers(1, params.time_bins, (len(counts), 1))
        cut = counts * (np.arange(params.n_features) // params.n_neurons < heard)
        counts, labels = np.vstack([counts, cut]), np.tile(labels, 2)
    blur = (
        partial(_blur, params, readout) if readout.blur_cells or readout.blur_orientations else None
    )
    model = train(counts, labels, readout, seed, blur=blur)
    if readout.keep < 1:
        sway = model.weights.std(axis=0) * model.intake.inputs(counts).std(axis=0)
        rank = (-sway).argsort(kind="stable").argsort()
        kept = rank < max(round(readout.keep * len(rank)), 2)
        model = train(counts, labels, readout, seed, blur=blur, kept=kept)
    return replace(
        model, intake=model.intake._replace(bins=params.time_bins, margin=readout.stop_margin)
    )


def _blur(params: HFirstParams, readout: Readout, rows: Floats) -> Floats:
    from scipy.ndimage import gaussian_filter

    sigmas = (0, readout.blur_cells, readout.blur_cells, readout.blur_orientations)
    maps = rows.reshape(-1, *params.feature_shape[1:])
    return gaussian_filter(maps, sigmas, mode=[*["constant"] * 3, "wrap"]).reshape(rows.shape)
