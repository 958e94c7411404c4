"""C1: first-spike pooling."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ...fpga.blocks import (
    copy_fields,
    larger,
    lowest_set,
    name_signals,
    plain_memory,
    smaller,
    times,
)
from ...fpga.raster import Raster
from ...fpga.ticker import Kind
from ..params import HFirstParams
from .layout import Layout
from .tokens import cell_spikes, firings


class C1(wiring.Component):
    """Pass on the first S1 spike in each cell, at most once per refractory period.

    An event's spikes leave once it closes, by orientation, then row, then column. Until then each
    waits in its cell, where a lower orientation can replace it. Other tokens pass through.

    Takes four cycles for a firing pixel. Sending takes, for each orientation that spiked, three
    cycles for each cell in the box around the spikes. The input waits meanwhile.
    """

    def __init__(self, *, params: HFirstParams, layout: Layout) -> None:
        self._params = params
        super().__init__({"i": In(firings(params, layout)), "o": Out(cell_spikes(params, layout))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        params, out = self._params, self.o.p
        planes, rows, columns, orientations = params.feature_shape
        state = {"stamp": len(out.tick), "fired": 1, "waiting": 1, "winner": range(orientations)}
        cells = plain_memory(m, "cells", data.StructLayout(state), planes * rows * columns)
        m.submodules.raster = raster = Raster(width=columns, height=planes * rows)
        read, write = cells.read_port(), cells.write_port()
        given, point = self.i.p, raster.o.p

        token = Signal.like(given, name="token", init={"kind": Kind.END})
        started = Signal()  # the sweep after a reset announces nothing
        column, row, box = Signal.like(point.x), Signal.like(point.y), Signal.like(raster.i.p)
        unsent, counts = Signal(orientations), Signal()
        lowest, sending = Signal(range(orientations)), Signal(range(orientations))
        cell, resting = Signal.like(read.data, name="cell"), Signal()
        is_spike = token.kind == Kind.DATA
        # Refreshes keep a fired cell's stamp within half the range of this, so the sign decides.
        earliest_resting = Signal.like(out.tick, reset_less=True)
        rested = (read.data.stamp - earliest_resting)[len(out.tick) - 1]

        y, x = Mux(raster.o.valid, point.y, row), Mux(raster.o.valid, point.x, column)
        m.d.comb += [read.addr.eq(times(y, columns) + x), read.en.eq(0), write.data.eq(cell)]
        m.d.sync += [
            write.addr.eq(read.addr),
            lowest.eq(lowest_set(m, token.spiking, "first_spiking")),
            sending.eq(lowest_set(m, unsent, "first_unsent")),
        ]
        with m.If(self.o.ready):
            m.d.sync += self.o.valid.eq(0)

        with m.FSM(init="SWEEP"):
            with m.State("IDLE"):
                m.d.comb += self.i.ready.eq(1)
                inside = (given.x < columns * params.pool) & (given.y < rows * params.pool)
                with m.If(self.i.valid):
                    m.d.sync += [token.eq(given), counts.eq(given.spiking.any() & inside)]
                    m.d.sync += earliest_resting.eq(given.tick - params.refractory)
                    m.d.sync += column.eq(given.x // params.pool)
                    m.d.sync += row.eq(given.y // params.pool + Mux(given.plane, rows, 0))
                    m.next = "LOOK_UP"

            with m.State("LOOK_UP"):
                m.d.comb += read.en.eq(counts)
                m.next = "CLOSE"
                with m.If(~is_spike):
                    m.next = "SWEEP"
                with m.Elif(counts):
                    m.next = "HOLD"

            with m.State("HOLD"):
                m.d.sync += cell.eq(read.data)
                m.d.sync += resting.eq(read.data.fired & ~rested)
                m.next = "POOL"
                with m.If(raster.o.valid):
                    m.next = "VISIT"

            with m.State("POOL"):
                with m.If(~resting | (cell.waiting & (lowest < cell.winner))):
                    m.d.comb += [write.en.eq(1), write.data.stamp.eq(token.tick)]
                    m.d.comb += [write.data.fired.eq(1), write.data.waiting.eq(1)]
                    m.d.comb += write.data.winner.eq(lowest)
                    alone = unsent == 0
                    m.d.sync += [
                        unsent.eq(unsent | 1 << lowest),
                        box.left.eq(Mux(alone, column, smaller(box.left, column))),
                        box.right.eq(Mux(alone, column, larger(box.right, column))),
                        box.top.eq(Mux(alone, row, smaller(box.top, row))),
                        box.bottom.eq(Mux(alone, row, larger(box.bottom, row))),
                    ]
                m.next = "IDLE"
                with m.If(token.closes):
                    m.next = "CLOSE"

            with m.State("CLOSE"):
                m.next = "IDLE"
                with m.If(token.closes & unsent.any()):
                    m.d.comb += [raster.i.valid.eq(1), raster.i.p.eq(box)]
                    m.next = "SCAN"

            with m.State("SWEEP"):
                m.d.comb += [raster.i.valid.eq(1), raster.i.p.right.eq(columns - 1)]
                m.d.comb += raster.i.p.bottom.eq(planes * rows - 1)
                m.next = "SCAN"

            with m.State("SCAN"):
                m.d.comb += read.en.eq(1)
                m.next = "HOLD"

            with m.State("VISIT"), m.If(~self.o.valid):
                m.d.comb += raster.o.ready.eq(1)
                m.d.sync += copy_fields(out, token)
                m.d.sync += [out.x.eq(point.x), out.y.eq(point.y - Mux(token.plane, rows, 0))]
                m.d.sync += out.orientation.eq(sending)
                with m.If(~is_spike):
                    m.d.comb += [write.en.eq(1), write.data.waiting.eq(0)]
                    m.d.comb += write.data.fired.eq(resting & (token.kind != Kind.END))
                    m.d.sync += self.o.valid.eq(point.first & started)
                with m.Elif(cell.waiting & (cell.winner == sending)):
                    m.d.comb += [write.en.eq(1), write.data.waiting.eq(0)]
                    m.d.sync += self.o.valid.eq(1)
                m.next = "SCAN"
                with m.If(point.last):
                    m.d.sync += [unsent.eq(unsent & unsent - 1), started.eq(1)]
                    m.next = "CLOSE"
        name_signals(locals())
        return m
