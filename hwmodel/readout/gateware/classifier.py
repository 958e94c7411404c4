"""From feature spikes to a class."""

from typing import Any

from amaranth import Module, Mux, Signal, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ...fpga.blocks import (
    chain,
    fields,
    name_signals,
    tap,
    transfer,
)
from ...fpga.tally import Argmax, Tally
from ..fixed import FixedLinear
from .counter import Counter, Sieve
from .sums import Sums


class Duels(wiring.Component):
    """Turn the scores of the pairs (0, 1), (0, 2), ... into each pair's winner, then an end.

    No latency; the end takes a cycle of its own.
    """

    def __init__(self, *, classes: int, score_bits: int) -> None:
        self._classes = classes
        super().__init__(
            {
                "i": In(fields(value=signed(score_bits), last=1)),
                "o": Out(fields(index=range(classes), end=1)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        first = Signal.like(self.o.p.index)
        second = Signal.like(self.o.p.index, init=1)
        end = Signal()
        m.d.comb += [
            self.o.valid.eq(self.i.valid | end),
            self.i.ready.eq(self.o.ready & ~end),
            self.o.p.index.eq(Mux(self.i.p.value > 0, first, second)),
            self.o.p.end.eq(end),
        ]
        with m.If(transfer(self.o)):
            m.d.sync += [end.eq(~end & self.i.p.last), second.eq(second + 1)]
            with m.If(end):
                m.d.sync += [first.eq(0), second.eq(1)]
            with m.Elif(second == self._classes - 1):
                m.d.sync += [first.eq(first + 1), second.eq(first + 2)]
        return m


class Lead(wiring.Component):
    """Whether the largest of some values leads the rest by `margin`, two cycles after the last."""

    def __init__(self, *, bits: int, margin: int) -> None:
        self._margin = margin
        super().__init__({"i": In(tap(value=signed(bits), last=1)), "o": Out(tap(sure=1))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        value, is_whole = self.i.p.value, Signal()
        first, second = (Signal.like(value, init=-1 << len(value) - 1) for _ in range(2))
        m.d.sync += [is_whole.eq(self.i.valid & self.i.p.last), self.o.valid.eq(is_whole)]
        with m.If(is_whole):
            m.d.sync += self.o.p.sure.eq(first - second >= self._margin)
            m.d.sync += [first.eq(first.init), second.eq(second.init)]
        with m.Elif(self.i.valid & (value > first)):
            m.d.sync += [first.eq(value), second.eq(first)]
        with m.Elif(self.i.valid & (value > second)):
            m.d.sync += second.eq(value)
        name_signals(locals())
        return m


class LinearClassifier(wiring.Component):
    """Count feature spikes, and on `end` give the class. `score` shows each output's score in turn.

    A spike takes a cycle for each output and three more. Answering takes about a cycle for each
    feature, and the input waits. With a margin to stop at, `verdict` answers each `peek`.
    """

    def __init__(self, *, model: FixedLinear) -> None:
        self._model, self._sums = model, Sums(model=model)
        self._stages: dict[str, wiring.Component] = {}
        if model.intake.kept is not None:
            self._stages["sieve"] = Sieve(model=model)
        self._stages |= {"counter": Counter(model=model), "sums": self._sums}
        decided_by = signed(model.score_bits)
        if model.voting:
            votes = Tally(size=model.n_classes, bits=model.n_classes.bit_length())
            duels = Duels(classes=model.n_classes, score_bits=model.score_bits)
            self._stages |= {"duels": duels, "ballot": votes}
            decided_by = votes.o.p.value.shape()
        self._stages["argmax"] = argmax = Argmax(size=model.n_classes, shape=decided_by)
        super().__init__(
            {
                "i": Out(next(iter(self._stages.values())).i.signature),
                "load": Out(self._sums.load.signature),
                "score": Out(tap(value=signed(model.score_bits))),
                "verdict": Out(tap(sure=1)),
                "o": Out(argmax.o.signature),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        chain(m, self, **self._stages)
        wiring.connect(m, wiring.flipped(self.load), self._sums.load)
        m.d.comb += self.score.valid.eq(transfer(self._sums.o))
        m.d.comb += self.score.p.value.eq(self._sums.o.p.value)
        if (margin := self._model.intake.margin) is not None:
            m.submodules.lead = lead = Lead(bits=self._model.score_bits, margin=int(margin))
            wiring.connect(m, self._sums.glance, lead.i)
            wiring.connect(m, lead.o, wiring.flipped(self.verdict))
        return m
