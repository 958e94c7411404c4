"""The commands that run many studies and choose among them."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from .options import Folds, NoHardware, Out, StudyData, StudyKeys, output_folder

app = typer.Typer()


@app.command()
def sweep(
    study: Annotated[str, Argument(help="A preset or a TOML file with a [sweep] section.")],
    data: StudyData = None,
    folds: Folds = None,
    assignments: StudyKeys = None,
    jobs: Annotated[int | None, Option(metavar="N", help="[default: one for each core]")] = None,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Of a Dask cluster.")] = None,
    out: Out = None,
) -> None:
    """Run a grid of studies, and report accuracy against energy."""
    from ..study.files import parse_assignments
    from ..study.summary import Row, si
    from ..study.sweep.page import front_of, settings_of
    from ..study.sweep.run import run_sweep
    from . import terminal

    changes = parse_assignments(assignments or [])
    with output_folder(out, Path(study).stem or "sweep") as folder, terminal.progress():
        found = run_sweep(
            study, data=data, folds=folds, set=changes, jobs=jobs, scheduler=scheduler, out=folder
        )
    failed = sum(bool(each["error"]) for each in found["points"])
    kind = "simulated" if found["data"]["simulated"] else "held-out"
    terminal.say(
        f"{len(found['points']):,} points{f', of which {failed:,} failed' * bool(failed)}. The "
        f"front, with estimated energy, and accuracy on {kind} recordings:"
    )
    terminal.figures(
        Row(
            f"Point {each['point']}",
            si(each["energy"][found["settings"]["energy"]], "J"),
            f"validation {each['validation']['accuracy']:.1%}, test "
            + (f"{each['test']['accuracy']:.1%}" if each["test"] else "not scored")
            + f"; {each['variant']} {settings_of(each)}",
        )
        for each in front_of(found)
    )
    terminal.say(f"Report: {folder / 'report.html'}")


@app.command()
def pick(
    sweep_dir: Annotated[Path, Argument(help="The folder that `hwmodel sweep` wrote.")],
    point: Annotated[str, Argument(help="A number, best, or the cheapest that reaches 90%, say.")],
    no_hardware: NoHardware = False,
    out: Out = None,
) -> None:
    """Turn a point of a sweep into a full run, with its model and hardware."""
    from ..study.sweep import saved
    from . import terminal

    with output_folder(out, "pick") as folder, terminal.progress():
        report = saved.pick(sweep_dir, point, hardware=not no_hardware, out=folder)
    terminal.report(report, folder)


@app.command()
def average(
    sweep_dirs: Annotated[list[Path], Argument(help="Folders that `hwmodel sweep` wrote.")],
    out: Out = None,
) -> None:
    """Average the tables that several sweeps have in common."""
    from ..study.sweep.saved import average_sweeps
    from . import terminal

    with output_folder(out, "average") as folder:
        average_sweeps(sweep_dirs, out=folder)
    terminal.say(f"Report: {folder / 'average.html'}")
