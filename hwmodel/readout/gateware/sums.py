"""The scores, and the weights that they are sums of."""

from typing import Any

from amaranth import Module, Mux, Signal, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ...fpga.blocks import (
    add_with_carry,
    fields,
    name_signals,
    plain_memory,
    tap,
    times,
    transfer,
)
from ...fpga.table import Table, loadable
from ..fixed import FixedLinear
from .counter import Step, steps


class Sums(wiring.Component):
    """Apply each step to every output, in a cycle for each and three more; sending takes four each.

    `load` takes `FixedLinear.words`, and must rest while a step is under way. `glance` shows what a
    PEEK finds.
    """

    def __init__(self, *, model: FixedLinear) -> None:
        self._model = model
        super().__init__(
            {
                "i": In(steps(model)),
                "load": In(tap(value=signed(model.bias_bits))),
                "o": Out(fields(value=signed(model.score_bits), last=1)),
                "glance": Out(tap(value=signed(model.score_bits), last=1)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        model, outputs, score = self._model, len(self._model.biases), self.o.p.value
        weight, bias = loadable(
            m,
            self.load,
            weights=Table(model.weights.T, model.weight_bits),
            biases=Table(model.biases, model.bias_bits),
        )
        sums = plain_memory(m, "totals", score.shape(), outputs)
        read, write = sums.read_port(), sums.write_port()
        step, output, reading = Signal(Step), Signal(range(outputs)), Signal()
        flowing, loaded = Signal(2), Signal.like(output)
        total, addend = Signal.like(score), Signal(signed(model.bias_bits))
        sending, subtracting = step == Step.SEND, step == Step.SUBTRACT
        peeking = (step == Step.PEEK) & (model.intake.margin is not None)
        biasing, gain = (step == Step.BIAS) | peeking, Signal.like(self.i.p.gain)
        product = weight.data  # by sums, which synthesis does not put into a multiplier block
        if model.intake.square_root:
            product = sum(Mux(bit, weight.data << i, 0) for i, bit in enumerate(gain))
        added = add_with_carry(total, addend, subtracting)
        m.d.comb += [
            self.i.ready.eq(~reading & (flowing == 0)),
            read.en.eq(reading & ~(sending & (flowing.any() | self.o.valid))),
            weight.en.eq(reading & ((step == Step.ADD) | subtracting)),
            bias.en.eq(reading & biasing),
            *(port.addr.eq(output) for port in (read, bias)),
            write.en.eq(flowing[1] & ~peeking),
            write.data.eq(Mux(sending | (step == Step.CLEAR), 0, added)),
        ]
        m.d.sync += [flowing.eq(flowing << 1 | read.en), loaded.eq(output), write.addr.eq(loaded)]
        with m.If(transfer(self.i)):
            m.d.sync += [step.eq(self.i.p.step), reading.eq(1), output.eq(0)]
            m.d.sync += gain.eq(self.i.p.gain)
            m.d.sync += weight.addr.eq(times(self.i.p.feature, outputs))
        with m.Elif(read.en):
            m.d.sync += [output.eq(output + 1), weight.addr.eq(weight.addr + 1)]
            m.d.sync += reading.eq(output != outputs - 1)
        with m.If(flowing[0]):
            m.d.sync += total.eq(read.data)
            with m.If(biasing):
                m.d.sync += addend.eq(bias.data)
            with m.Else():
                m.d.sync += addend.eq(Mux(subtracting, ~weight.data, product))
        with m.If(self.o.ready):
            m.d.sync += self.o.valid.eq(0)
        with m.If(flowing[1] & sending):
            m.d.sync += [self.o.valid.eq(1), score.eq(total), self.o.p.last.eq(~reading)]
        m.d.sync += self.glance.valid.eq(flowing[1] & peeking)
        with m.If(flowing[1] & peeking):
            m.d.sync += [self.glance.p.value.eq(added), self.glance.p.last.eq(~flowing[0])]
        name_signals(locals())
        return m
