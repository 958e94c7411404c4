"""cocotb tests for the `cosim` benchmark. Each notes its cycles per second."""

import os
import time
from pathlib import Path

import cocotb
from cocotb.simtime import get_sim_time
from cocotb.triggers import RisingEdge

from hwmodel.cosim.cases import load_cases, port_fields
from hwmodel.cosim.drivers import PERIOD_NS, Scoreboard, start

FOLDER = Path(os.environ["BENCHMARK_FOLDER"])
[CASE] = load_cases(FOLDER / "vectors.npz")


async def timed(name, dut, work):
    await start(dut)
    began_s, began_ns = time.perf_counter(), get_sim_time("ns")
    await work
    cycles = (get_sim_time("ns") - began_ns) / PERIOD_NS
    (FOLDER / name).write_text(str(cycles / (time.perf_counter() - began_s)))


async def poll(dut):
    """The least that a per-cycle driver can do: it looks at two signals and checks one label."""
    edge, ready, answered = RisingEdge(dut.clk), dut.event_ready, dut.label_valid
    dut.event_valid.value = 1
    for beat in CASE.beats:
        for field in port_fields(CASE.beats):
            getattr(dut, f"event_{field}").value = int(beat[field])
        await edge
        while not ready.value:
            await edge
    dut.event_valid.value = 0
    while not answered.value:
        await edge
    assert dut.label_index.value == int(CASE.expected["label"]["index"][0])


@cocotb.test()
async def per_cycle(dut):
    await timed("per_cycle", dut, poll(dut))


@cocotb.test()
async def scoreboard(dut):
    await timed("scoreboard", dut, Scoreboard(dut, stall=0).check([CASE]))
