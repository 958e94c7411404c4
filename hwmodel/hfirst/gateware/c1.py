"""C1: first-spike pooling."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import data, memory
from amaranth.lib.wiring import In, Out

from ...fpga.blocks import Block, copy_fields, larger, lowest_set, smaller, transfer
from ...fpga.raster import Raster
from ...fpga.ticker import Kind
from ..params import HFirstParams
from .layout import Layout
from .tokens import cell_spikes, firings


class C1(Block):
    """Pass on the first S1 spike in each cell, at most once per refractory period.

    An event's spikes leave once it closes, by orientation, then row, then column. Until then each
    waits in its cell, where a lower orientation can replace it. REFRESH and END pass through.

    Takes four cycles for a firing pixel. Sending takes, for each orientation that spiked, two
    cycles for each cell in the box around the spikes. The input waits meanwhile.
    """

    def __init__(self, *, params: HFirstParams, layout: Layout) -> None:
        self._params = params
        super().__init__(
            {"i": In(firings(params, layout)), "o": Out(cell_spikes(params, layout))},
            memories=("cells",),
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        params, out = self._params, self.o.p
        planes, rows, columns, orientations = params.feature_shape
        state = {"stamp": len(out.tick), "fired": 1, "waiting": 1, "winner": range(orientations)}
        m.submodules.cells = cells = memory.Memory(
            shape=data.StructLayout(state), depth=planes * rows * columns, init=[]
        )
        m.submodules.raster = raster = Raster(width=columns, height=planes * rows)
        read, write = cells.read_port(), cells.write_port()
        cell, point = read.data, raster.o.p

        token = Signal.like(self.i.p, name="token", init={"kind": Kind.END})
        started = Signal()  # the sweep after a reset announces nothing
        column = Signal.like(point.x)
        row = Signal.like(point.y)
        box = Signal.like(raster.i.p)
        unsent = Signal(orientations)
        lowest = lowest_set(m, token.spiking, "lowest")
        sending = lowest_set(m, unsent, "sending")
        resting = cell.fired & ((token.tick - cell.stamp)[: len(out.tick)] <= params.refractory)
        is_spike = token.kind == Kind.DATA

        m.d.comb += [
            read.addr.eq(
                Mux(raster.o.valid, point.y, row) * columns + Mux(raster.o.valid, point.x, column)
            ),
            read.en.eq(0),
            write.addr.eq(read.addr),
            write.data.eq(cell),
            self.accesses["cells"].eq(read.en | write.en),
        ]
        with m.If(self.o.ready):
            m.d.sync += self.o.valid.eq(0)

        with m.FSM(init="DISPATCH") as fsm:
            with m.State("IDLE"):
                m.d.comb += self.i.ready.eq(1)
                with m.If(self.i.valid):
                    m.d.sync += token.eq(self.i.p)
                    m.next = "DISPATCH"

            with m.State("DISPATCH"):
                m.d.sync += column.eq(token.x // params.pool)
                m.d.sync += row.eq(token.y // params.pool + token.plane * rows)
                inside = (token.x < columns * params.pool) & (token.y < rows * params.pool)
                with m.If(~is_spike):
                    m.d.comb += raster.i.valid.eq(1)
                    m.d.comb += raster.i.p.right.eq(columns - 1)
                    m.d.comb += raster.i.p.bottom.eq(planes * rows - 1)
                    m.next = "SCAN"
                with m.Elif(token.spiking.any() & inside):
                    m.next = "LOOK_UP"
                with m.Else():
                    m.next = "CLOSE"

            with m.State("LOOK_UP"):
                m.d.comb += read.en.eq(1)
                m.next = "POOL"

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

            with m.State("SCAN"), m.If(~self.o.valid):
                m.d.comb += read.en.eq(1)
                m.next = "VISIT"

            with m.State("VISIT"):
                m.d.comb += raster.o.ready.eq(1)
                m.d.sync += copy_fields(out, token)
                m.d.sync += [out.x.eq(point.x), out.y.eq(point.y - token.plane * rows)]
                m.d.sync += out.orientation.eq(sending)
                with m.If(~is_spike):
                    m.d.comb += [write.en.eq(1), write.data.waiting.eq(0)]
                    m.d.comb += write.data.fired.eq(resting & (token.kind == Kind.REFRESH))
                    m.d.sync += self.o.valid.eq(point.first & started)
                with m.Elif(cell.waiting & (cell.winner == sending)):
                    m.d.comb += [write.en.eq(1), write.data.waiting.eq(0)]
                    m.d.sync += self.o.valid.eq(1)
                m.next = "SCAN"
                with m.If(point.last):
                    m.d.sync += [unsent.eq(unsent & unsent - 1), started.eq(1)]
                    m.next = "CLOSE"

        stalled = fsm.ongoing("SCAN") & self.o.valid
        m.d.comb += self.switching.eq(transfer(self.i) | ~(fsm.ongoing("IDLE") | stalled))
        return m
