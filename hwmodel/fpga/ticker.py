"""A core's front end: events with microsecond times in, tokens with ticks out."""

from typing import Any

from amaranth import Module, Signal
from amaranth.lib import enum, wiring
from amaranth.lib.wiring import In, Out

from ..events.recording import SensorSize
from .blocks import fields, name_signals, transfer

EVENT_NOTES = {
    "event": "Input events in time order. A beat passes when valid and ready are both high.",
    "event_t": "microseconds from the start of the recording; may wrap",
    "event_x": "column, from the left; events off the sensor are dropped",
    "event_y": "row, from the top",
    "event_p": "polarity, 1 for ON",
    "event_keep": "0 for a beat that holds no event",
    "event_last": "1 on the final beat of a recording",
}


class Kind(enum.Enum, shape=2):  # type: ignore[call-arg]
    DATA = 0
    REFRESH = 1
    """Ticks are about to wrap onto old stamps: bring every stamp up to this tick."""
    END = 2
    """The recording is over: answer, and forget it."""
    MARK = 3
    """The next time bin begins. A later block adds these."""


class Ticker(wiring.Component):
    """Round times to ticks, drop unwanted events, and mark time and the end of each recording.

    A REFRESH leaves whenever half the range of `tick` has gone by, so that a block that keeps
    stamps of that width never mistakes a long silence for a short one.

    Takes a beat in each cycle, and two cycles for each tick that passes, counting instead of
    dividing. Consecutive beats may be up to half the range of `t` apart. Times go to the nearest
    tick, or with `rounds_down` to the last one.
    """

    def __init__(
        self,
        *,
        sensor_size: SensorSize,
        polarities: tuple[int, ...],
        tick_us: int,
        time_bits: int,
        stamp_bits: int,
        rounds_down: bool = False,
    ) -> None:
        self._first_boundary_us = tick_us if rounds_down else tick_us - tick_us // 2
        self._sensor_size, self._polarities, self._tick_us = sensor_size, polarities, tick_us
        x, y = (max(1, (side - 1).bit_length()) for side in sensor_size)
        super().__init__(
            {
                "i": In(fields(t=time_bits, x=x, y=y, p=1, keep=1, last=1)),
                "o": Out(
                    fields(
                        kind=Kind,
                        tick=stamp_bits,
                        plane=range(len(polarities)),
                        x=range(sensor_size[0]),
                        y=range(sensor_size[1]),
                    )
                ),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        given, out = self.i.p, self.o.p
        beat, tick = Signal.like(given, reset_less=True), Signal.like(out.tick)
        boundary = Signal(len(beat.t), init=self._first_boundary_us)  # of the next tick
        full, wanted, refresh_due = Signal(), Signal(), Signal()
        compared, passed = Signal(), Signal()  # the beat's time with the boundary
        on_sensor = (given.x < self._sensor_size[0]) & (given.y < self._sensor_size[1])
        leaving = full & compared & ~passed & ~(wanted & self.o.valid)
        m.d.comb += refresh_due.eq(tick[:-1].all() if len(tick) > 1 else 1)
        m.d.comb += self.i.ready.eq(~full | leaving & ~beat.last)

        with m.If(self.o.ready):
            m.d.sync += self.o.valid.eq(0)
        with m.If(full & beat.last & ~beat.keep):
            with m.If(~self.o.valid):
                m.d.sync += [out.kind.eq(Kind.END), self.o.valid.eq(1), full.eq(0)]
                m.d.sync += [tick.eq(0), boundary.eq(boundary.init)]
        with m.Elif(leaving):
            m.d.sync += [beat.keep.eq(0), full.eq(beat.last)]
            with m.If(wanted):
                m.d.sync += [out.kind.eq(Kind.DATA), out.tick.eq(tick), out.plane.eq(beat.p)]
                m.d.sync += [out.x.eq(beat.x), out.y.eq(beat.y), self.o.valid.eq(1)]
        with m.Elif(full & ~compared):
            m.d.sync += [compared.eq(1), passed.eq(~(beat.t - boundary)[len(boundary) - 1])]
        with m.Elif(full & passed & ~(refresh_due & self.o.valid)):
            m.d.sync += [tick.eq(tick + 1), boundary.eq(boundary + self._tick_us), compared.eq(0)]
            with m.If(refresh_due):
                m.d.sync += [out.kind.eq(Kind.REFRESH), out.tick.eq(tick + 1), self.o.valid.eq(1)]
        with m.If(transfer(self.i)):
            m.d.sync += [beat.eq(given), full.eq(1), compared.eq(1)]
            m.d.sync += passed.eq(~(given.t - boundary)[len(boundary) - 1])
            m.d.sync += wanted.eq(given.keep & given.p.matches(*self._polarities) & on_sensor)
        name_signals(locals())
        return m
