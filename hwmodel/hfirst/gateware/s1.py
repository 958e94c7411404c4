"""S1: orientation-selective neurons at every pixel."""

from itertools import pairwise, product
from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, fifo, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from ...fpga.blocks import copy_fields, lowest_set, name_signals, transfer
from ...fpga.ticker import Kind
from ..params import HFirstParams
from .bank import Bank, stage_names
from .layout import Datapath, Layout
from .tokens import firings, pixels
from .walker import Walker


class S1(wiring.Component):
    """Turn events into the pixels that fire, each with a bit per spiking orientation.

    If an event fires any, its last token has `closes` set, and may have no spike. Other tokens
    pass through.

    Each step updates one word in every bank. It takes a cycle, or two where a bank has a single
    port. The banks never stall: a window enters only when a queue has room for its spikes, and
    when no earlier token is still at work on its rows.
    """

    def __init__(self, *, params: HFirstParams, layout: Layout) -> None:
        self._params, self._layout = params, layout
        super().__init__({"i": In(pixels(params, layout)), "o": Out(firings(params, layout))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        params, layout, path = self._params, self._layout, self._layout.datapath(self._params)
        m.submodules.walker = walker = Walker(params=params, layout=layout)
        m.submodules.sender = sender = Sender(params=params, layout=layout)
        wiring.connect(m, wiring.flipped(self.i), walker.i)
        wiring.connect(m, sender.o, wiring.flipped(self.o))
        visit, names, room = walker.o.p, stage_names(path), queue_depth(path)
        m.submodules.queue = queue = fifo.SyncFIFO(width=sender.i.p.shape().size, depth=room)
        m.d.comb += [sender.i.valid.eq(queue.r_rdy), sender.i.p.eq(queue.r_data)]
        m.d.comb += queue.r_en.eq(sender.i.ready)

        stages = [Signal.like(visit, name=name, reset_less=True) for name in names]
        valid, earlier = Signal(len(stages)), Signal(len(stages) - 1)
        step, hazard, promised = (
            Signal(init=not path.single_port),
            Signal(),
            Signal(range(room + 1)),
        )
        opens = visit.word == 0
        same_rows = Cat(_near(stage.y, visit.y, path.down) for stage in stages[:-1])
        m.d.comb += [
            hazard.eq((earlier & same_rows).any()),
            walker.o.ready.eq(step & ~(opens & (hazard | (promised == room)))),
        ]
        if path.single_port:
            m.d.sync += step.eq(~step & (valid.any() | walker.o.valid))
        with m.If(step):
            m.d.sync += [later.eq(sooner) for sooner, later in pairwise([visit, *stages])]
            m.d.sync += [valid.eq(Cat(transfer(walker.o), valid)), earlier.eq(earlier << 1)]
            with m.If(transfer(walker.o) & visit.last & (visit.word == path.words - 1)):
                m.d.sync += earlier.eq(Cat(1, valid))

        result, finished, done = Signal.like(sender.i.p, reset_less=True), Signal(), stages[-1]
        finishing = step & valid[-1] & (done.word == 0)
        m.d.sync += finished.eq(finishing)
        for i, (y, x) in enumerate(product(range(path.down), range(path.across))):
            bank = m.submodules[f"bank{i}"] = Bank(params=params, layout=layout, place=(x, y))
            m.d.comb += [bank.step.eq(step), bank.i.valid.eq(transfer(walker.o))]
            m.d.comb += bank.i.p.eq(visit)
            with m.If(finishing):
                m.d.sync += result.spiking[i].eq(bank.spiking)
        with m.If(finishing):
            m.d.sync += copy_fields(result, done)

        fires, unclosed, freed = result.spiking.as_value().any(), Signal(), Signal(2)
        needed = fires | (result.announce & (unclosed | (result.kind != Kind.DATA)))
        m.d.comb += [queue.w_data.eq(result), queue.w_en.eq(finished & needed)]
        with m.If(finished):
            m.d.sync += unclosed.eq((unclosed | fires) & ~result.announce)
        m.d.sync += freed.eq((finished & ~needed) + transfer(sender.i))
        m.d.sync += promised.eq(promised - freed + (transfer(walker.o) & opens))
        name_signals(locals())
        return m


def queue_depth(path: Datapath) -> int:
    """Enough for the windows in flight and, where C1 may fall behind, for a burst of spikes."""
    return 32 if not path.single_port else 2 + -(-len(stage_names(path)) // path.words)


def _near(a: Any, b: Any, rows: int) -> Any:
    return a == b if rows == 1 else (a < b + rows) & (b < a + rows)


class Sender(wiring.Component):
    """Turn a window's spikes, which come by bank, into its pixels that fire, row by row.

    Takes two cycles for each pixel, and two more for the window.
    """

    def __init__(self, *, params: HFirstParams, layout: Layout) -> None:
        self._params, self._path = params, layout.datapath(params)
        window = pixels(
            params,
            layout,
            y=range(params.planes * params.sensor_size[1]),
            announce=1,
            spiking=data.ArrayLayout(params.orientations, self._path.banks),
        )
        super().__init__({"i": In(window), "o": Out(firings(params, layout))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        path, out = self._path, self.o.p
        window, unsent = Signal.like(self.i.p, reset_less=True), Signal(path.banks)
        x_bits, y_bits = exact_log2(path.across), exact_log2(path.down)
        chosen = Signal(x_bits + y_bits)

        def bank_at(dx: Any, dy: Any) -> Any:
            return Cat((window.x + dx)[:x_bits], (window.y + dy)[:y_bits])

        with m.If(self.o.ready):
            m.d.sync += self.o.valid.eq(0)
        with m.FSM():
            with m.State("IDLE"):
                m.d.comb += self.i.ready.eq(1)
                with m.If(self.i.valid):
                    m.d.sync += window.eq(self.i.p)
                    m.next = "ORDER"
            with m.State("ORDER"):
                fires = Cat(bank.any() for bank in window.spiking)
                offsets = product(range(path.down), range(path.across))
                m.d.sync += unsent.eq(Cat(fires.bit_select(bank_at(x, y), 1) for y, x in offsets))
                m.next = "CHOOSE"
            with m.State("CHOOSE"):
                m.d.sync += [chosen.eq(lowest_set(m, unsent, "lowest"))]
                m.d.sync += unsent.eq(unsent & unsent - 1)
                m.next = "SEND"
            with m.State("SEND"), m.If(~self.o.valid):
                dx, dy = chosen[:x_bits], chosen[x_bits:]
                m.d.sync += [self.o.valid.eq(1), *copy_fields(out, window, but=("spiking",))]
                m.d.sync += [
                    out.x.eq(window.x + dx),
                    out.y.eq(window.y + dy - Mux(window.plane, self._params.sensor_size[1], 0)),
                    out.spiking.eq(window.spiking[bank_at(dx, dy)]),
                    out.closes.eq(window.announce & (unsent == 0)),
                ]
                m.next = "CHOOSE"
                with m.If(unsent == 0):
                    m.next = "IDLE"
        name_signals(locals())
        return m
