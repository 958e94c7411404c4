"""One point with one seed: the work that a worker gets."""

import hashlib
import inspect
import json
import warnings
from dataclasses import replace
from functools import cache, lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from ...core.errors import HwmodelError, InputError
from ...core.files import cache_dir
from ...core.network import Labels
from ...core.sharing import digest, sharing
from ...events.datasets import Dataset, load_dataset
from ...events.recording import Recordings
from .. import evaluation, registry
from ..experiment import Experiment
from ..files import Table, with_paths
from .space import study_of

COSTED = 100  # validation recordings
HELD_EVENTS = 10_000_000  # a data set of fewer is read once by each worker
ENERGIES = ("active_j", "total_j", "low_j", "high_j")
LIBRARIES = ("numpy", "numba", "scipy", "scikit-learn")

Outcome = dict[str, Any]


class Trial(NamedTuple):
    table: Table
    repeat: int
    validation_fraction: float | None
    """None to score on the test recordings."""
    sweep: str
    """Names this start of the sweep, within which files are taken not to change."""

    def key(self) -> str:
        """Of all that decides the outcome: the study, its files' contents, and the code."""
        study = study_of(self.table, self.repeat)
        table = with_paths(study.model_dump(mode="json"), lambda path: _contents(path, self.sweep))
        sensors = [
            name for name, each in study if "sensor_size" in getattr(each, "model_fields_set", ())
        ]
        code = _code(Path(inspect.getfile(registry.network(study.network).Sections)).parent)
        return digest(table | {"description": ""}, sensors, self.validation_fraction, code)


def shared_folder(name: str) -> Path:
    return cache_dir() / "sweeps" / "shared" / name


def attempt(trial: Trial, key: str) -> Outcome:
    """A failure is an outcome too, with an `error`."""
    try:
        if trial.key() != key:
            raise InputError("this worker has other data, or another version of the code")
        with (
            sharing(shared_folder(trial.sweep)),
            threadpool_limits(1),
            warnings.catch_warnings(action="ignore"),
        ):
            return _outcome(trial)
    except Exception as error:
        return {"error": str(error) if isinstance(error, HwmodelError) else repr(error)}


def _outcome(trial: Trial) -> Outcome:
    study = study_of(trial.table, trial.repeat)
    reading = json.dumps(study.data.reading())
    experiment = Experiment(study, _dataset(study.data.path, study.seed, reading, trial.sweep))
    labels, fraction = experiment.dataset.labels, trial.validation_fraction
    outcome: Outcome = {"seed": study.seed, "right": [], "right_in_float": [], "n": []}
    for train, test in experiment.plan.splits:
        if fraction is not None:
            train, test = _inner_split(train, labels, fraction, study.seed)
        design = experiment.fit(train)
        in_float, in_hardware = experiment.assess(design, test)
        outcome["right"].append(int((in_hardware == labels[test]).sum()))
        outcome["right_in_float"].append(int((in_float == labels[test]).sum()))
        outcome["n"].append(len(test))
        if fraction is not None and "energy" not in outcome:
            energy = experiment.describe(design, test[:: -(-len(test) // COSTED)])["energy"]
            outcome["energy"] = {key: energy[key] for key in (*ENERGIES, "method")}
            outcome["energy"]["parts"] = [*energy.get("active_parts_j", ())]
            outcome["energy"]["waiting_parts"] = [*energy.get("waiting_parts_j", ())]
    return outcome | {"simulated": experiment.dataset.simulated}


def _inner_split(
    train: Labels, labels: Labels, fraction: float, seed: int
) -> tuple[Labels, Labels]:
    if np.bincount(labels[train]).min() < 2:
        raise InputError("validation needs two training recordings or more of each class")
    is_held = evaluation.held_out(labels[train], fraction, seed + 1)
    return train[~is_held], train[is_held]


@lru_cache(maxsize=4)
def _dataset(path: str | None, seed: int, reading: str, sweep: str) -> Dataset:
    dataset = load_dataset(path, seed=seed, **json.loads(reading))
    recordings = dataset.recordings
    if np.mean([*map(len, recordings.sample(10))]) * len(recordings) > HELD_EVENTS:
        return dataset
    return replace(dataset, recordings=Recordings(recordings.names, cache(recordings.__getitem__)))


@lru_cache(maxsize=64)
def _contents(path: str, sweep: str) -> str:
    """With the names, which give the classes."""
    root = Path(path)
    if not root.exists():
        raise InputError(f"{path}: no such file or folder")
    files = [root] if root.is_file() else sorted(root.rglob("*", recurse_symlinks=True))
    found = []
    for file in files:
        name = file.name if file == root else file.relative_to(root).as_posix()
        if file.is_file() and "/." not in f"/{name}":
            with file.open("rb") as stream:
                found.append((name, hashlib.file_digest(stream, "sha256").hexdigest()))
    return digest(found)


@cache
def _code(network: Path) -> str:
    """hwmodel's, and that of the network's folder if it lies elsewhere."""
    root = Path(__file__).parents[2]
    files = sorted([*root.rglob("*.py"), *root.rglob("*.toml")])
    files += [] if network.is_relative_to(root) else sorted(network.glob("*.py"))
    return digest([file.read_text("utf-8") for file in files], [*map(version, LIBRARIES)])
