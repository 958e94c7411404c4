"""Spiking networks from event recordings to verified hardware, with accuracy and energy."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .core.errors import HwmodelError as HwmodelError
    from .core.errors import InputError as InputError
    from .events.camera import Camera as Camera
    from .events.datasets import load_dataset as load_dataset
    from .events.downloads import download_dataset as download_dataset
    from .events.reading import read_events as read_events
    from .events.reading import write_events as write_events
    from .events.sources import find_recordings as find_recordings
    from .events.summary import info as info
    from .fpga.boards import list_boards as list_boards
    from .hfirst.estimator import HFirst as HFirst
    from .hfirst.estimator import HFirstTemplates as HFirstTemplates
    from .lif.cascade.estimator import Cascade as Cascade
    from .lif.network import LIFNetwork as LIFNetwork
    from .lif.network import read_nir as read_nir
    from .power.calibration import calibrate as calibrate
    from .power.design import verilog_power as verilog_power
    from .readout.estimator import LinearReadout as LinearReadout
    from .sslca.device import Device as Device
    from .sslca.estimator import SSLCA as SSLCA
    from .sslca.intensities import Intensities as Intensities
    from .sslca.response_fit import fit_pulse_response as fit_pulse_response
    from .sslca.wires import crossbar_currents as crossbar_currents
    from .study.model import load_model as load_model
    from .study.run import run_study as run_study
    from .study.sweep.run import run_sweep as run_sweep
    from .study.sweep.saved import average_sweeps as average_sweeps
    from .study.sweep.saved import pick as pick

# Loaded on first use, so that the command starts without Numba, scikit-learn or Amaranth.
_HOMES = {
    "Camera": "events.camera",
    "Cascade": "lif.cascade.estimator",
    "Device": "sslca.device",
    "HFirst": "hfirst.estimator",
    "HFirstTemplates": "hfirst.estimator",
    "HwmodelError": "core.errors",
    "InputError": "core.errors",
    "Intensities": "sslca.intensities",
    "LIFNetwork": "lif.network",
    "LinearReadout": "readout.estimator",
    "SSLCA": "sslca.estimator",
    "average_sweeps": "study.sweep.saved",
    "calibrate": "power.calibration",
    "crossbar_currents": "sslca.wires",
    "download_dataset": "events.downloads",
    "find_recordings": "events.sources",
    "fit_pulse_response": "sslca.response_fit",
    "info": "events.summary",
    "list_boards": "fpga.boards",
    "load_dataset": "events.datasets",
    "load_model": "study.model",
    "pick": "study.sweep.saved",
    "read_events": "events.reading",
    "read_nir": "lif.network",
    "run_study": "study.run",
    "run_sweep": "study.sweep.run",
    "verilog_power": "power.design",
    "write_events": "events.reading",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(import_module(f".{_HOMES[name]}", __name__), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
