"""Mean accuracies over groups of points, as a sweep's file asks for them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from .results import Result, shown
from .space import Column, Point, TableSettings, flattened

Tabulated = dict[str, Any]


def tabulate(
    tables: Iterable[TableSettings], results: list[Result], *, on_test: bool
) -> list[Tabulated]:
    """Those that any point belongs to."""
    points = [(_keys(each.point), each.accuracy(on_test)) for each in results if not each.error]
    found = []
    for table in tables:
        columns = {column.name: _cells(table, column, points) for column in table.columns}
        if any(columns.values()):
            found.append(_table(table.title, ", ".join(table.rows), table.draw, columns))
    return found


def averaged(sweeps: Sequence[Sequence[Tabulated]]) -> list[Tabulated]:
    """The cells that every sweep has, with the same weight for each sweep."""
    found = []
    for table in sweeps[0]:
        twins = [each for tables in sweeps for each in tables if each["title"] == table["title"]]
        columns: dict[str, dict[str, Any]] = {name: {} for name in table["columns"]}
        for name, cells in table["columns"].items():
            for row in cells:
                same = [each["columns"].get(name, {}).get(row) for each in twins]
                if len(same) == len(sweeps) and all(same):
                    columns[name][row] = _cell([each["accuracy"] for each in same], None)
        if any(columns.values()):
            found.append(_table(table["title"], table["keys"], table["draw"], columns))
    return found


def _keys(point: Point) -> dict[str, Any]:
    return flattened(point.table) | flattened(point.values) | {"variant": point.variant}


def _table(title: str, keys: str, draw: str | None, columns: Mapping[str, Any]) -> Tabulated:
    rows = [*dict.fromkeys(row for cells in columns.values() for row in cells)]
    with suppress(ValueError):  # unless they are all numbers, in the order of the grid
        rows = sorted(rows, key=float)
    kept = {name: cells for name, cells in columns.items() if cells}
    return {"title": title, "keys": keys, "draw": draw, "rows": rows, "columns": kept}


def _cells(
    table: TableSettings, column: Column, points: list[tuple[dict[str, Any], float]]
) -> dict[str, Any]:
    groups, wanted = defaultdict(list), [*table.where.items(), *column.where.items()]
    for study, accuracy in points:
        if all(study.get(key) in values for key, values in wanted):
            groups[" ".join(shown(study[key]) for key in table.rows if key in study)].append(
                accuracy
            )
    return {row: _cell(each, column.published.get(row)) for row, each in groups.items()}


def _cell(accuracies: list[float], published: float | None) -> dict[str, Any]:
    return {
        "accuracy": float(np.mean(accuracies)),
        "deviation": float(np.std(accuracies)),
        "points": len(accuracies),
        "published": published,
    }
