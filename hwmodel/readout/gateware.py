"""The fixed-point linear classifier in Amaranth."""

from typing import Any

from amaranth import Array, Const, Module, Mux, Signal, signed
from amaranth.lib import memory, wiring
from amaranth.lib.wiring import In, Out

from ..core.fixed import signed_bits
from ..fpga.blocks import Block, chain, fields, larger, smaller, tap, transfer
from ..fpga.tally import Argmax, Tally
from .fixed import FixedLinear


class Scorer(Block):
    """Turn each pass over the counts into the score of one output.

    Pattern scaling takes a pass of its own first, to find the smallest and the largest count. One
    multiplication a cycle, and one more for the bias; everything stops while `o` stalls. The
    weight of a zero count is not read.
    """

    def __init__(self, *, model: FixedLinear) -> None:
        self._model = model
        super().__init__(
            {
                "i": In(fields(value=model.count_bits, last=1)),
                "o": Out(fields(value=signed(model.score_bits), last=1)),
            },
            memories=("weights",),
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        model, count = self._model, self.i.p.value
        m.submodules.weights = rom = memory.Memory(
            shape=signed(signed_bits(model.weights)),
            depth=model.weights.size,
            init=model.weights.ravel().tolist(),
        )
        weight = rom.read_port()
        bias_shape = signed(signed_bits(model.biases))
        biases = Array(Const(bias, bias_shape) for bias in model.biases.tolist())
        output = Signal(range(len(biases)))
        last_output = output == len(biases) - 1
        lowest = Signal.like(count, init=(1 << len(count)) - 1 if model.pattern else 0)
        highest = Signal.like(count)

        operand = Signal.like(count)
        bias = Signal(bias_shape)
        product = Signal(signed(model.score_bits))
        total = Signal(signed(model.score_bits))
        closing = Signal(2)
        final = Signal(2)  # follow the bias down the pipeline
        fetched = Signal()  # otherwise the read port holds a stale weight, or X
        moving = ~self.o.valid
        with m.If(self.o.ready):
            m.d.sync += self.o.valid.eq(0)
        with m.If(moving):
            m.d.sync += [
                operand.eq(0),
                closing.eq(closing << 1),
                final.eq(final << 1),
                fetched.eq(weight.en),
                product.eq(operand * Mux(fetched, weight.data, bias)),
                total.eq(total + product),
            ]
            with m.If(closing[1]):
                m.d.sync += [self.o.p.value.eq(total + product), self.o.p.last.eq(final[1])]
                m.d.sync += [self.o.valid.eq(1), total.eq(0)]

        start = "RANGE" if model.pattern else "WEIGHTS"
        m.d.comb += weight.en.eq(0)
        with m.FSM(init=start):
            if model.pattern:
                with m.State("RANGE"):
                    m.d.comb += self.i.ready.eq(1)
                    with m.If(self.i.valid):
                        m.d.sync += lowest.eq(smaller(lowest, count))
                        m.d.sync += highest.eq(larger(highest, count))
                        with m.If(self.i.p.last):
                            m.next = "WEIGHTS"
            with m.State("WEIGHTS"):
                m.d.comb += self.i.ready.eq(moving)
                with m.If(transfer(self.i)):
                    m.d.comb += weight.en.eq(count != lowest)
                    m.d.sync += [operand.eq(count - lowest), weight.addr.eq(weight.addr + 1)]
                    with m.If(self.i.p.last):
                        m.next = "BIAS"
            with m.State("BIAS"), m.If(moving):
                m.d.sync += [operand.eq(larger(highest - lowest, 1)), bias.eq(biases[output])]
                m.d.sync += [closing[0].eq(1), final[0].eq(last_output), output.eq(output + 1)]
                m.next = "WEIGHTS"
                with m.If(last_output):
                    m.d.sync += [output.eq(0), weight.addr.eq(0)]
                    m.d.sync += [lowest.eq(lowest.init), highest.eq(0)]
                    m.next = start

        m.d.comb += [self.accesses["weights"].eq(weight.en), self.switching.eq(transfer(self.i))]
        return m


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


class LinearClassifier(Block):
    """Count feature spikes, and on `end` give the class. `score` shows each output's score in turn.

    Takes a spike every cycle. Answering takes a cycle for each weight, and the input waits.
    """

    def __init__(self, *, model: FixedLinear) -> None:
        outputs, features = model.weights.shape
        self._tally = Tally(size=features, bits=model.count_bits, passes=outputs + model.pattern)
        self._scorer = Scorer(model=model)
        self._stages: dict[str, wiring.Component] = {"tally": self._tally, "scorer": self._scorer}
        accesses = self._tally.accesses | self._scorer.accesses
        decided_by = signed(model.score_bits)
        if model.voting:
            votes = Tally(size=model.n_classes, bits=model.n_classes.bit_length(), name="votes")
            duels = Duels(classes=model.n_classes, score_bits=model.score_bits)
            self._stages |= {"duels": duels, "ballot": votes}
            accesses |= votes.accesses
            decided_by = votes.o.p.value.shape()
        self._stages["argmax"] = argmax = Argmax(size=model.n_classes, shape=decided_by)
        super().__init__(
            {
                "i": Out(self._tally.i.signature),
                "score": Out(tap(value=signed(model.score_bits))),
                "o": Out(argmax.o.signature),
            }
        )
        self.accesses = accesses

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        chain(m, self, **self._stages)
        m.d.comb += [
            self.score.valid.eq(transfer(self._scorer.o)),
            self.score.p.value.eq(self._scorer.o.p.value),
            self.switching.eq(self._tally.switching | self._scorer.switching),
        ]
        return m
