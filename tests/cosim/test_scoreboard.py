import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hwmodel.cosim.cases import Case, event_beats, load_cases, save_cases, table
from hwmodel.cosim.scoreboard import compare
from hwmodel.events.recording import make_events

CASE = Case(
    "a.bin",
    event_beats(make_events([10, 20, 30, 40], [1, 2, 3, 4], 0, 1), 32),
    {"c1": table(x=[5, 6], event=[0, 2]), "label": table(index=1)},
    max_cycles=9,
)


@pytest.mark.parametrize(
    ("spikes", "beats", "label", "message"),
    [
        ([5, 6], [1, 3], [1], None),
        (
            [5, 7],
            [1, 3],
            [0],
            "at event 2 (t=30, x=3, y=0, p=1): c1 1 should be (x=6), but is (x=7)",
        ),
        ([5], [1], [1], "at event 2 (t=30, x=3, y=0, p=1): c1 1 should be (x=6), but is absent"),
        ([5, 9, 6], [1, 2, 3], [1], "at or just before event 1 "),
        ([5, 6, 9], [1, 3, 4], [1], "c1 2 should be absent, but is (x=9)"),
        ([5, 6], [1, 3], [0], "label 0 should be (index=1), but is (index=0)"),
        ([5, 6], [1, 3], [], "label 0 should be (index=1), but is absent"),
    ],
)
def test_messages(spikes, beats, label, message):
    mismatch = compare(
        CASE, {"c1": table(x=spikes, beats=beats), "label": table(index=label, beats=4)}
    )
    if message is None:
        assert mismatch is None
    else:
        assert mismatch.message.startswith("a.bin: ")
        assert message in mismatch.message


@given(st.lists(st.integers(0, 200), min_size=1), st.integers(2, 8))
def test_wrapped_times_can_be_recovered(gaps, bits):
    t = np.cumsum(gaps)
    beats = event_beats(make_events(t, 0, 0, 1), bits)
    steps = np.diff(beats["t"], prepend=0) % (1 << bits)
    assert steps.max() <= 1 << bits - 1
    assert np.cumsum(steps)[beats["keep"] == 1].tolist() == t.tolist()
    assert np.flatnonzero(beats["last"]).tolist() == [len(beats) - 1]


def test_vectors_round_trip(tmp_path):
    save_cases(tmp_path / "v.npz", [CASE])
    assert repr(load_cases(tmp_path / "v.npz")) == repr([CASE])
