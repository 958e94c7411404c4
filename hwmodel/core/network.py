"""What a kind of network must offer to be run as a study."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from .files import StrPath
from .saved import Arrays
from .settings import Settings

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SILENT = -1  # the prediction of a network that gave no answer

Labels = NDArray[np.intp]
Section = dict[str, Any]  # of report.json

RESOURCE_NAMES = {
    "luts": "LUTs",
    "logic_cells": "logic cells",
    "flip_flops": "flip-flops",
    "block_rams": "block RAMs",
    "sprams": "SPRAMs",
}


class Hardware(Protocol):
    """A trained network as something to build. `recordings` are an `events.Recordings`."""

    def export(self, folder: Path, *, name: str | None, recordings: Any, seed: int) -> None:
        """Write the design and what tests it."""

    def evaluate(
        self, recordings: Any, folder: Path, *, most: int, seed: int
    ) -> dict[str, Section]:
        """The sections of the report that need outside programs, which see `most` recordings."""


@runtime_checkable
class Digital(Hardware, Protocol):
    def gateware(self) -> Any:
        """A fresh Amaranth component."""

    def verilog(self, name: str | None = None) -> str: ...

    def cases(self, recordings: Any) -> list[Any]:
        """What the golden model expects of each recording."""

    def cosimulate(
        self,
        recordings: Any,
        folder: Path,
        *,
        simulator: str = "batch",
        verilog: Path | None = None,
        seed: int = 0,
    ) -> Section:
        """Hold the design equal to its golden model, and return the report's `cosim` section."""

    def power(self, recordings: Any, simulated: int = ...) -> Section:
        """The report's `energy`, from the netlist on so many of the recordings."""

    def build(self, recordings: Any, folder: Path, *, seed: int, program: bool) -> Section:
        """Verify the design and write a bitstream for the study's board."""

    def predict_on(self, port: str, recordings: Any) -> Labels:
        """The answers of the board on a serial port, checked against the golden model."""

    def virtual_board(self) -> AbstractContextManager[Any]:
        """A simulated board, whose `port` is a serial device."""


@runtime_checkable
class Analogue(Hardware, Protocol):
    def spice(
        self, recordings: Any, folder: Path, /, *, subcircuit: Path | None = None, **changes: Any
    ) -> Section:
        """Write decks, hold ngspice against the golden model, and return the `cosim` section."""


class Design(Protocol):
    """A trained network."""

    def arrays(self) -> Arrays:
        """What `Network.restore` needs besides the settings."""

    def predict(self, recordings: Any, n_jobs: int | None) -> Labels:
        """The hardware's answers."""

    def assess(self, encoded: Any) -> tuple[Labels, Labels]:
        """The answers in floating point, and the hardware's."""

    def describe(self, recordings: Any) -> dict[str, Section]:
        """What the report says of the network without any outside program.

        `energy` must have `active_j`, `total_j`, `low_j`, `high_j` and `method`.
        """

    def plots(self, recordings: Any) -> Mapping[str, Callable[[Figure], None]]:
        """Functions that draw the network and its response to recordings, by caption."""

    def hardware(self, notes: Sequence[str]) -> Hardware:
        """`notes` go at the top of what is exported."""


@runtime_checkable
class Exchangeable(Protocol):
    """A design that other frameworks can read."""

    def to_nir(self, path: StrPath) -> None: ...


class Network(Protocol):
    """A module with these names is a network. Its settings are the study's own sections."""

    @property
    def Sections(self) -> type[Settings]: ...

    @property
    def IS_TRAINED_ELSEWHERE(self) -> bool:
        """Then `fit` only calibrates it, and it may have seen any of the recordings."""

    def encode(self, settings: Any, recordings: Any, n_jobs: int | None) -> Any:
        """The work that needs no labels, done once. An array of indices selects from the result."""

    def fit(self, settings: Any, encoded: Any, labels: Labels, seed: int) -> Design: ...

    def restore(self, settings: Any, arrays: Arrays, n_classes: int) -> Design: ...
