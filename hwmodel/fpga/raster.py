"""Walking a rectangle."""

from typing import Any

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from .blocks import fields


class Raster(wiring.Component):
    """Turn a rectangle, edges included, into its points row by row.

    One cycle of latency and one point a cycle; the next rectangle waits for the last point to go.
    """

    def __init__(self, *, width: int, height: int) -> None:
        x, y = range(width), range(height)
        super().__init__(
            {
                "i": In(fields(left=x, right=x, top=y, bottom=y)),
                "o": Out(fields(x=x, y=y, first=1, last=1)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        area = Signal.like(self.i.p, reset_less=True)
        x = Signal.like(area.left)
        y = Signal.like(area.top)
        point = self.o.p
        m.d.comb += [
            self.i.ready.eq(~self.o.valid),
            point.x.eq(x),
            point.y.eq(y),
            point.first.eq((x == area.left) & (y == area.top)),
            point.last.eq((x == area.right) & (y == area.bottom)),
        ]
        with m.If(~self.o.valid):
            with m.If(self.i.valid):
                m.d.sync += [area.eq(self.i.p), x.eq(self.i.p.left), y.eq(self.i.p.top)]
                m.d.sync += self.o.valid.eq(1)
        with m.Elif(self.o.ready):
            with m.If(point.last):
                m.d.sync += self.o.valid.eq(0)
            with m.Elif(x == area.right):
                m.d.sync += [x.eq(area.left), y.eq(y + 1)]
            with m.Else():
                m.d.sync += x.eq(x + 1)
        return m
