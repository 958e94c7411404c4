import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from hwmodel.events import transforms
from hwmodel.events.recording import as_recordings, make_events

EVENTS = make_events([0, 10, 20, 30], [0, 3, 4, 5], [7, 7, 1, 1], [0, 1, 1, 0])


def test_polarity():
    assert transforms.select_polarity(EVENTS, on=False)["t"].tolist() == [0, 30]


def test_window_is_half_open_and_restarts_the_clock():
    assert transforms.time_window(EVENTS, 10, 30).tolist() == [(0, 3, 7, 1), (10, 4, 1, 1)]
    assert EVENTS["t"].tolist() == [0, 10, 20, 30]


def test_downsample():
    assert transforms.downsample(EVENTS, 4)[["x", "y"]].tolist() == [(0, 1), (0, 1), (1, 0), (1, 0)]
    assert EVENTS["x"].tolist() == [0, 3, 4, 5]


@given(
    st.lists(st.tuples(st.integers(0, 30), st.integers(0, 4), st.integers(0, 3))), st.integers(0, 9)
)
def test_denoise_by_its_definition(rows, window_us):
    rows = sorted(rows)
    kept = [
        (t, x, y)
        for i, (t, x, y) in enumerate(rows)
        if any(max(abs(x - u), abs(y - v)) == 1 and t - s <= window_us for s, u, v in rows[:i])
    ]
    events = make_events(*np.reshape(rows, (-1, 3)).T, 1)
    assert transforms.denoise(events, window_us)[["t", "x", "y"]].tolist() == kept


def test_preparation_filters_before_it_cuts_and_merges():
    steps = transforms.Preparation(denoise_us=10, start_us=25, downsample=2)
    assert steps.apply(as_recordings([EVENTS]))[0].tolist() == [(5, 2, 0, 0)]
