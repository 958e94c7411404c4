"""The `hwmodel` command. Each command imports what it needs, so that starting is quick."""

import csv
import sys
import warnings
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from ..core.errors import HwmodelError
from ..core.text import as_text
from . import boards, power, sweeps
from .data import app as data_app
from .interrupts import ending_cleanly
from .options import (
    Chip,
    Columns,
    Folds,
    HardwareKeys,
    ImageSize,
    ModelFile,
    NoHardware,
    Out,
    StudyData,
    StudyKeys,
    TestData,
    TimeUnit,
    open_model,
    output_folder,
    reading,
    sample,
)

app = typer.Typer(
    help="From event recordings to verified spiking hardware, with accuracy and energy.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

COCOTB_RECORDINGS = 2


def _most(what: str) -> Any:
    return Option(min=1, metavar="N", help=f"The most {what}. [default: the study's]")


@app.command()
def run(
    study: Annotated[str, Argument(help="A preset's name, a TOML file or a .nir file.")],
    data: StudyData = None,
    folds: Folds = None,
    assignments: StudyKeys = None,
    no_hardware: NoHardware = False,
    columns: Columns = None,
    time_unit: TimeUnit = None,
    chip: Chip = None,
    image_size: ImageSize = None,
    out: Out = None,
) -> None:
    """Train, quantise, verify and cost a network, with a report."""
    from ..study.files import parse_assignments
    from ..study.run import run_study
    from . import terminal

    keys = reading(columns, time_unit, chip, image_size)
    changes = parse_assignments(assignments or []) | {f"data.{key}": keys[key] for key in keys}
    with output_folder(out, Path(study).stem or "study") as folder, terminal.progress():
        report = run_study(
            study, data=data, folds=folds, set=changes, hardware=not no_hardware, out=folder
        )
    terminal.report(report, folder)


app.add_typer(sweeps.app)


@app.command()
def predict(
    model: ModelFile,
    paths: Annotated[list[Path], Argument(help="Recordings, or folders and archives of them.")],
    port: Annotated[
        str | None,
        Option(metavar="DEVICE", help="Ask the board on this serial port, and check it."),
    ] = None,
    assignments: HardwareKeys = None,
    columns: Columns = None,
    time_unit: TimeUnit = None,
    chip: Chip = None,
    image_size: ImageSize = None,
) -> None:
    """Print a CSV line for each recording: path,label."""
    from . import terminal

    loaded = open_model(model, assignments)
    with terminal.progress():
        recordings = loaded.find_recordings(paths, **reading(columns, time_unit, chip, image_size))
        labels = loaded.predict(recordings, port=port)
    lines = zip(recordings.names, labels.tolist(), strict=True)
    csv.writer(sys.stdout, lineterminator="\n").writerows(map(as_text, line) for line in lines)


@app.command()
def verilog(
    model: ModelFile,
    name: Annotated[str | None, Option(help="Of the top module.")] = None,
    data: TestData = None,
    recordings: Annotated[
        int | None, Option(min=1, metavar="N", help="The most to take from --data. [default: 2]")
    ] = None,
    assignments: HardwareKeys = None,
    out: Out = None,
) -> None:
    """Write the core as one Verilog file, with wrappers and a cocotb testbench."""
    from . import terminal

    with output_folder(out, "verilog") as folder, terminal.progress():
        loaded = open_model(model, assignments)
        loaded.export(
            folder, name=name, recordings=sample(loaded, data, recordings, COCOTB_RECORDINGS)
        )
    terminal.say(f"Verilog and testbench: {folder}")


@app.command()
def cosim(
    model: ModelFile,
    data: TestData = None,
    recordings: Annotated[
        int | None,
        Option(
            min=1, metavar="N", help="The most to take from --data. [default: all in batch, else 2]"
        ),
    ] = None,
    simulator: Annotated[str, Option(help="batch, or cocotb on icarus or verilator.")] = "batch",
    verilog: Annotated[
        Path | None, Option(metavar="FILE", help="Check this file instead of fresh Verilog.")
    ] = None,
    assignments: HardwareKeys = None,
    out: Out = None,
) -> None:
    """Check the RTL against the golden model, and write JUnit XML."""
    from ..study.summary import cosim_row
    from . import terminal

    most = sys.maxsize if simulator == "batch" else COCOTB_RECORDINGS
    with output_folder(out, "cosim") as folder, terminal.progress():
        loaded = open_model(model, assignments)
        result = loaded.cosimulate(
            sample(loaded, data, recordings, most), folder, simulator=simulator, verilog=verilog
        )
    terminal.figures([cosim_row(result)])
    terminal.say(f"Results: {folder / 'results.xml'}")


app.add_typer(boards.app)
app.add_typer(power.app)
app.add_typer(data_app)


@app.command()
def spice(
    model: ModelFile,
    data: Annotated[
        Path | None, Option(metavar="PATH", help="Recordings. [default: the dictionary's mean]")
    ] = None,
    recordings: Annotated[int | None, _most("to take from --data")] = None,
    rows: Annotated[int | None, _most("rows of the crossbar to simulate")] = None,
    columns: Annotated[int | None, _most("columns to simulate")] = None,
    memristor: Annotated[
        Path | None, Option(metavar="FILE", help="Your own .subckt memristor.")
    ] = None,
    update: Annotated[
        bool, Option("--update", help="Also write one learning step by pulses.")
    ] = False,
    timeout: Annotated[float | None, Option(metavar="SECONDS", help="For each run.")] = None,
    out: Out = None,
) -> None:
    """Write a SPICE deck, run ngspice, and overlay its waveforms on the model's."""
    from ..study.summary import spice_rows
    from . import terminal

    given = {"recordings": recordings, "rows": rows, "columns": columns, "timeout_s": timeout}
    changes = {key: value for key, value in given.items() if value is not None}
    with output_folder(out, "spice") as folder, terminal.progress():
        loaded = open_model(model, None)
        result = loaded.spice(
            sample(loaded, data, recordings, sys.maxsize),
            folder,
            memristor=memristor,
            **changes | ({"update": True} if update else {}),
        )
    terminal.figures(spice_rows(result))
    terminal.say(f"Deck: {folder / 'crossbar.cir'}. Waveforms: {folder / result['waveform']}")


@app.command()
def nir(model: ModelFile, out: Out = None) -> None:
    """Write a LIF network as network.nir, for other frameworks."""
    from . import terminal

    with output_folder(out, "nir") as folder:
        open_model(model, None).to_nir(folder / "network.nir")
    terminal.say(f"Network: {folder / 'network.nir'}")


@app.command()
def fit_response(
    curve: Annotated[Path, Argument(help="A CSV file: conductances over a sweep up and one down.")],
) -> None:
    """Fit a memristor's response to write pulses, and print it as part of a study."""
    import tomli_w

    from ..sslca.response_fit import fit_pulse_response

    fitted = fit_pulse_response(curve).model_dump()
    print(tomli_w.dumps({"sslca": {"device": {"response": fitted}}}), end="")


@app.command()
def testbench(
    tests: Annotated[Path, Argument(help="A Python file of cocotb tests.")],
    verilog: Annotated[Path, Argument(help="The design; its first module is the top.")],
    simulator: Annotated[str, Option(help="icarus or verilator.")] = "icarus",
    out: Annotated[Path, Option(metavar="DIR")] = Path(),
) -> None:
    """Run a cocotb testbench, and write JUnit XML."""
    from ..cosim.runner import run_testbench
    from . import terminal

    with terminal.progress():
        passed = run_testbench(tests, verilog, simulator=simulator, out=out).passed_or_raise()
    terminal.say(f"{passed} passed under {simulator}. Results: {out / 'results.xml'}")


@app.command()
def presets() -> None:
    """List the studies that come with hwmodel."""
    from ..study import files

    for name, table in files.presets().items():
        print(f"{name:<21}{table['description']}")


@app.command()
def tools(
    install: Annotated[bool, Option("--install", help="Install any that are missing.")] = False,
) -> None:
    """Show which Verilator, Icarus, Yosys and ngspice would be used."""
    from ..toolchain import programs
    from . import terminal

    with terminal.progress():
        found = {
            name: (programs.require if install else programs.locate)(name)
            for name in programs.REQUIREMENTS
        }
    for name, program in found.items():
        where = f"{program.version:<8}{program.path}" if program else "installed when first needed"
        print(f"{name:<11}{where}")


def main() -> None:
    warnings.formatwarning = lambda message, *_, **__: f"hwmodel: warning: {message}\n"
    warnings.filterwarnings("ignore", ".*created but never used")  # Amaranth, after an error
    try:
        with ending_cleanly():
            app(prog_name="hwmodel")
    except (HwmodelError, OSError) as error:
        print(f"hwmodel: {error}", file=sys.stderr)
        sys.exit(getattr(error, "exit_status", 1))
