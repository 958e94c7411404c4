"""From the outcomes of trials to points, their front and their table."""

import csv
import io
import json
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import stats

from ...core.text import as_text
from ..evaluation import wilson_interval
from .space import Point
from .trial import ENERGIES, Outcome


@dataclass
class Result:
    number: int
    point: Point
    validation: list[Outcome]
    """For each seed."""
    test: list[Outcome] = field(default_factory=list)
    on_front: bool = False

    @property
    def error(self) -> str | None:
        return next(
            (each["error"] for each in self.validation + self.test if "error" in each), None
        )

    def accuracy(self, on_test: bool = False) -> float:
        return float(np.mean([*map(_share, self.test if on_test else self.validation)]))

    def energy(self, kind: str) -> float:
        return float(np.mean([each["energy"][kind] for each in self.validation]))

    def summary(self) -> dict[str, Any]:
        found = {"point": self.number, "variant": self.point.variant, "values": self.point.values}
        found |= {"error": self.error, "on_front": self.on_front, "study": self.point.table}
        if any("error" in each for each in self.validation):
            return found | dict.fromkeys(["validation", "test", "energy"])
        energy = self.validation[0]["energy"] | {kind: self.energy(kind) for kind in ENERGIES}
        test = None if self.error or not self.test else _accuracy(self.test)
        return found | {"validation": _accuracy(self.validation), "test": test, "energy": energy}


def mark_front(results: list[Result], energy: str) -> None:
    """The points that no cheaper one equals in accuracy; of twins, the first."""
    sound, best = [each for each in results if not each.error], -1.0
    for result in sorted(sound, key=lambda each: (each.energy(energy), -each.accuracy())):
        result.on_front, best = result.accuracy() > best, max(result.accuracy(), best)


def fold_winners(results: list[Result], energy: str) -> dict[tuple[int, int], Result]:
    """For each seed and fold, the best on its validation recordings; of equals, the cheapest."""
    sound = sorted((each for each in results if not each.error), key=lambda e: e.energy(energy))

    def winner(repeat: int, fold: int) -> Result:
        outcomes = [each.validation[repeat] for each in sound]
        return sound[np.argmax([each["right"][fold] / each["n"][fold] for each in outcomes])]

    places = np.ndindex(len(sound[0].validation), len(sound[0].validation[0]["n"]))
    return {(repeat, fold): winner(repeat, fold) for repeat, fold in places}


def nested_accuracy(winners: dict[tuple[int, int], Result]) -> float | None:
    """Of choosing a point by validation, on test recordings that had no part in that choice."""
    if any(each.error or not each.test for each in winners.values()):
        return None
    counts = [
        (each.test[repeat]["right"][fold], each.test[repeat]["n"][fold])
        for (repeat, fold), each in winners.items()
    ]
    return float(np.divide(*np.sum(counts, axis=0)))


def effects(results: list[Result], energy: str) -> list[dict[str, Any]]:
    """For each variant, key and value, the means over the points that have it."""
    groups = defaultdict[tuple[str, str], dict[str, list[Result]]](lambda: defaultdict(list))
    for result in results:
        for key, value in result.point.values.items() if not result.error else ():
            groups[result.point.variant, key][shown(value)].append(result)
    return [
        {"variant": variant, "key": key, "values": [_effect(*each, energy) for each in by.items()]}
        for (variant, key), by in groups.items()
        if len(by) > 1
    ]


def table(results: list[Result]) -> str:
    """A row for each point and seed."""
    keys = [*dict.fromkeys(key for each in results for key in each.point.values if key != "seed")]
    columns = ["point", "variant", *keys, "seed", "validation_accuracy", "validation_float"]
    columns += [
        "validation_n",
        "test_accuracy",
        "test_float",
        "test_n",
        *ENERGIES,
        "on_front",
        "error",
    ]
    writer = csv.DictWriter(
        text := io.StringIO(), columns, extrasaction="ignore", lineterminator="\n"
    )
    writer.writeheader()
    for result in results:
        for repeat, outcome in enumerate(result.validation):
            row = {"point": result.number, "variant": result.point.variant, **result.point.values}
            row |= {"on_front": result.on_front, **outcome, **outcome.get("energy", {})}
            for name, each in [
                ("validation", outcome),
                *(("test", e) for e in result.test[repeat:][:1]),
            ]:
                if "error" in each:
                    row["error"] = each["error"]
                else:
                    row |= {f"{name}_accuracy": _share(each), f"{name}_n": sum(each["n"])}
                    row[f"{name}_float"] = _share(each, "right_in_float")
            writer.writerow({key: as_text(shown(value)) for key, value in row.items()})
    return text.getvalue()


def shown(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, default=str).removesuffix(".0")


def _share(outcome: Outcome, right: str = "right") -> float:
    return sum(outcome[right]) / sum(outcome["n"])


def _accuracy(outcomes: list[Outcome]) -> dict[str, Any]:
    """Further seeds see the same recordings again, so they do not narrow the interval."""
    shares, n = [*map(_share, outcomes)], sum(outcomes[0]["n"])
    return {
        "accuracy": float(np.mean(shares)),
        "n": n,
        "ci95": wilson_interval(round(np.mean(shares) * n), n),
        "seeds": shares,
    }


def _effect(value: str, results: list[Result], energy: str) -> dict[str, Any]:
    accuracies = [each.accuracy() for each in results]
    count, spread = len(results), None
    if count > 1:
        spread = float(stats.t.ppf(0.975, count - 1) * np.std(accuracies, ddof=1) / count**0.5)
    return {
        "value": value,
        "points": count,
        "accuracy": float(np.mean(accuracies)),
        "half_ci95": spread,
        "energy_j": float(stats.gmean([each.energy(energy) for each in results])),
    }
