"""HFirst from events to a label."""

import math
from itertools import pairwise
from typing import Any

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import Out

from ...fpga.blocks import Core, copy_fields, tap, times, transfer
from ...fpga.ticker import EVENT_NOTES, Kind, Ticker
from ...readout.fixed import FixedLinear
from ...readout.gateware.classifier import LinearClassifier
from ..params import HFirstParams
from ..templates import Templates
from .binner import Binner
from .c1 import C1
from .layout import Layout
from .s1 import S1
from .templates import TemplateClassifier

PORT_NOTES = EVENT_NOTES | {
    "load": "New weights, one in each cycle in which valid is high. Tie valid low if unused.",
    "load_value": "by feature, then output; then any biases. Only between recordings",
    "s1": "Pixels that fire, one for each cycle in which valid is high. May be left open.",
    "s1_tick": "wraps",
    "s1_x": "column",
    "s1_y": "row",
    "s1_orientations": "a bit for each kernel that spiked",
    "s1_polarity": "1 for ON",
    "c1": "C1 spikes. May be left open.",
    "c1_tick": "wraps",
    "c1_x": "cell column",
    "c1_y": "cell row",
    "c1_orientation": "index of the kernel",
    "c1_polarity": "1 for ON",
    "s2": "S2 spikes. May be left open.",
    "s2_tick": "wraps",
    "s2_index": "class",
    "score": "The classifier's scores in turn, after a recording ends. May be left open.",
    "score_value": "per class, or per pair (0, 1), (0, 2), ... if the classifier votes",
    "label": "One answer per recording. Spikes and scores before it belong to that recording.",
    "label_index": "class",
    "label_silent": "1 if no class spiked; always 0 for a linear classifier",
}

FEWER_FEATURES = "raise hfirst.pool, or lower hfirst.orientations or hfirst.time_bins"
REMEDIES = {
    "potentials": "lower hfirst.potential_bits or hfirst.orientations, or downsample the sensor. "
    "An UltraPlus can use its SPRAM for them only with hardware.lanes at its default",
    "weights": f"lower readout.weight_bits or readout.keep, {FEWER_FEATURES}; libsvm takes a row "
    "for each pair of classes, and the other classifiers one for each class",
    "templates": FEWER_FEATURES,
    "counts": f"lower readout.count_bits, {FEWER_FEATURES}",
    "cells": "raise hfirst.pool, or lower hardware.stamp_bits",
    "kernels": "lower hardware.lanes or hfirst.kernel_size",
    "logic": "lower hardware.lanes or hfirst.potential_bits",
    "timing": "lower hardware.lanes, make hfirst.pool a power of two",
}


