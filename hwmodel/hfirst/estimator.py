"""HFirst for scikit-learn."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from ..core.errors import InputError
from ..events.recording import Events, SensorSize
from .kernel import Kernel
from .params import HFirstParams, TemplateParams
from .reference import Spikes
from .templates import Templates


class HFirst(TransformerMixin, BaseEstimator):
    """Turn recordings into C1 spike counts. Nothing is learned, so `fit` only checks parameters.

    The parameters are those of a study's `[hfirst]` section; see docs/hfirst.md. `n_jobs` counts
    threads, and never changes the result.
    """

    def __init__(
        self,
        sensor_size: SensorSize = (34, 34),
        *,
        threshold: int = 150,
        leak: int = 25,
        refractory: int = 5,
        polarity: str = "on",
        tick_us: int = 1000,
        orientations: int = 12,
        kernel_size: int = 7,
        sigma: float = 2.8,
        wavelength: float = 5.0,
        gamma: float = 0.3,
        pool: int = 4,
        partial_cells: bool = True,
        potential_bits: int = 16,
        time_bins: int = 1,
        bin_ticks: int = 100,
        n_jobs: int | None = 1,
    ) -> None:
        self.sensor_size = sensor_size
        self.threshold = threshold
        self.leak = leak
        self.refractory = refractory
        self.polarity = polarity
        self.tick_us = tick_us
        self.orientations = orientations
        self.kernel_size = kernel_size
        self.sigma = sigma
        self.wavelength = wavelength
        self.gamma = gamma
        self.pool = pool
        self.partial_cells = partial_cells
        self.potential_bits = potential_bits
        self.time_bins = time_bins
        self.bin_ticks = bin_ticks
        self.n_jobs = n_jobs

    @property
    def params(self) -> HFirstParams:
        """The validated parameters; `params.kernels` is [orientation, y, x]."""
        return HFirstParams.of(self)

    def fit(self, X: Iterable[Events], y: ArrayLike | None = None) -> Self:
        HFirstParams.of(self)
        return self

    def transform(self, X: Iterable[Events]) -> NDArray[np.int32]:
        """A row per recording, flattened [time bin, polarity, y, x, orientation]; OFF is first."""
        return Kernel(self.params).counts(X, self.n_jobs)

    def fit_transform(self, X: Iterable[Events], y: ArrayLike | None = None) -> NDArray[np.int32]:
        return self.transform(X)

    def spikes(self, events: Events) -> Spikes:
        """Every S1 and C1 spike of one recording."""
        return Kernel(self.params).spikes(events)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        tags.input_tags.two_d_array = False
        return tags


class HFirstTemplates(ClassifierMixin, BaseEstimator):
    """The whole original network, from recordings to labels: `hfirst`, then S2 and C2.

    The other parameters are those of a study's `[templates]` section; see docs/hfirst.md.

    Attributes:
        classes_: The labels, sorted.
        silent_label_: The answer when no class spikes: a negative number that is no class's, or "".
        templates_: The classifier; `templates_.weights` is [class, feature].
    """

    def __init__(
        self,
        hfirst: HFirst | None = None,
        *,
        threshold: int = 1500,
        leak: int = 10,
        refractory: int = 5,
        c2_refractory: int = 5,
        potential_bits: int = 16,
    ) -> None:
        self.hfirst = hfirst
        self.threshold = threshold
        self.leak = leak
        self.refractory = refractory
        self.c2_refractory = c2_refractory
        self.potential_bits = potential_bits

    def fit(self, X: Iterable[Events], y: ArrayLike) -> Self:
        params, counts = TemplateParams.of(self), (self.hfirst or HFirst()).transform(X)
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(labels) != len(counts):
            raise InputError(f"Got {len(counts)} recordings, but {len(labels)} labels")
        if len(self.classes_) < 2:
            raise InputError(f"A classifier needs two classes or more, not {self.classes_}")
        numeric = self.classes_.dtype.kind in "biuf"
        self.silent_label_ = min(int(self.classes_[0]), 0) - 1 if numeric else ""
        self.templates_ = Templates.learn(counts, labels, params)
        return self

    def predict(self, X: Iterable[Events]) -> NDArray[Any]:
        check_is_fitted(self)
        hfirst = self.hfirst or HFirst()
        labels = self.templates_.predict(Kernel(hfirst.params), X, hfirst.n_jobs)
        return np.array([*self.classes_.tolist(), self.silent_label_])[labels]  # SILENT is last
