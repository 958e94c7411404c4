import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hwmodel.events.recording import make_events
from hwmodel.hfirst import reference
from hwmodel.hfirst.kernel import EPOCH, Kernel
from hwmodel.hfirst.params import MAX_REFRACTORY, HFirstParams, TemplateParams
from hwmodel.hfirst.templates import Templates
from tests.support import hfirst_params, recordings

SHAPES = [(7, 12, (7, 8, 12, 16)), (3, 1, (8, 16)), (11, 5, (7, 16)), (5, 6, (17, 32))]


def assert_same(params, events):
    kernel, golden = Kernel(params), reference.spikes(events, params)
    for ours, theirs in zip(kernel.spikes(events), golden, strict=True):
        assert ours.tolist() == theirs.tolist()
    counts = np.bincount(params.feature_index(golden.c1), minlength=params.n_features)
    assert np.array_equal(kernel.counts([events])[0], counts)
    return golden


@settings(max_examples=300)
@given(st.data(), hfirst_params(shapes=SHAPES, side=14))
def test_equals_the_reference(data, params):
    silences = [100, EPOCH - 1, EPOCH, EPOCH + 1, 1 << 16, 1 << 32, 1 << 40]
    assert_same(params, data.draw(recordings(params, most=300, silences=silences)))


@pytest.mark.parametrize("leak", [0, 1, 25, 32_767, 32_768])
@pytest.mark.parametrize("gap", [1, 1310, 1311, 32_767, 32_768])
def test_leaks_from_the_lowest_16_bit_potential(leak, gap):
    params = HFirstParams(
        sensor_size=(9, 9), leak=leak, refractory=0, threshold=20, orientations=1, kernel_size=3
    )
    t = np.repeat([1000, 1000 + 1000 * gap], [1500, 700])
    x = np.repeat([4, 5], [1500, 700])
    assert len(assert_same(params, make_events(t, x, 4, 1)).s1)


def test_the_longest_refractory_period_spans_an_epoch():
    params = HFirstParams(refractory=MAX_REFRACTORY, threshold=20)
    ticks = np.array([EPOCH, EPOCH + 1, EPOCH + MAX_REFRACTORY, EPOCH + MAX_REFRACTORY + 1])
    spikes = assert_same(params, make_events(1000 * ticks, 9, 9, 1))
    assert set(spikes.c1["tick"]) >= {ticks[0], ticks[3]}


def test_reference_by_hand():
    """A lone pixel gets the centre weight; tick 0 is dead, and the threshold is strict."""
    weight = int(HFirstParams(orientations=1).kernels[0, 3, 3])
    params = HFirstParams(sensor_size=(1, 1), orientations=1, threshold=2 * weight, refractory=2)
    t = [0, 0, 499, 500, 500, 1499, 3499, 3499, 3499, 3500, 3500, 3500]
    spikes = reference.spikes(make_events(t, 0, 0, 1), params)
    assert spikes.s1[["event", "tick"]].tolist() == [(5, 1), (11, 4)]


@given(
    st.integers(0, 2**32),
    st.builds(
        TemplateParams,
        threshold=st.integers(0, 1000),
        leak=st.sampled_from([0, 10, 5000]),
        refractory=st.integers(0, 3),
        c2_refractory=st.integers(0, 9),
        potential_bits=st.sampled_from([11, 16]),
    ),
)
def test_s2_and_c2_equal_the_reference(seed, params):
    rng = np.random.default_rng(seed)
    templates = Templates(rng.integers(-600, 600, (3, 5)), params)
    inputs = np.cumsum(rng.integers(0, 3, 200)), rng.integers(0, 5, 200)
    golden = reference.class_spikes(*inputs, templates.weights, params)
    assert [layer.tolist() for layer in templates.spikes(*inputs)] == [
        layer.tolist() for layer in golden
    ]
