"""A sweep file, and the points that it spans."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice, product
from math import prod
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BeforeValidator, Field

from ...core.errors import InputError
from ...core.files import StrPath
from ...core.settings import Settings
from ..experiment import check_folds
from ..files import Table, merge, presets, read_study, with_paths
from ..settings import Study, validate

MOST_POINTS = 100_000
TRIED = 1000  # points, before a variant counts as impossible
COMMON = ("seed", "data", "noise", "prepare")  # which a variant with another preset keeps


def flattened(table: Any, prefix: str = "") -> Any:
    """Sections as keys with dots."""
    if not isinstance(table, Mapping):
        return table
    flat: Table = {}
    for key, value in table.items():
        is_section = isinstance(value, Mapping)
        flat |= flattened(value, f"{prefix}{key}.") if is_section else {prefix + key: value}
    return flat


Values = Annotated[dict[str, Annotated[list[Any], Field(min_length=1)]], BeforeValidator(flattened)]


Published = Annotated[dict[str, Annotated[float, Field(gt=0, le=1)]], BeforeValidator(flattened)]


class Variant(Settings):
    name: str
    preset: str | None = None
    """To start from, in place of the file's network."""
    set: dict[str, Any] = Field(default_factory=dict)
    vary: Values = Field(default_factory=dict)


class Column(Settings):
    name: str = "accuracy"
    where: Values = Field(default_factory=dict)
    """The values that a point must have for these keys, and for `variant`."""
    published: Published = Field(default_factory=dict)
    """Accuracies to show beside these, by row."""


class TableSettings(Settings):
    title: str
    rows: tuple[str, ...] = Field(min_length=1)
    """The keys whose values name a row."""
    where: Values = Field(default_factory=dict)
    columns: tuple[Column, ...] = (Column(),)
    draw: Literal["line", "bars"] | None = None


class SweepSettings(Settings):
    vary: Values = Field(default_factory=dict)
    """A list of values for each key of the study."""
    variants: tuple[Variant, ...] = ()
    """Each has a grid of its own, within that of `vary`."""
    only: Values = Field(default_factory=dict)
    """The part of the grid to run: some of the values of keys that vary, or of `variant`."""
    tables: tuple[TableSettings, ...] = ()
    """For the report."""
    repeats: int = Field(default=1, ge=1, le=1000)
    """Seeds for each point, counted up from the study's."""
    most_points: int = Field(default=1000, ge=1, le=MOST_POINTS)
    """Of a larger grid, so many are searched."""
    energy: Literal["active_j", "total_j"] = "active_j"
    """The one that the front weighs against accuracy."""
    validation_fraction: float = Field(default=0.2, gt=0, lt=1)
    """The share of each class's training recordings that points are compared on."""
    test: Literal["front", "all", "none"] = "front"
    """The points that are scored on the test recordings."""


class Section(Settings):
    sweep: SweepSettings


class Point(NamedTuple):
    variant: str
    values: Table
    table: Table
    """Its study, not yet validated."""


@dataclass(frozen=True)
class Grid:
    name: str
    base: Table
    vary: dict[str, list[Any]]

    @property
    def size(self) -> int:
        return prod(map(len, self.vary.values()))

    def point(self, values: Any) -> Point:
        chosen = dict(zip(self.vary, values, strict=True))
        table = with_paths(merge(self.base, chosen), lambda path: str(Path(path).resolve()))
        return Point(self.name, chosen, table)

    def within(self, only: dict[str, list[Any]]) -> Grid | None:
        vary = {
            key: [each for each in values if each in only.get(key, values)]
            for key, values in self.vary.items()
        }
        is_chosen = self.name in only.get("variant", [self.name]) and all(vary.values())
        return Grid(self.name, self.base, vary) if is_chosen else None

    def __iter__(self) -> Iterator[Point]:
        return map(self.point, product(*self.vary.values()))


def study_of(table: Table, repeat: int = 0) -> Study:
    study = validate(table)
    check_folds(study, "the network")
    return validate(table | {"seed": study.seed + repeat}) if repeat else study


def load_space(study: StrPath, changes: Mapping[str, Any]) -> tuple[SweepSettings, list[Grid]]:
    """A mistake that spoils a whole variant is refused at once."""
    table = merge(read_study(study), changes)
    try:
        if "sweep" not in table:
            raise InputError("has no [sweep] section")
        settings = Section.checked({"sweep": table.pop("sweep")}).sweep
        variants = settings.variants or [Variant(name=str(table.get("network")))]
        _check_unique([variant.name for variant in variants], "sweep.variants", "name")
        grids = [_grid(table, settings, variant) for variant in variants]
        _check_keys(settings, grids)
        if not (grids := [part for grid in grids if (part := grid.within(settings.only))]):
            raise InputError("sweep.only leaves no point")
    except InputError as error:
        raise InputError(f"{study}: {error}") from error
    return settings, grids


def _check_keys(settings: SweepSettings, grids: list[Grid]) -> None:
    """A slip in a filter would silently run or show something else."""
    varied = defaultdict(list, variant=[grid.name for grid in grids])
    for key, values in (item for grid in grids for item in grid.vary.items()):
        varied[key] += values
    _check_values(settings.only, varied, "sweep.only.")
    known = defaultdict[str, list[Any]](list)
    parts = [{key: value} for key, values in varied.items() for value in values]
    for part in [*parts, *(grid.base for grid in grids)]:
        for key, value in flattened(part).items():
            known[key].append(value)
    _check_unique([table.title for table in settings.tables], "sweep.tables", "title")
    for table in settings.tables:
        _check_unique([each.name for each in table.columns], "a table's columns", "name")
        rows: dict[str, list[Any]] = {key: [] for key in table.rows}
        for wanted in [rows, table.where, *(each.where for each in table.columns)]:
            _check_values(wanted, known, f"in the table {table.title!r}, ")


def _check_values(wanted: Mapping[str, Any], known: Mapping[str, Any], where: str) -> None:
    for key, values in wanted.items():
        if key not in known:
            raise InputError(f"{where}{key} is no key of the grid")
        if strays := [each for each in values if each not in known[key]]:
            raise InputError(f"{where}{key} has {strays[0]!r}, which no point has")


def _check_unique(names: list[str], what: str, kind: str) -> None:
    if len({*names}) < len(names):
        raise InputError(f"each of {what} needs a {kind} of its own")


def _grid(table: Table, settings: SweepSettings, variant: Variant) -> Grid:
    if variant.preset is not None:
        if variant.preset not in presets():
            raise InputError(f"a variant's preset must be one of {', '.join(presets())}")
        own = {key: value for key, value in read_study(variant.preset).items() if key != "sweep"}
        table = merge(own, {key: table[key] for key in COMMON if key in table})
    grid = Grid(variant.name, merge(table, variant.set), settings.vary | variant.vary)
    if "data.folds" in grid.vary or "data.folds" in flattened(variant.set):
        raise InputError("data.folds must be the same for every point")
    errors = []
    for point in islice(grid, TRIED):
        try:
            study_of(point.table)
            return grid
        except InputError as error:
            errors.append(error)
    raise errors[0]
