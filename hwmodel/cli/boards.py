"""The commands for FPGA boards."""

import signal
from contextlib import suppress
from typing import Annotated

from typer import Option, Typer

from .interrupts import Interrupted
from .options import HardwareKeys, ModelFile, Out, TestData, open_model, output_folder, sample

BUILD_RECORDINGS = 100

app = Typer()


@app.command()
def build(
    model: ModelFile,
    board: Annotated[
        str | None, Option(metavar="NAME", help="One from `hwmodel boards`. [default: the study's]")
    ] = None,
    program: Annotated[bool, Option("--program", help="Then flash the board.")] = False,
    data: TestData = None,
    recordings: Annotated[
        int | None, Option(min=1, metavar="N", help="The most to take from --data. [default: 100]")
    ] = None,
    assignments: HardwareKeys = None,
    out: Out = None,
) -> None:
    """Check the core, and make a bitstream of it with a serial link."""
    from ..study.summary import build_rows, cosim_row
    from . import terminal

    loaded = open_model(model, assignments)
    chosen = sample(loaded, data, recordings, BUILD_RECORDINGS)
    with output_folder(out, "build") as folder, terminal.progress():
        result = loaded.build(board, folder, recordings=chosen, program=program)
    terminal.figures([cosim_row(result["cosim"]), *build_rows(result)])
    terminal.say(f"Bitstream{', programmed' * program}: {folder / result['bitstream']}")


@app.command()
def boards() -> None:
    """List the boards that `build` knows."""
    from ..fpga.boards import list_boards

    for name, device in list_boards().items():
        print(f"{name:<28}{device}")


@app.command()
def virtual_board(model: ModelFile, assignments: HardwareKeys = None) -> None:
    """Simulate a board until interrupted, and print its serial port."""
    with open_model(model, assignments).virtual_board() as board, suppress(Interrupted):
        print(board.port, flush=True)
        signal.pause()
