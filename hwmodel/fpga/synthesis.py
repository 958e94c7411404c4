"""What a core takes of an iCE40 UP5K, according to Yosys."""

import json
from collections import Counter
from dataclasses import dataclass
from typing import Any

from ..toolchain.builds import build
from .verilog import Verilog

DEVICE = "iCE40 UP5K"
CAPACITY = {"luts": 5280, "flip_flops": 5280, "block_rams": 30, "sprams": 4}
CELL_KINDS = {
    "SB_LUT4": "luts",
    "SB_DFF": "flip_flops",
    "SB_RAM40_4K": "block_rams",
    "SB_SPRAM256KA": "sprams",
}


@dataclass(frozen=True)
class Resources:
    parts: dict[str, Counter[str]]
    """Cells by kind, for each `block` and `block__memory`; `glue` joins the blocks."""

    @property
    def total(self) -> dict[str, int]:
        return {kind: sum(part[kind] for part in self.parts.values()) for kind in CAPACITY}

    @property
    def exceeded(self) -> list[str]:
        return [kind for kind, used in self.total.items() if used > CAPACITY[kind]]


def synthesise(verilog: Verilog) -> Resources:
    """Blocks stay apart, so that cells can be charged to them; a flat build is a little smaller."""
    script = [
        "read_verilog -DHWMODEL_SPRAM core.v",
        f"setattr -mod -set keep_hierarchy 1 {verilog.name}_*_block",
        f"synth_ice40 -top {verilog.name} -json netlist.json",
    ]
    netlist = build(
        "yosys",
        ["-q", "-p", "; ".join(script)],
        sources={"core.v": verilog.text.encode()},
        product="netlist.json",
        description="Synthesising with Yosys",
    )
    modules = json.loads(netlist.read_bytes())["modules"]
    parts: dict[str, Counter[str]] = {part: Counter() for part in [*verilog.probes, "glue"]}
    _count(modules[verilog.name], "glue", parts)
    for block in parts.keys() - {"glue"}:
        if "__" not in block:
            _count(modules[f"{verilog.name}_{block}_block"], block, parts)
    return Resources(parts)


def _count(module: dict[str, Any], block: str, parts: dict[str, Counter[str]]) -> None:
    for name, cell in module["cells"].items():
        kind = next(
            (kind for stem, kind in CELL_KINDS.items() if cell["type"].startswith(stem)), None
        )
        if kind in ("block_rams", "sprams"):
            # A RAM cell's name is the path of the memory that it came from.
            owners = [f"{block}__{word}" for word in name.split(".")]
            parts[next((owner for owner in owners if owner in parts), block)][kind] += 1
        elif kind:
            parts[block][kind] += 1
