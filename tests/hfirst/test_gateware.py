"""The RTL against the reference, in Amaranth's own simulator, on small random designs."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from amaranth import ResetInserter, Signal
from amaranth.sim import Simulator
from hypothesis import given, settings
from hypothesis import strategies as st

from hwmodel.events.recording import make_events
from hwmodel.fpga.ticker import Kind
from hwmodel.hfirst import reference
from hwmodel.hfirst.corners import corner_recordings
from hwmodel.hfirst.gateware.core import HFirstCore
from hwmodel.hfirst.gateware.lane import Lane
from hwmodel.hfirst.gateware.layout import Layout
from hwmodel.hfirst.gateware.s1 import S1
from hwmodel.hfirst.golden import Golden
from hwmodel.hfirst.params import HFirstParams, Neuron, TemplateParams
from hwmodel.hfirst.templates import Templates
from hwmodel.readout.fixed import FixedLinear
from hwmodel.readout.intake import Intake
from tests.support import hfirst_params, recordings, rows_as_dicts, simulate

SHAPES = [(3, 1, (8, 9)), (3, 3, (8, 16)), (3, 4, (8, 32)), (5, 5, (7, 11))]


def test_lane_for_every_input():
    neuron = Neuron(threshold=3, leak=1, potential_bits=4)
    inputs = list(itertools.product(range(-8, 8), range(9), range(-8, 8)))
    beats = [dict(zip(("potential", "amount", "weight"), each, strict=True)) for each in inputs]
    lane = Lane(bits=4, weight_bits=4, threshold=3)
    log = simulate(lane, beats, until=len(beats), cycles=10 * len(beats))
    expected = reference.integrate(*np.transpose(inputs), neuron).tolist()
    assert [out for _, out, _ in log] == [{"potential": v, "above": v > 3} for v in expected]


@pytest.mark.parametrize("lanes", [1, 2, 3, 6, 12, 24, 48])
def test_s1_alone_with_a_slow_receiver(lanes):
    params = HFirstParams(
        sensor_size=(4, 3), kernel_size=3, orientations=3, threshold=50, refractory=0, tick_us=1
    )
    rng = np.random.default_rng(0)
    events = make_events(np.arange(40) // 3, rng.integers(0, 4, 40), rng.integers(0, 3, 40), 1)
    beats = [{"kind": Kind.DATA, "tick": t, "x": x, "y": y} for t, x, y, _ in events.tolist()]
    log = simulate(S1(params=params, layout=Layout(lanes=lanes)), beats, until=-1, cycles=4000)
    spikes = [
        (out["tick"], out["x"], out["y"], orientation)
        for _, out, _ in log
        for orientation in range(3)
        if out["spiking"] >> orientation & 1
    ]
    golden = reference.s1(events, params)[["tick", "x", "y", "orientation"]].tolist()
    assert len(golden) > 20
    assert sorted(spikes) == sorted(golden)
    assert sum(out["closes"] for _, out, _ in log) == len(
        set(reference.s1(events, params)["event"])
    )


@st.composite
def classifiers(draw, features, bins):
    rng, classes = np.random.default_rng(draw(st.integers(0, 2**32))), draw(st.integers(2, 4))
    if draw(st.booleans()):
        params = TemplateParams(
            threshold=draw(st.integers(0, 900)),
            leak=draw(st.sampled_from([0, 10, 700])),
            refractory=draw(st.integers(0, 3)),
            c2_refractory=draw(st.integers(0, 3)),
            potential_bits=11,
        )
        return Templates(rng.integers(-700, 900, (classes, features)), params)
    voting = draw(st.booleans())
    outputs = classes * (classes - 1) // 2 if voting else classes
    pattern, square_root, kept, margin = draw(st.booleans()), draw(st.booleans()), None, None
    if draw(st.booleans()):
        kept = (rng.random(features) < 0.6) | (np.arange(features) == rng.integers(features))
    if bins > 1 and draw(st.booleans()):
        pattern, voting, outputs = False, False, classes
        margin = draw(st.sampled_from([0, 20, 60, 200]))
    weights = rng.integers(-8, 8, (outputs, features if kept is None else kept.sum()))
    form = (classes, pattern, voting, draw(st.integers(1, 4)) + 3 * square_root, 8)
    intake = Intake(square_root, kept, bins, margin)
    return FixedLinear(weights, rng.integers(-40, 40, outputs), *form, intake)


def check_core(data, params):
    layout = Layout(
        lanes=data.draw(
            st.sampled_from([None, 1, 2, 4, 5, *(params.orientations << np.arange(5))])
        ),
        stamp_bits=data.draw(st.integers(3, 5)),
        time_bits=params.tick_us.bit_length() + data.draw(st.sampled_from([1, 3, 20])),
    )
    classifier = data.draw(classifiers(params.n_features, params.time_bins))
    golden, wrap = Golden(params, classifier, layout), 1 << layout.stamp_bits
    events = recordings(params, most=24, silences=[wrap // 2, wrap - 1, wrap, wrap + 1])
    cases = [golden.case(data.draw(events), by_reference=True) for _ in range(2)]
    check_cases(golden, cases, loaded=data.draw(st.booleans()))


def check_cases(golden, cases, *, loaded=False):
    params, classifier, layout = golden.params, golden.classifier, golden.layout
    built = replace(classifier, weights=0 * classifier.weights) if loaded else classifier
    log = simulate(
        HFirstCore(params=params, classifier=built, layout=layout),
        [beat for case in cases for beat in rows_as_dicts(case.beats)],
        until=len(cases),
        cycles=sum(case.max_cycles for case in cases) + len(classifier.words),
        words=classifier.words if loaded else (),
    )
    for stream in cases[0].expected:
        member = "o" if stream == "label" else stream
        wanted = [row for case in cases for row in rows_as_dicts(case.expected[stream])]
        assert [out for name, out, _ in log if name == member] == wanted


@settings(max_examples=50)
@given(st.data(), hfirst_params(shapes=SHAPES, side=5))
def test_core_equals_the_reference(data, params):
    check_core(data, params)


@pytest.mark.slow
@settings(max_examples=500)
@given(st.data(), hfirst_params(shapes=SHAPES, side=7))
def test_core_equals_the_reference_at_length(data, params):
    check_core(data, params)


@pytest.mark.parametrize(("margin", "heard"), [(3, [1, 2, 3]), (4, [2, 3, 3])])
@pytest.mark.parametrize("lanes", [None, 4])
def test_core_stops_at_exactly_its_margin(lanes, margin, heard):
    """Each event makes a spike, and each spike adds one to the lead."""
    keys = {"threshold": 0, "refractory": 0, "time_bins": 3, "bin_ticks": 4, "tick_us": 1}
    params = HFirstParams(sensor_size=(1, 1), kernel_size=3, orientations=1, **keys)
    weights, intake = np.array([[1] * 3, [2] * 3, [0] * 3]), Intake(bins=3, margin=margin)
    classifier = FixedLinear(weights, np.zeros(3, int), 3, False, False, 4, 8, intake)
    golden = Golden(params, classifier, Layout(lanes=lanes, stamp_bits=3))
    ticks = [[1, 2, 3, 4, 8, 9], [2, 3, 7, 8, 30], [3, 11, 12]]
    cases = [golden.case(make_events(each, 0, 0, 1), by_reference=True) for each in ticks]
    counted = [
        sum(min(tick // 4, 2) < bins for tick in each)
        for each, bins in zip(ticks, heard, strict=True)
    ]
    assert [len(case.expected["c1"]) for case in cases] == counted
    check_cases(golden, cases)


def test_core_drops_events_off_the_sensor():
    params = HFirstParams(sensor_size=(3, 3), kernel_size=3, orientations=1, threshold=0)
    classifier = Templates(np.ones((2, 1), int), TemplateParams())

    def c1_spikes(x, y):
        core = HFirstCore(params=params, classifier=classifier, layout=Layout())
        beat = {"t": 1000, "x": x, "y": y, "p": 1, "keep": 1, "last": 1}
        log = simulate(core, [beat], until=1, cycles=500)
        assert log[-1][0] == "o"
        return sum(name == "c1" for name, _, _ in log)

    assert [c1_spikes(2, 2), c1_spikes(3, 2), c1_spikes(2, 3)] == [1, 0, 0]


@pytest.mark.parametrize("bits", [9, 12, 16])
def test_the_saturation_corner_saturates(bits):
    params, wider = (HFirstParams(potential_bits=width) for width in (bits, 32))
    events = corner_recordings(params, 15, 32)["saturation"]
    assert reference.s1(events, params).tolist() != reference.s1(events, wider).tolist()


@pytest.mark.parametrize("cycles_before", [70, 101, 150, 333])
def test_a_reset_at_any_moment_starts_afresh(cycles_before):
    params = HFirstParams(sensor_size=(3, 3), kernel_size=3, orientations=2, threshold=60, pool=2)
    classifier = FixedLinear(np.arange(16).reshape(2, 8), np.array([5, 0]), 2, True, False, 4)
    case = Golden(params, classifier, Layout(lanes=1)).case(
        make_events(1000 * np.arange(9), 1, 1, 1)
    )
    core, reset, scores = (
        HFirstCore(params=params, classifier=classifier, layout=Layout(lanes=1)),
        Signal(),
        [],
    )

    async def bench(context):
        context.set(core.i.p, {"t": 2000, "x": 1, "y": 1, "p": 1, "keep": 1, "last": 1})
        context.set(core.i.valid, 1)
        await context.tick().repeat(cycles_before)
        context.set(reset, 1)
        await context.tick()
        context.set(reset, 0)
        for beat in rows_as_dicts(case.beats):
            context.set(core.i.p, beat)
            await context.tick().until(core.i.ready)
        context.set(core.i.valid, 0)
        for _ in range(2):
            scores.extend(await context.tick().sample(core.score.p.value).until(core.score.valid))

    simulator = Simulator(ResetInserter(reset)(core))
    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run_until(5e-3)
    assert len(case.expected["c1"])
    assert scores == case.expected["score"]["value"].tolist()
