"""A sweep's report as one self-contained page."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, NullFormatter, PercentFormatter

from ...core.templates import render
from ..page import image
from ..summary import si
from .results import shown

MARKERS, MOST_LABELS, MOST_EFFECTS, ACROSS = "os^Dv<>PX", 20, 24, 3

Summary = Mapping[str, Any]


def front_of(summary: Summary) -> list[dict[str, Any]]:
    """From the cheapest."""
    front = [each for each in summary["points"] if each["on_front"]]
    return sorted(front, key=lambda each: each["validation"]["accuracy"])


def split_of(summary: Summary) -> str:
    """The recordings on which its tables were scored."""
    return "test" if summary["settings"]["test"] == "all" else "validation"


def settings_of(point: Mapping[str, Any]) -> str:
    return ", ".join(f"{key} = {shown(value)}" for key, value in point["values"].items())


def render_page(summary: Summary) -> str:
    effects = summary["effects"][:MOST_EFFECTS]
    return render(
        "hwmodel.study",
        "sweep.html",
        sweep=summary,
        front=front_of(summary),
        failed=[each for each in summary["points"] if each["error"]],
        energies={each["variant"]: each["energy"] for each in summary["points"] if each["energy"]},
        front_image=image(partial(_draw_front, summary)),
        effects_image=effects and image(partial(_draw_effects, effects)),
        settings_of=settings_of,
        si=si,
        tables=_pictured(summary["tables"]),
        accuracy_is=f"Mean {split_of(summary)} accuracy",
    )


def render_average(summaries: list[dict[str, Any]], tables: list[dict[str, Any]]) -> str:
    return render(
        "hwmodel.study",
        "average.html",
        title=f"The mean of {len(summaries)} sweeps",
        sweeps=summaries,
        tables=_pictured(tables),
        accuracy_is=f"Mean {split_of(summaries[0])} accuracy",
    )


def _pictured(tables: list[dict[str, Any]]) -> list[tuple[dict[str, Any], Any]]:
    return [(each, each["draw"] and image(partial(_draw_table, each))) for each in tables]


def _draw_table(table: dict[str, Any], figure: Figure) -> None:
    figure.set_size_inches(9, 4)
    axes, rows, columns = figure.add_subplot(ylabel="accuracy"), table["rows"], table["columns"]
    try:
        places = {row: float(row) for row in rows if table["draw"] == "line"}
    except ValueError:
        places = {}
    if not places:
        places = {row: i for i, row in enumerate(rows)}
        labels = [row.replace(" ", "\n") for row in rows]
        axes.set_xticks(range(len(rows)), labels, parse_math=False)
    marks: list[Any] = []
    for i, cells in enumerate(columns.values()):
        x, y, spread = np.array(
            sorted(
                (places[row], each["accuracy"], each["deviation"]) for row, each in cells.items()
            )
        ).T
        if table["draw"] == "line":
            marks.append(axes.errorbar(x, y, spread if spread.any() else None, fmt=".-", capsize=3))
        else:
            width = 0.8 / len(columns)
            marks.append(axes.bar(x - 0.4 + (i + 0.5) * width, y, width, yerr=spread))
    if table["draw"] == "bars":
        means = [each["accuracy"] for cells in columns.values() for each in cells.values()]
        axes.set_ylim(bottom=max(min(means) - max(np.ptp(means), 0.01), 0))
    if len(columns) > 1:
        legend = figure.legend(marks, columns, loc="outside upper right", ncols=4, frameon=False)
        for text in legend.get_texts():
            text.set_parse_math(False)
    axes.set_xlabel(table["keys"], parse_math=False)
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def _draw_front(summary: Summary, figure: Figure) -> None:
    kind, front = summary["settings"]["energy"], front_of(summary)
    points = [each for each in summary["points"] if each["energy"]]

    def place(chosen: list[dict[str, Any]]) -> tuple[list[float], list[float]]:
        return [each["energy"][kind] for each in chosen], [
            e["validation"]["accuracy"] for e in chosen
        ]

    figure.set_size_inches(9, 5)
    axes = figure.add_subplot(xscale="log", ylabel="validation accuracy")
    axes.set_xlabel(
        f"estimated {'active' if kind == 'active_j' else 'real-time'} energy per inference"
    )
    names = [*dict.fromkeys(each["variant"] for each in points)]
    marks: list[Any] = [
        axes.scatter(
            *place([each for each in points if each["variant"] == name]),
            marker=MARKERS[i % len(MARKERS)],
            alpha=0.6,
        )
        for i, name in enumerate(names)
    ]
    marks += axes.step(*place(front), where="post", color="black", linewidth=1)
    for point, x, y in zip(front[-MOST_LABELS:], *place(front[-MOST_LABELS:]), strict=True):
        axes.vlines(x, *point["validation"]["ci95"], color="black", linewidth=0.6)
        axes.annotate(str(point["point"]), (x, y), (-4, 4), textcoords="offset points", ha="right")
    for text in figure.legend(
        marks, [*names, "front"], loc="outside right upper", frameon=False
    ).get_texts():
        text.set_parse_math(False)
    low, high = axes.get_xlim()
    axes.xaxis.set_major_formatter(EngFormatter("J"))
    axes.xaxis.set_minor_formatter(EngFormatter("J") if high < 10 * low else NullFormatter())
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def _draw_effects(effects: list[dict[str, Any]], figure: Figure) -> None:
    rows, columns = -(-len(effects) // ACROSS), min(len(effects), ACROSS)
    figure.set_size_inches(3 * columns, 3.4 * rows)
    cells, has_variants = (
        figure.add_gridspec(rows, columns),
        len({e["variant"] for e in effects}) > 1,
    )
    for effect, cell in zip(effects, (cells[i] for i in range(len(effects))), strict=True):
        both: Any = cell.subgridspec(2, 1, height_ratios=(3, 2)).subplots(sharex=True)
        upper, lower = both
        values, title = effect["values"], f"{effect['variant']}: " * has_variants + effect["key"]
        at, spreads = range(len(values)), [each["half_ci95"] or 0 for each in values]
        upper.errorbar(at, [each["accuracy"] for each in values], spreads, fmt="o", capsize=3)
        upper.set_ylim(*np.clip(upper.get_ylim(), 0, 1.01))
        upper.set_title(title, fontsize=10, parse_math=False)
        upper.yaxis.set_major_formatter(PercentFormatter(1))
        lower.bar(at, [each["energy_j"] for each in values], 0.5, color="#a9b6c6")
        lower.yaxis.set_major_formatter(EngFormatter("J"))
        labels = [each["value"][:14] for each in values]
        lower.set_xticks(at, labels, parse_math=False, rotation=45 * (len("".join(labels)) > 22))
