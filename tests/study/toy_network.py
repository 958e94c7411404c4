"""A fourth network, which knows only `core.network`: the nearest mean of event counts."""

from dataclasses import dataclass

import numpy as np

from hwmodel.core.settings import Settings

IS_TRAINED_ELSEWHERE = False


class Toy(Settings):
    cell: int = 2


class Sections(Settings):
    toy: Toy = Toy()


@dataclass
class NearestMean:
    settings: Sections
    means: np.ndarray

    def arrays(self):
        return {"means": self.means}

    def predict(self, recordings, n_jobs):
        return self.assess(encode(self.settings, recordings, n_jobs))[1]

    def assess(self, encoded):
        return (np.abs(encoded[:, None] - self.means).sum(axis=2).argmin(axis=1),) * 2

    def describe(self, recordings):
        joules = 1e-12 * self.means.size
        energy = dict.fromkeys(["active_j", "total_j", "low_j", "high_j"], joules)
        return {"energy": energy | {"method": "A picojoule for each weight."}}

    def plots(self, recordings):
        return {"The means.": lambda figure: figure.add_subplot().imshow(self.means)}

    def hardware(self, notes):
        return self

    def export(self, folder, *, name, recordings, seed):
        np.savetxt(folder / "means.txt", self.means)

    def evaluate(self, recordings, folder, *, most, seed):
        return {}


def encode(settings, recordings, n_jobs):
    edges = np.arange(0, 17, settings.toy.cell)
    return np.array([np.histogram2d(e["y"], e["x"], edges)[0].ravel() for e in recordings])


def fit(settings, encoded, labels, seed):
    return NearestMean(settings, np.array([encoded[labels == i].mean(axis=0) for i in set(labels)]))


def restore(settings, arrays, n_classes):
    return NearestMean(settings, arrays["means"])
