"""A digital design's verification, resources and energy, all from the same Verilog."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..core.network import Section
from ..cosim.bench import Bench
from ..events.recording import Events
from ..fpga.synthesis import CAPACITY, DEVICE, synthesise
from .energy import estimate


@dataclass(kw_only=True)
class FpgaHardware(Bench):
    clock_hz: float
    processed: Callable[[Events], int]
    """How many of a recording's events the core does not discard."""

    def evaluate(self, recordings: Any, folder: Path, *, seed: int) -> dict[str, Section]:
        cosim = self.cosimulate(recordings, folder, seed=seed)
        cycles, activity = cosim.pop("cycles") / len(recordings), cosim.pop("activity")
        if cosim["mismatches"]:
            return {"cosim": cosim}  # the cost of a wrong design is of no use
        resources = synthesise(self._default)
        events, duration_us = np.mean(
            [(self.processed(each), each["t"].max(initial=0)) for each in recordings], axis=0
        ).tolist()
        energy = estimate(
            resources,
            {name: count / len(recordings) for name, count in activity.items()},
            cycles=cycles,
            duration_s=duration_us / 1e6,
            clock_hz=self.clock_hz,
        )
        fpga = {
            "device": DEVICE,
            **resources.total,
            "capacity": CAPACITY,
            "exceeded": resources.exceeded,
            "clock_hz": self.clock_hz,
            "cycles_per_inference": cycles,
            "cycles_per_event": cycles / events if events else None,
            "events_per_s": self.clock_hz * events / cycles,
            "real_time": cycles / self.clock_hz <= duration_us / 1e6,
        }
        return {"cosim": cosim, "energy": energy, "fpga": fpga}
