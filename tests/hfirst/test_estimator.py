import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

import hwmodel
from hwmodel.events.recording import make_events
from hwmodel.hfirst.params import HFirstParams, TemplateParams
from hwmodel.readout.params import ReadoutParams


@pytest.fixture(scope="module")
def dataset(bars):
    return hwmodel.load_dataset(bars)


@pytest.fixture
def hfirst():
    return hwmodel.HFirst(sensor_size=(14, 14), threshold=100)


def test_grid_search_over_a_pipeline(dataset, hfirst):
    grid = {"hfirst__threshold": np.array([100, 30_000]), "linearreadout__scaling": ["pattern"]}
    search = GridSearchCV(make_pipeline(hfirst, hwmodel.LinearReadout()), grid, cv=2)
    search.fit(dataset.recordings, dataset.labels)
    assert search.best_params_["hfirst__threshold"] == 100
    assert search.best_score_ > 0.9


def test_templates_cross_validate(dataset, hfirst):
    classifier = hwmodel.HFirstTemplates(hfirst, threshold=1000)
    assert cross_val_score(classifier, list(dataset.recordings), dataset.labels, cv=2).mean() > 0.7


def test_threads_change_nothing(dataset, hfirst):
    threaded = clone(hfirst).set_params(n_jobs=3)
    assert np.array_equal(
        hfirst.transform(dataset.recordings), threaded.transform(dataset.recordings)
    )


def test_any_layout_or_order_of_events_gives_the_same(dataset, hfirst):
    events = dataset.recordings[0]
    events = events[np.unique(events["t"], return_index=True)[1]]
    tonic = np.zeros(len(events), [("x", int), ("y", int), ("t", int), ("p", int)])
    for field in "txyp":
        tonic[field] = events[field]
    signed = tonic.copy()
    signed["p"] = 2 * tonic["p"] - 1
    odd = tonic.astype([("x", ">u2"), ("y", "f4"), ("t", ">i8"), ("p", bool)])
    frozen = np.frombuffer(events.tobytes(), events.dtype)
    counts = hfirst.transform(
        [events, tonic, signed, odd, frozen, events[::-1], np.repeat(events, 2)[::2]]
    )
    assert counts[0].any()
    assert (counts == counts[0]).all()


def test_both_polarities_are_off_then_on(dataset, hfirst):
    off, on, both = (
        hfirst.set_params(polarity=polarity).transform(dataset.recordings)
        for polarity in ("off", "on", "both")
    )
    assert np.array_equal(both, np.hstack([off, on]))


def test_nothing_gives_zeros(hfirst):
    assert hfirst.transform([make_events([], 0, 0, 0)]).tolist() == [[0] * 192]
    assert hfirst.transform([]).shape == (0, 192)


@pytest.mark.parametrize(
    ("events", "message"),
    [
        (make_events([5, 6], [0, 14], 0, 0), r"recording 0: event 1 \(t=6, x=14.*14x14 sensor"),
        (make_events([-5], 0, 0, 1), "time outside"),
        (make_events([5], 0, 0, 2), "polarity"),
        (np.zeros((3, 4)), "1-D structured array"),
        (
            np.array([(0.5, 1, 1, 1)], [(name, float) for name in "txyp"]),
            r"event 0 \(t=0.5.*whole number of micro",
        ),
        (np.array([(0, -1, 1, 1)], [(name, int) for name in "txyp"]), r"event 0 \(t=0, x=-1"),
        (np.array([(0, 1 << 16, 1, 1)], [(name, int) for name in "txyp"]), "x=65536"),
        (np.array([(np.nan, 1, 1, 1)], [(name, float) for name in "txyp"]), "t=nan"),
        (np.zeros(2, [(name, int) for name in "xyt"]), "needs numbers in fields t, x, y and p"),
        (np.zeros(2, [(name, "U1") for name in "xytp"]), "needs numbers in fields"),
        (np.zeros(2), "needs numbers in fields"),
    ],
)
def test_bad_recordings(hfirst, events, message):
    with pytest.raises(hwmodel.InputError, match=message):
        hfirst.transform([events])


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"kernel_size": 6}, "must be odd"),
        ({"leak": -1}, "leak = -1"),
        ({"threshold": 200, "potential_bits": 8}, "can never be passed"),
        ({"threshold": 3, "potential_bits": 4}, "kernels need potential_bits of at least 6"),
        ({"pool": 40, "partial_cells": False}, "no whole cell"),
        ({"sensor_size": (5000, 10)}, "less than or equal to 2048"),
    ],
)
def test_impossible_parameters(parameters, message):
    with pytest.raises(ValueError, match=message):
        hwmodel.HFirst(**parameters).fit([])


@pytest.mark.parametrize("estimator", [hwmodel.HFirst, hwmodel.HFirstTemplates])
@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_estimator_cloneable,
        estimator_checks.check_estimator_repr,
        estimator_checks.check_no_attributes_set_in_init,
        estimator_checks.check_parameters_default_constructible,
        estimator_checks.check_get_params_invariance,
        estimator_checks.check_set_params,
    ],
)
def test_conformance_as_far_as_it_needs_no_matrix(estimator, check):
    check(estimator.__name__, estimator())


@pytest.mark.parametrize(
    ("estimator", "params"),
    [
        (hwmodel.HFirst, HFirstParams),
        (hwmodel.HFirstTemplates, TemplateParams),
        (hwmodel.LinearReadout, ReadoutParams),
    ],
)
def test_defaults_are_a_studys(estimator, params):
    assert params.of(estimator()) == params()
