"""Which memory words a token touches in S1."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ...fpga.blocks import larger, smaller, transfer
from ...fpga.raster import Raster
from ...fpga.ticker import Kind
from ..params import HFirstParams
from .layout import Layout
from .tokens import pixels


class Walker(wiring.Component):
    """Visit each word of the pixels in an event's reach, or of every pixel for other tokens.

    A pixel's words leave without a gap. `announce` marks the one pixel at which the token should
    be passed on: an event's last, or a sweep's first. A reset starts a sweep of kind END that
    announces nothing. One cycle of latency and one word a cycle, with a cycle between tokens.
    """

    def __init__(self, *, params: HFirstParams, layout: Layout) -> None:
        self._params, self._words = params, layout.words_for(params)
        width, height = params.sensor_size
        visit = pixels(
            params,
            layout,
            address=range(params.planes * height * width * self._words),
            weight_address=range(params.kernel_size**2 * self._words),
            first_word=1,
            announce=1,
        )
        super().__init__({"i": In(pixels(params, layout)), "o": Out(visit)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        params, words = self._params, self._words
        width, height = params.sensor_size
        reach = params.kernel_size // 2
        # The planes of the two polarities lie one below the other.
        m.submodules.raster = raster = Raster(width=width, height=params.planes * height)
        area, point, event = raster.i.p, raster.o.p, self.i.p

        started = Signal()
        silent = Signal()
        token = Signal.like(event, reset_less=True)
        m.d.comb += [
            raster.i.valid.eq(self.i.valid | ~started),
            self.i.ready.eq(raster.i.ready & started),
        ]
        with m.If(started & (event.kind == Kind.DATA)):
            m.d.comb += [
                area.left.eq(larger(event.x, reach) - reach),
                area.right.eq(smaller(event.x + reach, width - 1)),
                area.top.eq(larger(event.y, reach) - reach + event.plane * height),
                area.bottom.eq(smaller(event.y + reach, height - 1) + event.plane * height),
            ]
        with m.Else():
            m.d.comb += [area.right.eq(width - 1), area.bottom.eq(params.planes * height - 1)]
        with m.If(transfer(raster.i)):
            m.d.sync += [token.eq(event), started.eq(1), silent.eq(~started)]
            with m.If(~started):
                m.d.sync += token.kind.eq(Kind.END)

        word, visit = Signal(range(words)), self.o.p
        kernel_x = Signal(range(params.kernel_size))
        kernel_y = Signal(range(params.kernel_size))
        m.d.comb += [
            self.o.valid.eq(raster.o.valid),
            raster.o.ready.eq(self.o.ready & (word == words - 1)),
            visit.kind.eq(token.kind),
            visit.tick.eq(token.tick),
            visit.plane.eq(token.plane),
            visit.x.eq(point.x),
            visit.y.eq(point.y - token.plane * height),
            visit.address.eq((point.y * width + point.x) * words + word),
            kernel_x.eq(token.x + reach - visit.x),
            kernel_y.eq(token.y + reach - visit.y),
            visit.weight_address.eq((kernel_y * params.kernel_size + kernel_x) * words + word),
            visit.first_word.eq(word == 0),
            visit.announce.eq(Mux(token.kind == Kind.DATA, point.last, point.first & ~silent)),
        ]
        with m.If(transfer(self.o)):
            m.d.sync += word.eq(Mux(word == words - 1, 0, word + 1))
        return m
