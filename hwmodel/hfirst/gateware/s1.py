"""S1: orientation-selective neurons at every pixel."""

from itertools import pairwise
from typing import Any

import numpy as np
from amaranth import Cat, Module, Mux, Signal, signed
from amaranth.lib import data, memory, wiring
from amaranth.lib.wiring import In, Out

from ...core.fixed import signed_bits
from ...fpga.blocks import Block, copy_fields
from ...fpga.ram import SinglePortRam
from ...fpga.ticker import Kind
from ..params import HFirstParams
from .lane import Lane, leak_amount
from .layout import Layout
from .tokens import firings, pixels
from .walker import Walker


class S1(Block):
    """Turn events into the pixels that fire, each with a bit per spiking orientation.

    An event's last token has `closes` set, and may have no spike. REFRESH and END pass through.

    The potentials live in one single-port memory, so the pipeline takes a step every two cycles,
    reading one word and writing another. An event costs two cycles for each word of each pixel in
    its reach. It all stops while `o` stalls.

    A pixel needs one stamp, not two: while it is refractory its last update is its last spike.
    """

    def __init__(self, *, params: HFirstParams, layout: Layout) -> None:
        self._params, self._layout = params, layout
        super().__init__(
            {"i": In(pixels(params, layout)), "o": Out(firings(params, layout))},
            memories=("potentials", "kernels"),
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        params, layout = self._params, self._layout
        n_lanes, words = layout.lanes_for(params), layout.words_for(params)
        weight_bits = signed_bits(params.kernels)
        potentials = data.ArrayLayout(signed(params.potential_bits), n_lanes)
        word = data.StructLayout({"potentials": potentials, "stamp": layout.stamp_bits, "fired": 1})

        m.submodules.walker = walker = Walker(params=params, layout=layout)
        wiring.connect(m, wiring.flipped(self.i), walker.i)
        m.submodules.potentials = state = SinglePortRam(
            shape=word,
            depth=params.planes * params.sensor_size[0] * params.sensor_size[1] * words,
        )
        padded = np.pad(
            params.kernels.transpose(1, 2, 0),
            ((0, 0), (0, 0), (0, n_lanes * words - params.orientations)),
        )
        rows = padded.reshape(-1, n_lanes).tolist()
        m.submodules.kernels = kernels = memory.Memory(
            shape=data.ArrayLayout(signed(weight_bits), n_lanes), depth=len(rows), init=rows
        )
        weights = kernels.read_port()

        # A word waits after `summed` until its pixel's last word is there too, since a spike in
        # any of them resets them all.
        names = ["fetch", "loaded", "aged", "leaked", "summed"]
        names += [f"waiting{i}" for i in range(1, words)]
        slot = data.StructLayout({**walker.o.p.shape().members, "resting": 1})
        stages = [Signal(slot, name=name, reset_less=True) for name in names]
        fetch, loaded, aged, done = *stages[:3], stages[-1]
        valid = Signal(len(stages))

        writing = Signal()
        step = Signal()
        hazard = Signal()
        in_flight = Cat(stage.address == fetch.address for stage in stages[1:-1]) & valid[1:-1]
        m.d.comb += [
            step.eq(writing & ~self.o.valid),
            hazard.eq(valid[0] & in_flight.any()),
            walker.o.ready.eq(step & ~hazard),
        ]
        with m.If(step):
            m.d.sync += [writing.eq(0), valid[1:].eq(Cat(valid[0] & ~hazard, valid[1:-1]))]
            m.d.sync += [later.eq(earlier) for earlier, later in pairwise(stages)]
            with m.If(~hazard):
                m.d.sync += [valid[0].eq(walker.o.valid), *copy_fields(fetch, walker.o.p)]
        with m.Elif(valid.any() | walker.o.valid):
            m.d.sync += writing.eq(1)

        # The word being written in this step was read before the write.
        bypass = Signal()
        old = Signal(word, reset_less=True)
        m.d.comb += [
            state.address.eq(Mux(writing, done.address, fetch.address)),
            state.read.eq(~writing & valid[0] & (fetch.kind != Kind.END)),
            bypass.eq(state.write & (done.address == fetch.address)),
        ]
        with m.If(step & valid[0] & (fetch.kind != Kind.END)):
            m.d.sync += old.eq(Mux(bypass, state.write_data, state.read_data))

        elapsed = Signal(layout.stamp_bits)
        amount = Signal(params.potential_bits, reset_less=True)
        unleaked = Signal(potentials, reset_less=True)
        m.d.comb += [
            elapsed.eq(loaded.tick - old.stamp),
            weights.addr.eq(loaded.weight_address),
            weights.en.eq(step & valid[1] & (loaded.kind == Kind.DATA)),
        ]
        with m.If(step):
            m.d.sync += [
                aged.resting.eq(old.fired & (elapsed <= params.refractory)),
                amount.eq(leak_amount(elapsed, params)),
                unleaked.eq(old.potentials),
            ]

        # Always valid, the lanes move in step with the pipeline around them.
        outcome = data.StructLayout({"potentials": potentials, "above": n_lanes})
        results = [Signal(outcome, name=f"{name}_result", reset_less=True) for name in names[4:]]
        for i in range(n_lanes):
            lane = Lane(
                bits=params.potential_bits, weight_bits=weight_bits, threshold=params.threshold
            )
            m.submodules[f"lane{i}"] = lane
            m.d.comb += [
                lane.i.valid.eq(1),
                lane.o.ready.eq(step),
                lane.i.p.potential.eq(unleaked[i]),
                lane.i.p.amount.eq(amount),
                lane.i.p.weight.eq(Mux(aged.kind == Kind.DATA, weights.data[i], 0)),
                results[0].potentials[i].eq(lane.o.p.potential),
                results[0].above[i].eq(lane.o.p.above),
            ]
        with m.If(step):
            m.d.sync += [later.eq(earlier) for earlier, later in pairwise(results)]

        # Clearing is a spike `refractory` ticks before the start, which also silences tick 0.
        spiking = Signal(params.orientations)
        fires = Signal()
        has_fired = Signal()
        clearing = done.kind == Kind.END
        with m.If((done.kind == Kind.DATA) & ~done.resting):
            m.d.comb += spiking.eq(Cat(result.above for result in reversed(results)))
        m.d.comb += [
            fires.eq(Mux(done.first_word, spiking.any(), has_fired)),
            state.write.eq(step & valid[-1] & (clearing | ~done.resting)),
            state.write_data.fired.eq(clearing | fires),
            state.write_data.stamp.eq(Mux(clearing, -params.refractory, done.tick)),
            state.write_data.potentials.eq(Mux(clearing | fires, 0, results[-1].potentials)),
        ]
        with m.If(self.o.ready):
            m.d.sync += self.o.valid.eq(0)
        with m.If(step & valid[-1] & done.first_word):
            m.d.sync += has_fired.eq(fires)
            with m.If(fires | done.announce):
                m.d.sync += [self.o.valid.eq(1), *copy_fields(self.o.p, done)]
                m.d.sync += [self.o.p.spiking.eq(spiking), self.o.p.closes.eq(done.announce)]

        m.d.comb += [
            self.switching.eq(step),
            self.accesses["potentials"].eq(state.read | state.write),
            self.accesses["kernels"].eq(weights.en),
        ]
        return m
