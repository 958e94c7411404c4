"""Data, strategies and simulation helpers that several test files share."""

import gzip
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from amaranth.sim import Simulator
from hypothesis import strategies as st

import hwmodel
from hwmodel.cosim.cases import port_fields
from hwmodel.events.recording import make_events
from hwmodel.hfirst.params import HFirstParams

ROOT = Path(__file__).parents[1]

# Study keys that suit `write_bars`.
SMALL = {"hfirst.sensor_size": [14, 14], "hfirst.partial_cells": True, "hfirst.potential_bits": 11}


def write_bars(folder, per_class=8, names=("across", "down", "slant")):
    """Recordings of bars in three directions, on a 14x14 sensor."""
    camera, rng = hwmodel.Camera(threshold=0.15), np.random.default_rng(0)
    y, x = np.mgrid[:8, :8]
    for label, (name, across) in enumerate(zip(names, (y, x, (x + y) / 2), strict=False)):
        for i in range(per_class):
            image = (abs(across - rng.uniform(2.5, 4.5)) < 1).astype(float)
            hwmodel.write_events(folder / name / f"{i}.bin", camera.record(image, seed=(label, i)))
    return folder


def mostly_slow(cases, *quick):
    """As parameters, of which only the `quick` ones run in `make test`."""
    return [pytest.param(each, marks=[pytest.mark.slow] * (each not in quick)) for each in cases]


def command(*arguments, **options):
    return subprocess.run(
        [sys.executable, "-m", "hwmodel", *map(str, arguments)],
        capture_output=True,
        text=True,
        **options,
    )


@st.composite
def hfirst_params(draw, *, shapes, side):
    """`shapes` lists (kernel size, orientations, word widths); the kernel compiles for each."""
    kernel_size, orientations, widths = draw(st.sampled_from(shapes))
    bits = draw(st.sampled_from(widths))
    size = (draw(st.integers(1, side)), draw(st.integers(1, side)))
    pool = draw(st.integers(1, 5))
    return HFirstParams(
        sensor_size=size,
        kernel_size=kernel_size,
        orientations=orientations,
        potential_bits=bits,
        threshold=draw(st.integers(0, min(150, 2 ** (bits - 1) - 2))),
        leak=draw(st.sampled_from([0, 1, 3, 25, 127, 128, 40_000])),
        refractory=draw(st.integers(0, 3)),
        tick_us=draw(st.sampled_from([1, 2, 7, 1000])),
        polarity=draw(st.sampled_from(["on", "off", "both"])),
        pool=pool,
        partial_cells=draw(st.booleans()) or pool > min(size),
        time_bins=draw(st.sampled_from([1, 2, 3])),
        bin_ticks=draw(st.integers(1, 4)),
    )


@st.composite
def recordings(draw, params, *, most, silences):
    """Bursts that repeat pixels, a few ticks apart, and now and then one of `silences` ticks."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    count = draw(st.sampled_from([most, most, most // 3, 1, 0]))
    gaps = rng.integers(0, 3 * params.tick_us, count) * (rng.random(count) < 0.3)
    gaps += rng.choice(silences, count) * params.tick_us * (rng.random(count) < 0.05)
    spots = rng.integers(0, params.sensor_size, (draw(st.sampled_from([1, 3, 50])), 2))
    x, y = spots[rng.integers(0, len(spots), count)].T
    return make_events(np.cumsum(gaps), x, y, rng.integers(0, 2, count))


def simulate(dut, beats, *, until, cycles, stall=0.3, words=()):
    """Feed `dut.i` in Amaranth's simulator, stalling both ends, until `until` beats leave `o`.

    `words` are loaded first.
    Returns what each output stream carried, as (stream, fields, beats taken) in order of time.
    """
    log, rng, sent = [], random.Random(0), 0

    async def source(context):
        nonlocal sent
        for word in words:
            context.set(dut.load.p.value, int(word))
            context.set(dut.load.valid, 1)
            await context.tick()
            context.set(dut.load.valid, 0)
        for beat in beats:
            while rng.random() < stall:
                await context.tick()
            context.set(dut.i.p, beat)
            context.set(dut.i.valid, 1)
            await context.tick().until(dut.i.ready)
            context.set(dut.i.valid, 0)
            sent += 1

    async def sink(context):
        links = {
            name: getattr(dut, name) for name in dut.signature.members if name not in ("i", "load")
        }
        watched = [each for link in links.values() for each in (link.valid & link.ready, link.p)]
        received = 0
        for _ in range(cycles):
            context.set(dut.o.ready, rng.random() >= stall**0.3)
            _, _, *values = await context.tick().sample(*watched)
            for name, passed, payload in zip(links, values[::2], values[1::2], strict=True):
                if passed:
                    log.append((name, {key: payload[key] for key, _ in payload.shape()}, sent))
                    received += name == "o"
            if received == until:
                return

    simulator = Simulator(dut)
    simulator.add_clock(1e-6)
    simulator.add_testbench(source, background=True)
    simulator.add_testbench(sink)
    simulator.run()
    return log


def rows_as_dicts(rows):
    fields = port_fields(rows)
    return [dict(zip(fields, row, strict=True)) for row in rows[fields].tolist()]


def read_mnist(outside_data, split="train"):
    """Images and labels of `train` or `t10k`."""
    images, labels = (
        gzip.decompress((outside_data / f"data/mnist/{split}-{part}-ubyte.gz").read_bytes())
        for part in ("images-idx3", "labels-idx1")
    )
    return (
        np.frombuffer(images, np.uint8, offset=16).reshape(-1, 28, 28),
        np.frombuffer(labels, np.uint8, offset=8),
    )


def training_recordings(nmnist):
    """N-MNIST's training recordings in the order of the MNIST images that they show."""
    train = nmnist.recordings[~nmnist.is_test]
    return train[np.argsort([Path(name).name for name in train.names])]
