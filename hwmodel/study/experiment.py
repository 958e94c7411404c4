"""A study's network on its data set, to be fitted and assessed on any split."""

from typing import Any

from ..core.errors import InputError
from ..core.network import Design, Labels
from ..core.sharing import given
from ..events.datasets import Dataset
from . import evaluation, registry
from .settings import Study, with_sensor


def check_folds(study: Study, name: object) -> None:
    if registry.network(study.network).IS_TRAINED_ELSEWHERE and study.data.folds:
        raise InputError(
            f"{name}: was trained elsewhere, perhaps on these recordings, so folds would not be "
            "held out; use a data set's Test split"
        )


class Experiment:
    def __init__(self, study: Study, dataset: Dataset) -> None:
        self.study, self.dataset = (study := with_sensor(study, dataset)), dataset
        self._network = registry.network(study.network)
        is_foreign = self._network.IS_TRAINED_ELSEWHERE
        self.plan = evaluation.plan(dataset, study.data, study.seed, is_foreign=is_foreign)
        self.recordings = study.prepare.apply(study.noise.apply(dataset.recordings, study.seed))
        self._encodings: dict[bool, Any] = {}

    def fit(self, train: Labels | None) -> Design:
        """On these recordings, or on all."""
        noise, labels = self.study.noise, self.dataset.labels
        encoded = self._encoded(is_noisy := noise.in_training and not noise.is_silent)
        if train is not None:
            encoded, labels = encoded[train], labels[train]
        with self._given(is_noisy, train):
            return self._network.fit(self.study, encoded, labels, self.study.seed)

    def assess(self, design: Design, test: Labels) -> tuple[Labels, Labels]:
        encoded = self._encoded(is_noisy := not self.study.noise.is_silent)
        with self._given(is_noisy, test):
            return design.assess(encoded[test])

    def describe(self, design: Design, test: Labels) -> dict[str, Any]:
        with self._given(not self.study.noise.is_silent, test):
            return design.describe(self.recordings[test])

    def _encoded(self, is_noisy: bool) -> Any:
        if is_noisy not in self._encodings:
            clean = self.study.prepare.apply(self.dataset.recordings)
            with self._given(is_noisy, None):
                encoded = self._network.encode(
                    self.study, self.recordings if is_noisy else clean, -1
                )
            self._encodings[is_noisy] = encoded
        return self._encodings[is_noisy]

    def _given(self, is_noisy: bool, chosen: Labels | None) -> Any:
        """All that decides which events a network sees."""
        study = self.study
        seed = study.seed if is_noisy or self.dataset.simulated else None
        noise = study.noise if is_noisy else None
        return given(study.data.path, study.data.reading(), seed, noise, study.prepare, chosen)
