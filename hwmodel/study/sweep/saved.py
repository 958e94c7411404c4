"""What can be done with sweeps that have ended."""

import json
import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import tomli_w
from jinja2 import UndefinedError

from ...core.errors import InputError
from ...core.files import StrPath, read_bytes, write_atomically
from ...core.saved import FORMAT
from ..run import run_study
from .page import front_of, render_average, split_of
from .tables import Tabulated, averaged

SUMMARY = "sweep.json"
DAMAGE = (
    ArithmeticError,
    AttributeError,
    LookupError,
    RecursionError,
    TypeError,
    UndefinedError,
    ValueError,
)


def pick(
    sweep: StrPath, point: int | str, *, hardware: bool = True, out: StrPath | None = None
) -> dict[str, Any]:
    """`run_study` of a point in a sweep's folder: its number, or "best" on validation.

    A share such as "90%" is the cheapest point that reaches it.
    """
    with _blamed_on(path := Path(sweep, SUMMARY)):
        summary = _summary(path)
        points = {str(each["point"]): each for each in summary["points"]}
        points["best"] = front_of(summary)[-1]
        if re.fullmatch(r"\d+(\.\d+)?%", str(point)):
            points[str(point)] = _cheapest(front_of(summary), str(point), path)
        if str(point) not in points:
            raise InputError(
                f"{path}: has the points 1 to {len(points) - 1}, best, or as 90%, not {point!r}"
            )
        number, text = int(points[str(point)]["point"]), tomli_w.dumps(points[str(point)]["study"])
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, f"point-{number}.toml")).write_text(text, "utf-8")
        return run_study(file, hardware=hardware, out=out)


def average_sweeps(sweeps: Iterable[StrPath], *, out: StrPath | None = None) -> list[Tabulated]:
    """The tables that these sweeps' folders have in common; `out` gets `average.html`."""
    paths = [Path(each, SUMMARY) for each in sweeps]
    with _blamed_on(names := " or ".join(map(str, paths))):
        summaries = [*map(_summary, paths)]
        if len(splits := {split_of(each) for each in summaries}) > 1:
            raise InputError(
                f"{names}: some tables hold {' accuracies, and some '.join(sorted(splits))}"
            )
        if not (tables := averaged([each.get("tables", []) for each in summaries])):
            raise InputError(f"{names}: has no table in common with the others")
        page = render_average(summaries, tables)
    if out is not None:
        write_atomically(Path(out, "average.html"), page.encode(errors="backslashreplace"))
    return tables


def _cheapest(front: list[dict[str, Any]], share: str, path: Path) -> dict[str, Any]:
    for point in front:
        if round(accuracy := point["validation"]["accuracy"] * 100, 9) >= float(share[:-1]):
            return point
    raise InputError(
        f"{path}: no point reaches {share} on validation; the best has {accuracy:.1f}%"
    )


def _summary(path: Path) -> dict[str, Any]:
    with _blamed_on(path):
        if (summary := json.loads(read_bytes(path)))["format"] > FORMAT:
            raise InputError(f"{path}: has format {summary['format']}, which needs a newer hwmodel")
        return summary


@contextmanager
def _blamed_on(name: object) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except DAMAGE as error:
        raise InputError(f"{name}: damaged, or not a sweep's summary: {error!r}") from error