class HFirstCore(Core):
    """Ticker, S1, C1 and a classifier. Clears itself after a reset and after each recording.

    `i` takes events, `load` weights, and `o` gives labels; `s1`, `c1`, `score` and, with
    templates, `s2` are taps. Nothing of the next recording leaves S1 until the label is taken.
    """

    default_name = "hfirst_core"
    port_notes = PORT_NOTES
    remedies = REMEDIES

    def __init__(
        self, *, params: HFirstParams, classifier: FixedLinear | Templates, layout: Layout
    ) -> None:
        layout.check(params)
        self._params = params
        ticker = Ticker(
            sensor_size=params.sensor_size,
            polarities=params.polarities,
            tick_us=params.tick_us,
            time_bits=layout.time_bits,
            stamp_bits=layout.stamp_bits,
        )
        readout = (
            TemplateClassifier(templates=classifier, stamp_bits=layout.stamp_bits)
            if isinstance(classifier, Templates)
            else LinearClassifier(model=classifier)
        )
        self._blocks: dict[str, Any] = {
            "ticker": ticker,
            "s1": S1(params=params, layout=layout),
            "c1": C1(params=params, layout=layout),
            "classifier": readout,
        }
        self._stops = isinstance(classifier, FixedLinear) and classifier.intake.margin is not None
        if params.time_bins > 1:
            self._blocks["binner"] = Binner(params=params, layout=layout, stops=self._stops)
        self.words, self.scores = classifier.words, len(classifier.weights)
        neurons = params.planes * math.prod(params.sensor_size) * params.orientations
        self.memory_bits = {
            "potentials": neurons * params.potential_bits,
            "weights" if isinstance(classifier, FixedLinear) else "templates": len(self.words)
            * classifier.weight_bits,
        }
        unused = {"time_bins", "bin_ticks"} if params.time_bins == 1 else None
        self.identity = f"{params.model_dump_json(exclude=unused)} {classifier.form}"
        self.notes = [
            f"HFirst: {params}.",
            f"Beats may be up to 2^{layout.time_bits - 1} us apart; bridge a longer silence with "
            "beats that have event_keep low. A recording without events is one beat with "
            "event_keep low and event_last high.",
        ]
        _, rows, columns, orientations = params.feature_shape
        sizes = {"x": columns, "y": rows, "orientation": orientations}
        place = {name: range(max(size, 2)) for name, size in sizes.items()}
        pixel = {name: ticker.i.p[name].shape() for name in "xy"}
        members = readout.signature.members
        self._answers = {name: members[name] for name in members if name not in ("i", "verdict")}
        super().__init__(
            {
                "i": Out(ticker.i.signature),
                "s1": Out(
                    tap(tick=layout.stamp_bits, **pixel, orientations=orientations, polarity=1)
                ),
                "c1": Out(tap(tick=layout.stamp_bits, **place, polarity=1)),
                **self._answers,
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        for name, block in self._blocks.items():
            m.submodules[f"{name}_block"] = block
        ticker, s1, c1, readout, *binners = self._blocks.values()
        wiring.connect(m, wiring.flipped(self.i), ticker.i)
        for earlier, later in pairwise([ticker, *binners, s1]):
            wiring.connect(m, earlier.o, later.i)
        for name in self._answers:
            wiring.connect(m, getattr(readout, name), wiring.flipped(getattr(self, name)))

        firing, spike = s1.o.p, c1.o.p
        answering = Signal()
        bin_start = Signal(range(self._params.n_features - self._params.n_neurons + 1))
        _, rows, columns, orientations = self._params.feature_shape
        cell = times(times(spike.plane, rows) + spike.y, columns) + spike.x
        m.d.comb += [
            c1.i.valid.eq(s1.o.valid & ~answering),
            s1.o.ready.eq(c1.i.ready & ~answering),
            c1.i.p.eq(firing),
            self.s1.valid.eq(transfer(s1.o) & firing.spiking.any()),
            self.s1.p.orientations.eq(firing.spiking),
            self.s1.p.polarity.eq(firing.plane + self._params.polarities[0]),
            *copy_fields(self.s1.p, firing),
            readout.i.valid.eq(c1.o.valid),
            c1.o.ready.eq(readout.i.ready),
            readout.i.p.index.eq(bin_start + times(cell, orientations) + spike.orientation),
            self.c1.valid.eq(transfer(c1.o) & (spike.kind == Kind.DATA)),
            self.c1.p.polarity.eq(spike.plane + self._params.polarities[0]),
            *copy_fields(self.c1.p, spike),
        ]
        if isinstance(readout, TemplateClassifier):
            m.d.comb += copy_fields(readout.i.p, spike)
        else:
            m.d.comb += readout.i.p.end.eq(spike.kind == Kind.END)
            with m.If(spike.kind == Kind.REFRESH):  # counts keep no time
                m.d.comb += readout.i.valid.eq(0)
        if binners:
            with m.If(transfer(c1.o) & (spike.kind == Kind.END)):
                m.d.sync += bin_start.eq(0)
            with m.Elif(transfer(c1.o) & (spike.kind == Kind.MARK)):
                m.d.sync += bin_start.eq(bin_start + self._params.n_neurons)
            with m.If(spike.kind == Kind.MARK):
                m.d.comb += readout.i.p.peek.eq(1) if self._stops else readout.i.valid.eq(0)
        if self._stops:
            wiring.connect(m, readout.verdict, binners[0].verdict)

        with m.If(transfer(s1.o) & (firing.kind == Kind.END)):
            m.d.sync += answering.eq(1)
        with m.If(transfer(self.o)):
            m.d.sync += answering.eq(0)
        return m
