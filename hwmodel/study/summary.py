"""A report's headline figures as text, for the terminal and the page alike."""

from collections.abc import Mapping
from math import floor, log10
from typing import Any, NamedTuple

from ..core.network import RESOURCE_NAMES

PREFIXES = {-5: "f", -4: "p", -3: "n", -2: "µ", -1: "m", 0: "", 1: "k", 2: "M", 3: "G"}


class Row(NamedTuple):
    name: str
    value: str
    detail: str
    is_problem: bool = False


def si(value: float, unit: str) -> str:
    """Three significant digits and a prefix."""
    value = float(f"{value:.3g}")
    power = min(max(floor(log10(value) / 3), min(PREFIXES)), max(PREFIXES)) if value else 0
    return f"{value / 1000**power:.3g}\N{NO-BREAK SPACE}{PREFIXES[power]}{unit}"


def scope(report: Mapping[str, Any]) -> str:
    data = report["data"]
    return (
        f"{data['recordings']:,} recordings in {len(data['classes'])} classes. "
        f"Accuracy is measured {report['accuracy']['method']}."
    )


def summary(report: Mapping[str, Any]) -> list[Row]:
    accuracy, energy, cosim, fpga = (report[key] for key in ("accuracy", "energy", "cosim", "fpga"))
    low, high = accuracy["ci95"]
    kind = "simulated" if report["data"]["simulated"] else "held-out"
    rows = [
        Row(
            f"Accuracy, {accuracy.get('hardware_is', 'hardware')}",
            f"{accuracy['hardware']:.1%}",
            f"95% interval {low:.1%} to {high:.1%}, on {accuracy['n']:,} {kind} recordings",
        ),
        Row("Accuracy, float", f"{accuracy['float']:.1%}", accuracy.get("float_is", "")),
    ]
    if cosim["simulator"] is None:
        rows.append(Row("Hardware", "skipped", "no co-simulation"))
    else:
        rows.append(cosim_row(cosim))
    rows += energy_rows(energy)
    if circuit := report.get("circuit"):
        active_s = si(circuit["presentations"] * circuit["presentation_s"], "s")
        error = f"root mean square; the ideal LCA has {circuit['lca_rmse']:.3f}"
        spikes = f"of the columns are silent in a presentation of {circuit['spikes']:.1f} spikes"
        rows += [
            Row("Active power", si(energy["active_w"], "W"), f"estimate, for {active_s}"),
            Row("Reconstruction error", f"{circuit['reconstruction_rmse']:.3f}", error),
            Row("Sparsity", f"{circuit['sparsity']:.0%}", spikes),
        ]
    if graph := report.get("graph"):
        shares = [layer["saturation"] for layer in graph["layers"]]
        where = f"of the neurons' steps in layer {shares.index(max(shares)) + 1}, the worst"
        rows.append(
            Row("Saturation", f"{max(shares):.1%}", where if any(shares) else "in no layer")
        )
    if fpga["device"] is not None and not fpga["build"]:
        rams = f"{fpga['block_rams']} block RAMs, {fpga['sprams']} SPRAMs"
        over = " and ".join(RESOURCE_NAMES[kind] for kind in fpga["exceeded"])
        verdict = f"does not fit: too many {over}" if over else "fits"
        rows.append(Row(fpga["device"], f"{fpga['luts']:,} LUTs", f"{rams}; {verdict}", bool(over)))
    if fpga.get("build"):
        rows += build_rows(fpga["build"])
    if fpga.get("cycles_per_event"):
        clock = f"{'' if fpga['build'] else 'an assumed '}{si(fpga['clock_hz'], 'Hz')}"
        late = not fpga["real_time"]
        rate = f"{fpga['events_per_s']:,.0f} events/s at {clock}" + "; slower than real time" * late
        rows.append(Row("Cycles per event", f"{fpga['cycles_per_event']:,.1f}", rate, late))
    return rows


