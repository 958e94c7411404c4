"""The boundaries of time bins, and stopping at one."""

from typing import Any

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ...fpga.blocks import name_signals, tap, transfer
from ...fpga.ticker import Kind
from ..params import HFirstParams
from .layout import Layout
from .tokens import pixels


class Binner(wiring.Component):
    """Send a MARK for each boundary that a token has passed, and then the token.

    With `stops`, nothing follows a MARK until its `verdict`; if that is sure, only the END does.
    Takes a token every other cycle at most.
    """

    def __init__(self, *, params: HFirstParams, layout: Layout, stops: bool) -> None:
        self._params, self._stops, tokens = params, stops, pixels(params, layout)
        super().__init__({"i": In(tokens), "verdict": In(tap(sure=1)), "o": Out(tokens)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        params, token = self._params, self.i.p
        boundary = Signal.like(token.tick, init=params.bin_ticks)
        marks_left = Signal(range(params.time_bins), init=params.time_bins - 1)
        checked, passed, waiting, sure = Signal(), Signal(), Signal(), Signal()
        is_end = token.kind == Kind.END
        # Tokens come at least every half range of ticks, and no bin is longer, so the sign decides.
        is_early = (token.tick - boundary)[len(boundary) - 1]
        m.d.comb += self.o.p.eq(token)
        with m.If(sure & ~is_end):
            m.d.comb += self.i.ready.eq(1)
        with m.Elif(~checked):
            m.d.sync += checked.eq(self.i.valid & ~waiting)
            m.d.sync += passed.eq(~is_early & ~is_end & (marks_left != 0))
        with m.Elif(passed):
            m.d.comb += [self.o.valid.eq(1), self.o.p.kind.eq(Kind.MARK)]
            with m.If(self.o.ready):
                m.d.sync += [boundary.eq(boundary + params.bin_ticks), checked.eq(0)]
                m.d.sync += [marks_left.eq(marks_left - 1), waiting.eq(self._stops)]
        with m.Else():
            m.d.comb += [self.o.valid.eq(1), self.i.ready.eq(self.o.ready)]
            m.d.sync += checked.eq(~self.o.ready)
        with m.If(self.verdict.valid):
            m.d.sync += [waiting.eq(0), sure.eq(self.verdict.p.sure)]
        with m.If(transfer(self.i) & is_end):
            m.d.sync += [each.eq(each.init) for each in (boundary, marks_left, sure)]
        name_signals(locals())
        return m
