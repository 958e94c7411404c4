"""Energy on an iCE40 UP5K, from a core's simulated activity and its synthesised cells."""

import tomllib
from collections.abc import Mapping
from importlib.resources import files
from typing import Any

from ..core.network import Section
from ..fpga.synthesis import Resources

METHOD = (
    "Estimate for the iCE40 UP5K's core rail: working cycles and memory accesses from RTL "
    "simulation, times cell counts from Yosys, times per-cell coefficients. The logic and clock "
    "coefficients come from measurements of other designs; the RAM ones are assumed. I/O, the "
    "sensor and any preparation of events on the host are left out."
)


def coefficients() -> dict[str, dict[str, Any]]:
    return tomllib.loads(files(__package__).joinpath("up5k.toml").read_text("utf-8"))


def estimate(
    resources: Resources,
    activity: Mapping[str, float],
    *,
    cycles: float,
    duration_s: float,
    clock_hz: float,
) -> Section:
    """The report's `energy` section. `activity`, `cycles` and `duration_s` are per inference."""
    table = coefficients()
    typical, low, high = (
        {name: entry[level] for name, entry in table.items()} for level in ("value", "low", "high")
    )
    parts = _active(resources, activity, cycles, typical)
    # A core that is slower than the sensor is still working after the recording has ended.
    elapsed_s = max(duration_s, cycles / clock_hz)
    waiting = {
        "idle clock": _clock(resources, elapsed_s * clock_hz - cycles, typical),
        "static": typical["static_w"] * elapsed_s,
    }
    return {
        "active_j": sum(parts.values()),
        "total_j": sum(parts.values()) + sum(waiting.values()),
        "low_j": sum(_active(resources, activity, cycles, low).values()),
        "high_j": sum(_active(resources, activity, cycles, high).values()),
        "method": METHOD,
        "elapsed_s": elapsed_s,
        "active_parts_j": parts,
        "waiting_parts_j": waiting,
        "coefficients": table,
    }


def _clock(resources: Resources, cycles: float, joules: Mapping[str, float]) -> float:
    flip_flops = resources.total["flip_flops"] * joules["flip_flop_j_per_cycle"]
    return cycles * (joules["clock_j_per_cycle"] + flip_flops)


def _active(
    resources: Resources, activity: Mapping[str, float], cycles: float, joules: Mapping[str, float]
) -> dict[str, float]:
    parts = {"clock": _clock(resources, cycles, joules)}
    for name, cells in resources.parts.items():
        each = (
            cells["luts"] * joules["lut_j_per_working_cycle"]
            + cells["block_rams"] * joules["block_ram_j_per_access"]
            + cells["sprams"] * joules["spram_j_per_access"]
        )
        block, _, memory = name.partition("__")
        if each:
            # What has no probe of its own is taken to work in every cycle.
            parts[f"{block} {memory or 'logic'}"] = each * activity.get(name, cycles)
    return parts