def energy_rows(energy: Mapping[str, Any]) -> list[Row]:
    spread = f"{si(energy['low_j'], 'J')} to {si(energy['high_j'], 'J')}"
    span = f"over {si(energy['elapsed_s'], 's')}, " if "elapsed_s" in energy else ""
    return [
        Row("Active energy", si(energy["active_j"], "J"), f"estimate per inference, {spread}"),
        Row(
            "Real-time energy",
            si(energy["total_j"], "J"),
            f"estimate {span}with idle and static power",
        ),
    ]


def power_rows(energy: Mapping[str, Any]) -> list[Row]:
    """Of a model in joules for each inference, and of other Verilog in watts."""
    is_model, elapsed_s = "netlist_recordings" in energy, energy["elapsed_s"]

    def show(joules: float) -> str:
        return si(joules, "J") if is_model else si(joules / elapsed_s, "W")

    spread = f"{show(energy['total_low_j'])} to {show(energy['total_high_j'])}"
    if is_model:
        rows = energy_rows(energy)
    else:
        cells = [f"{count:,} {RESOURCE_NAMES[kind]}" for kind, count in energy["resources"].items()]
        rows = [
            Row("Top module", energy["top"], ", ".join(cells)),
            Row("Clock", si(energy["clock_hz"], "Hz"), f"over {si(elapsed_s, 's')}"),
            Row("Mean power", show(energy["total_j"]), f"estimate, {spread}"),
        ]
    for title, key in [("block", "active_parts"), ("kind", "active_kinds"), ("", "waiting_parts")]:
        parts = sorted(energy[f"{key}_j"].items(), key=lambda part: -part[1])
        detail = f"active, by {title}" if title else "besides"
        rows += [Row(f"  {name}", show(joules), detail) for name, joules in parts if joules]
    return rows


def calibration_rows(result: Mapping[str, Any]) -> list[Row]:
    return [
        Row(
            row["name"],
            si(row["measured_w"], "W"),
            f"measured; fitted {row['fitted_w'] / row['measured_w'] - 1:+.1%}, and "
            f"{row['left_out_w'] / row['measured_w'] - 1:+.1%} when left out",
        )
        for row in result["rows"]
    ]


def build_rows(built: Mapping[str, Any]) -> list[Row]:
    clock = si(built["clock_hz"], "Hz")
    used = ", ".join(
        f"{count:,} of {built['capacity'][kind]:,} {RESOURCE_NAMES[kind]}"
        for kind, count in built["used"].items()
    )
    pins = built["uart_pins"]
    link = f"receives on pin {pins[0]} and transmits on {pins[1]}" if pins else "the board's UART"
    rows = [
        Row(built["board"], built["device"], used),
        Row("Achieved clock", si(built["fmax_hz"], "Hz"), f"by nextpnr; runs at {clock}"),
        Row("Serial link", f"{built['baud']:,} baud", link),
    ]
    if built.get("cycles_per_event"):
        rates = (
            f"{built['events_per_s']:,.0f} events/s at {clock}, and "
            f"{built['events_per_s_at_fmax']:,.0f} at the achieved clock"
        )
        rows.append(Row("Cycles per event", f"{built['cycles_per_event']:,.1f}", rates))
    return rows


def cosim_row(cosim: Mapping[str, Any]) -> Row:
    count, subject = cosim["mismatches"], cosim["subject"]
    return Row(
        f"{subject[0].upper()}{subject[1:]} against golden model",
        f"{count:,} mismatch" + "es" * (count != 1),
        f"{cosim['scope']}, {cosim['simulator']}",
        count > 0,
    )


def spice_rows(cosim: Mapping[str, Any]) -> list[Row]:
    shared = f"over {cosim['spikes_compared']} spikes"
    rows = [
        cosim_row(cosim),
        Row("Same winners", f"{cosim['same_winners']} of {cosim['recordings']}", "presentations"),
        Row("Voltage difference", f"{cosim['voltage_error']:.2%}", f"of Vfire at most, {shared}"),
        Row("Energy difference", f"{cosim['energy_error']:.2%}", "at most"),
    ]
    if cosim["update_error"] is not None:
        rows.append(
            Row("Update difference", f"{cosim['update_error']:.2%}", "of the largest change")
        )
    return rows
