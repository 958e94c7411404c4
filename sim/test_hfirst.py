"""cocotb tests of rtl/hfirst_core.v. Copy this folder, and point it at your own core and model."""

from pathlib import Path

import cocotb
import numpy as np

import hwmodel
from hwmodel.cosim.drivers import Monitor, Scoreboard, Sink, Source, start
from hwmodel.events.transforms import time_window

MODEL = hwmodel.load_model(Path(__file__).parents[1] / "rtl/hfirst_model.npz")


def stroke():
    """A short look at an upright stroke. `hwmodel.read_events` gives your own recordings."""
    image = np.zeros((28, 28))
    image[6:22, 13:16] = 1
    return time_window(hwmodel.Camera().record(image), 240_000, 255_000)


@cocotb.test()
async def every_spike_score_and_label(dut):
    """The scoreboard does it all, with stalls on both streams."""
    await start(dut)
    await Scoreboard(dut, stall=0.2).check(MODEL.cases([stroke(), stroke()[:0], stroke()[:30]]))


@cocotb.test()
async def with_the_drivers_alone(dut):
    await start(dut)
    events, scores = Source(dut, "event", stall=0.1), Monitor(dut, "score", ["value"])
    labels = Sink(dut, "label", ["index"], stall=0.5)
    recording = stroke()[:40]
    beats = [dict(zip("txyp", event, strict=True), keep=1, last=0) for event in recording.tolist()]
    await events.send([*beats, {"keep": 0, "last": 1}])
    label = await labels.receive()
    assert MODEL.classes[label["index"]] == MODEL.predict([recording])[0]
    assert len(scores.drain()) == len(MODEL.classes)
