"""Which pixels a token touches in S1."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from ...fpga.blocks import copy_fields, fields, larger, name_signals, smaller, transfer
from ...fpga.raster import Raster
from ...fpga.ticker import Kind
from ..params import HFirstParams
from .layout import Layout
from .tokens import pixels


def visits(params: HFirstParams, layout: Layout) -> stream.Signature:
    """One word of each pixel in a window that starts at `x` and `y`, and has one in every bank.

    The planes of the two polarities lie one below the other, and `y` counts through both. A
    pixel's place in the kernel is `corner_x` and `corner_y` less its own coordinates.
    """
    width, height = params.sensor_size
    x, y, offset = range(width), range(params.planes * height), ceil_log2(params.kernel_size)
    return fields(
        kind=Kind,
        tick=layout.stamp_bits,
        plane=range(params.planes),
        **{"x": x, "y": y, "more_columns": x, "more_rows": y},
        **{"corner_x": offset, "corner_y": offset},
        word=range(layout.datapath(params).words),
        last=1,
        announce=1,
    )


class Walker(wiring.Component):
    """Visit the pixels in an event's reach, every pixel for REFRESH and END, or one for MARK.

    `announce` marks the one window at which the token should be passed on: an event's last, or a
    sweep's first. A reset starts a sweep of kind END that announces nothing. Two cycles of latency
    and one visit a cycle; takes a token every other cycle at most.
    """

    def __init__(self, *, params: HFirstParams, layout: Layout) -> None:
        self._params, self._path = params, layout.datapath(params)
        super().__init__({"i": In(pixels(params, layout)), "o": Out(visits(params, layout))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        params, path, event, visit = self._params, self._path, self.i.p, self.o.p
        (width, height), reach = params.sensor_size, params.kernel_size // 2
        m.submodules.raster = raster = Raster(
            width=width, height=params.planes * height, stride=(path.across, path.down)
        )
        whole = {"right": width - 1, "bottom": params.planes * height - 1}
        area = Signal.like(raster.i.p, init=whole)
        token = Signal.like(event, init={"kind": Kind.END})
        waiting, started, silent = Signal(init=1), Signal(), Signal()
        point, below = raster.o.p, Mux(event.plane, height, 0)

        m.d.comb += [self.i.ready.eq(~waiting), raster.i.valid.eq(waiting), raster.i.p.eq(area)]
        with m.If(transfer(self.i)):
            m.d.sync += [token.eq(event), waiting.eq(1), area.eq(area.shape().const(whole))]
            with m.If(event.kind == Kind.DATA):
                m.d.sync += [
                    area.left.eq(larger(event.x, reach) - reach),
                    area.right.eq(smaller(event.x, width - 1 - reach) + reach),
                    area.top.eq(larger(event.y, reach) - reach + below),
                    area.bottom.eq(smaller(event.y, height - 1 - reach) + reach + below),
                ]
            if params.time_bins > 1:
                with m.If(event.kind == Kind.MARK):
                    m.d.sync += [area.right.eq(0), area.bottom.eq(0)]
        with m.If(transfer(raster.i)):
            m.d.sync += [waiting.eq(0), started.eq(1), silent.eq(~started)]
            m.d.sync += [visit[name].eq(token[name]) for name in ("kind", "tick", "plane")]
            m.d.sync += visit.corner_x.eq(token.x + reach)
            m.d.sync += visit.corner_y.eq(token.y + reach + Mux(token.plane, height, 0))

        last_word = visit.word == path.words - 1
        m.d.comb += [
            self.o.valid.eq(raster.o.valid),
            raster.o.ready.eq(self.o.ready & last_word),
            *copy_fields(visit, point),
            visit.announce.eq(Mux(visit.kind == Kind.DATA, point.last, point.first & ~silent)),
        ]
        with m.If(transfer(self.o)):
            m.d.sync += visit.word.eq(Mux(last_word, 0, visit.word + 1))
        name_signals(locals())
        return m
