"""From feature spikes to the steps that make up the scores."""

from typing import Any

import numpy as np
from amaranth import Const, Module, Mux, Signal
from amaranth.lib import enum, stream, wiring
from amaranth.lib.wiring import In, Out

from ...fpga.blocks import (
    copy_fields,
    fields,
    larger,
    name_signals,
    plain_memory,
    smaller,
    transfer,
)
from ..fixed import FixedLinear
from ..intake import ROOT_SCALE, roots


class Step(enum.Enum, shape=3):  # type: ignore[call-arg]
    """What to do to the sum of every output."""

    ADD = 0
    """A feature's weight."""
    SUBTRACT = 1
    BIAS = 2
    SEND = 3
    """And clear."""
    CLEAR = 4
    PEEK = 5
    """Show the score so far."""


def steps(model: FixedLinear) -> stream.Signature:
    """With square roots, the weights count `gain` times."""
    gain = range(ROOT_SCALE + 1) if model.intake.square_root else 0
    return fields(step=Step, feature=range(model.weights.shape[1]), gain=gain)


def _spikes(model: FixedLinear, count: int) -> stream.Signature:
    return fields(index=range(count), end=1, peek=int(model.intake.margin is not None))


class Sieve(wiring.Component):
    """Drop the spikes of pruned features, and number the others anew. One cycle of latency."""

    def __init__(self, *, model: FixedLinear) -> None:
        self._kept, rows = model.intake.kept, model.weights.shape[1]
        super().__init__({"i": In(_spikes(model, model.n_counts)), "o": Out(_spikes(model, rows))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        kept, out, full = np.asarray(self._kept), self.o.p, Signal()
        rows = np.where(kept, kept.cumsum() << 1, 2) - 2 + kept  # the lowest bit says it is kept
        row = plain_memory(m, "rows", len(out.index) + 1, len(kept), rows).read_port()
        is_spike = ~self.i.p.end & ~self.i.p.peek.any()
        m.d.comb += [
            row.addr.eq(self.i.p.index),
            row.en.eq(transfer(self.i) & is_spike),
            out.index.eq(row.data[1:]),
            self.o.valid.eq(full & (row.data[0] | out.end | out.peek.any())),
            self.i.ready.eq(~self.o.valid | self.o.ready),
        ]
        with m.If(self.i.ready):
            m.d.sync += [full.eq(self.i.valid), *copy_fields(out, self.i.p, but=("index",))]
        name_signals(locals())
        return m


class Counter(wiring.Component):
    """Count feature spikes, and spell the scores out as additions.

    A spike adds its weights at once, unless its count is saturated; with square roots, as many
    times as the root grows. On `end`, a pass of a cycle for each feature clears the counts and
    finds their range. Pattern scaling then subtracts all weights once for each unit of the
    smallest count, and adds the biases for each of the range.
    """

    def __init__(self, *, model: FixedLinear) -> None:
        self._model = model
        spikes = _spikes(model, model.weights.shape[1])
        super().__init__({"i": In(spikes), "o": Out(steps(model))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        model, features, feature = self._model, self._model.weights.shape[1], self.o.p.feature
        counts = plain_memory(m, "counts", model.counter_bits, features)
        read, write = counts.read_port(), counts.write_port()
        count, scanning = Signal(model.counter_bits), Signal(2)
        lowest = Signal(model.count_bits, init=(1 << model.count_bits) - 1)
        highest, weighed, gain = Signal(model.count_bits), count, Const(1)
        stops, counting = model.intake.margin is not None, Signal()
        started = Signal()  # the pass after a reset answers nothing
        last_feature = feature == features - 1
        next_feature = feature.eq(Mux(last_feature, 0, feature + 1))

        def send(step: Any) -> Any:
            m.d.comb += [self.o.valid.eq(1), self.o.p.step.eq(step)]
            return m.If(self.o.ready)

        m.d.comb += [read.addr.eq(feature), read.en.eq(0)]
        m.d.sync += [count.eq(read.data), scanning.eq(scanning << 1), write.en.eq(0)]
        m.d.sync += write.addr.eq(feature)
        if model.intake.square_root:
            table = np.minimum(roots(np.arange(1 << len(count))), lowest.init)
            gains, gain_bits = np.diff(table, append=table[-1]), len(self.o.p.gain)
            bits = gain_bits + model.count_bits * model.pattern
            words = (table << gain_bits) * model.pattern | gains
            root = plain_memory(m, "roots", bits, len(table), words).read_port()
            m.d.sync += root.en.eq(read.en if model.pattern else counting)
            m.d.comb += root.addr.eq(read.data)
            gain, weighed = root.data[:gain_bits], root.data[gain_bits:]
        with m.If(scanning[1] & model.pattern):
            m.d.sync += [lowest.eq(smaller(lowest, weighed)), highest.eq(larger(highest, weighed))]

        with m.FSM(init="SCAN"):
            with m.State("IDLE"):
                m.d.comb += self.i.ready.eq(1)
                with m.If(self.i.valid):
                    m.d.sync += feature.eq(Mux(self.i.p.end, 0, self.i.p.index))
                    m.d.sync += [lowest.eq(lowest.init), highest.eq(0), started.eq(1)]
                    m.next = "READ"
                    with m.If(self.i.p.end):
                        m.next = "SCAN"
                    if stops:
                        with m.If(self.i.p.peek):
                            m.next = "PEEK"
            with m.State("READ"):
                m.d.comb += [read.en.eq(1), counting.eq(1)]
                m.next = "HOLD"
            with m.State("HOLD"):
                m.next = "COUNT"
            with m.State("COUNT"):
                m.next = "IDLE"
                with m.If(~count.all()):
                    m.d.sync += [write.en.eq(1), write.data.eq(count + 1), self.o.p.gain.eq(gain)]
                    with m.If(gain != 0):
                        m.next = "ADD"
            with m.State("ADD"), send(Step.ADD):
                m.next = "IDLE"

            with m.State("SCAN"):
                m.d.comb += read.en.eq(1)
                m.d.sync += [scanning[0].eq(1), write.en.eq(1), write.data.eq(0), next_feature]
                with m.If(last_feature):
                    m.next = "RANGE"
            with m.State("RANGE"), m.If(scanning == 0):
                m.d.sync += highest.eq(highest - lowest if model.pattern else 0)
                with m.If(~started):
                    m.next = "CLEAR"
                with m.Elif((lowest != 0) & model.pattern):
                    m.next = "SUBTRACT"
                with m.Else():
                    m.next = "BIAS"
            with m.State("SUBTRACT"), send(Step.SUBTRACT):
                m.d.sync += [next_feature, lowest.eq(lowest - last_feature)]
                with m.If(last_feature & (lowest == 1)):
                    m.next = "BIAS"
            with m.State("BIAS"), send(Step.BIAS):
                m.d.sync += highest.eq(highest - 1)
                with m.If(highest <= 1):
                    m.next = "SEND"
            with m.State("SEND"), send(Step.SEND):
                m.next = "IDLE"
            with m.State("CLEAR"), send(Step.CLEAR):
                m.next = "IDLE"
            if stops:
                with m.State("PEEK"), send(Step.PEEK):
                    m.next = "IDLE"
        name_signals(locals())
        return m
