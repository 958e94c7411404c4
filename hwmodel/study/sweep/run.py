"""A sweep, from its file to its report, and one of its points as a full run."""

import json
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any
from uuid import uuid4

from ...core.errors import InputError
from ...core.files import StrPath, cache_dir, staged, write_atomically
from ...core.progress import notice, stage
from ...core.saved import FORMAT
from ...core.sharing import digest
from ..files import study_changes
from . import results
from .page import render_page
from .results import Result
from .saved import SUMMARY
from .search import search
from .space import COMMON, Point, SweepSettings, load_space
from .tables import tabulate
from .trial import Outcome, Trial
from .workers import Job, Runner, workers


def run_sweep(
    study: StrPath,
    *,
    data: StrPath | None = None,
    folds: int | None = None,
    set: Mapping[str, Any] | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    out: StrPath | None = None,
) -> dict[str, Any]:
    """Run the `[sweep]` of a preset or a TOML file; returns `sweep.json`, and writes only to `out`.

    Trials that have ended before, in this sweep or another, come from the cache.
    """
    settings, grids = load_space(study, study_changes(set, data, folds))
    size, first = sum(grid.size for grid in grids), next(iter(grids[0])).table
    if out is not None:
        _check_folder(Path(out))
    with workers(jobs, scheduler, name := uuid4().hex) as runner:
        sweep = _Sweep(settings, runner, name)
        if size <= settings.most_points:
            sweep.measure([point for grid in grids for point in grid])
        else:
            search(grids, settings.most_points, first.get("seed", 0), sweep.measure)
        found = sweep.results
        if all(each.error for each in found):
            raise InputError(f"{study}: every point failed; the first because {found[0].error}")
        results.mark_front(found, settings.energy)
        winners = results.fold_winners(found, settings.energy)
        chosen = {each.number for each in winners.values()}
        tested = {
            "all": found,
            "front": [each for each in found if each.on_front or each.number in chosen],
            "none": [],
        }[settings.test]
        sweep.score([each for each in tested if not each.error])
    sound = next(each for each in found if "error" not in each.validation[0]).validation[0]
    summary = {
        "format": FORMAT,
        "hwmodel": version("hwmodel"),
        "sweep": Path(study).stem,
        "settings": settings.model_dump(mode="json", exclude={"vary", "variants", "tables"}),
        "data": {"path": first.get("data", {}).get("path"), "simulated": sound["simulated"]},
        "folds": len(sound["n"]),
        "grid_points": size,
        "trials": {"run": sweep.n_run, "cached": sweep.n_cached},
        "nested_accuracy": results.nested_accuracy(winners),
        "points": [each.summary() for each in found],
        "effects": results.effects(found, settings.energy),
        "tables": tabulate(settings.tables, found, on_test=settings.test == "all"),
    }
    if out is not None:
        with stage("Drawing the report"), staged(out) as scratch:
            for file, text in [
                (SUMMARY, json.dumps(summary, indent=1, default=str) + "\n"),
                ("results.csv", results.table(found)),
                ("report.html", render_page(summary)),
            ]:
                (scratch / file).write_text(text, "utf-8", errors="backslashreplace")
    return summary


def _check_folder(folder: Path) -> None:
    """Before hours of work."""
    if (folder / "report.json").exists():
        raise InputError(f"{folder}: holds a run's report, which would be lost; write elsewhere")
    with staged(folder):
        pass


class _Sweep:
    def __init__(self, settings: SweepSettings, runner: Runner, name: str) -> None:
        self._settings, self._runner, self._name = settings, runner, name
        self.results: list[Result] = []
        self.n_run = self.n_cached = 0

    def measure(self, points: list[Point]) -> list[tuple[float, float] | None]:
        outcomes = self._outcomes(points, self._settings.validation_fraction, "Validating")
        numbers = range(len(self.results) + 1, len(self.results) + 1 + len(points))
        self.results += (fresh := [*map(Result, numbers, points, outcomes, strict=True)])
        energy = self._settings.energy
        return [None if each.error else (each.accuracy(), each.energy(energy)) for each in fresh]

    def score(self, chosen: list[Result]) -> None:
        outcomes = self._outcomes([each.point for each in chosen], None, "Testing")
        for result, test in zip(chosen, outcomes, strict=True):
            result.test = test

    def _outcomes(
        self, points: list[Point], fraction: float | None, title: str
    ) -> list[list[Outcome]]:
        known: dict[str, Outcome] = {}
        todo: dict[str, Trial] = {}

        def planned(trial: Trial) -> str:
            try:
                key = trial.key()
            except InputError as error:
                known[str(error)] = {"error": str(error)}
                return str(error)
            with suppress(OSError, ValueError):
                known[key] = json.loads(_kept_at(key).read_bytes())
                self.n_cached += 1
            if key not in known:
                todo[key] = trial
            return key

        repeats, before = range(self._settings.repeats), self.n_cached
        keys = [[planned(Trial(p.table, r, fraction, self._name)) for r in repeats] for p in points]
        if todo and self.n_cached > before == self.n_run == 0:
            notice(f"{self.n_cached:,} trials have ended before, and {len(todo):,} are left.")
        with stage(f"{title} {len(points):,} points", len(todo)) as advance:
            for key, outcome in self._runner(_ordered([*zip(todo.values(), todo, strict=True)])):
                known[key], self.n_run = outcome, self.n_run + 1
                if "error" not in outcome:
                    write_atomically(_kept_at(key), json.dumps(outcome).encode())
                advance(1)
        return [[known[key] for key in row] for row in keys]


def _kept_at(key: str) -> Path:
    return cache_dir() / "sweeps" / "trials" / f"{key}.json"


def _ordered(jobs: list[Job]) -> list[Job]:
    """The settings of the network take turns, so that no worker waits for another's features."""
    turns, seen = {}, Counter[str]()
    for trial, key in jobs:
        sections = (*COMMON, trial.table["network"])
        setting = digest([trial.table.get(each) for each in sections], trial.repeat)
        turns[key], seen[setting] = seen[setting], seen[setting] + 1
    return sorted(jobs, key=lambda job: turns[job[1]])
