"""What HFirst has beyond the thesis: blur, copies, learned kernels, pruning and stopping."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from sklearn.svm import LinearSVC

import hwmodel
from hwmodel.events.recording import as_recordings, make_events
from hwmodel.hfirst.learning import learn_kernels
from hwmodel.hfirst.params import HFirstParams
from hwmodel.hfirst.training import Readout, Training, train_linear
from hwmodel.readout.fixed import FixedLinear
from hwmodel.readout.intake import Intake
from hwmodel.study.settings import load_study

PARAMS = HFirstParams(sensor_size=(12, 8), orientations=3, time_bins=2)
EVERYTHING = {
    "hfirst.sensor_size": [14, 14],
    "training.copies": 2,
    "training.learn_kernels": True,
    "readout.blur_cells": 0.5,
    "readout.C": 1e-3,
}


def noisy_counts():
    """Only the first four of the features depend on the class."""
    rng, labels = np.random.default_rng(0), np.arange(150) % 3
    counts = rng.poisson(2, (150, PARAMS.n_features))
    counts[:, :4] += 9 * (labels[:, None] == np.arange(4) % 3)
    return counts, labels


def test_blur_folds_into_the_weights():
    counts, labels = noisy_counts()
    keys = {"scaling": "none", "solver": 2, "blur_cells": 0.8, "blur_orientations": 0.6}
    model = train_linear(counts, labels, PARAMS, Readout(**keys), 0)
    maps = counts.reshape(-1, 2, 3, 3).astype(float)
    maps = gaussian_filter(maps, 0.8, mode="constant", axes=(1, 2))
    blurred = gaussian_filter(maps, 0.6, mode="wrap", axes=3).reshape(150, -1)
    theirs = LinearSVC(dual=False, tol=0.01).fit(blurred, labels).decision_function(blurred)
    assert np.allclose(model.class_scores(counts), theirs, atol=0.02)


def test_pruning_keeps_what_tells_the_classes_apart():
    counts, labels = noisy_counts()
    model = train_linear(counts, labels, PARAMS, Readout(keep=4 / 36, scaling="none"), 0)
    assert np.flatnonzero(model.intake.kept).tolist() == [0, 1, 2, 3]
    assert (model.predict(counts) == labels).all()


def test_a_lead_at_the_end_of_a_bin_stops_the_count():
    weights, biases = np.array([[1, 0, 1, 0, 1, 0], [0, 1, 0, 1, 0, 1]]), np.array([1, 0])
    model = FixedLinear(weights, biases, 2, False, False, 8, 8, Intake(bins=3, margin=5))
    counts = np.array([[4, 0, 0, 9, 0, 9], [3, 0, 0, 9, 9, 0], [3, 0, 0, 8, 9, 0]])
    assert model.heard(counts).tolist() == [1, 2, 3]
    assert model.scores(counts).tolist() == [[5, 0], [4, 9], [13, 8]]


def test_copies_are_moved_and_limited():
    events = make_events([0, 1, 2], [0, 5, 6], [0, 3, 4], 1)
    copies = Training(copies=50, shift=1.4).copied(as_recordings([events]), (12, 8), 0)
    moves = {(each["x"][-1] - 6.0, each["y"][-1] - 4.0) for each in copies}
    assert moves == {(x, y) for x in (-1, 0, 1) for y in (-1, 0, 1)}
    assert {len(each) for each in copies} == {2, 3}  # the corner may leave the sensor
    assert Training(copies=2).originals(3).tolist() == [0, 0, 1, 1, 2, 2]
    assert Training(copies=2, most_copies=2).originals(10).tolist() == [0, 5]


def test_learned_kernels_are_the_lines_in_the_data():
    steps = np.arange(300)
    lines = [make_events(100 * steps, *axes, 1) for axes in ((steps % 12, 4), (4, steps % 8))]
    params = HFirstParams(sensor_size=(12, 8), orientations=2, kernel_size=3)
    found = {(each > 0).tobytes() for each in learn_kernels(params, as_recordings(lines), 0)}
    across = np.array([[0, 0, 0], [1, 1, 1], [0, 0, 0]], bool)
    assert found == {across.tobytes(), across.T.tobytes()}
    with pytest.raises(hwmodel.InputError, match="too plain"):
        learn_kernels(params, as_recordings([lines[0][:1]]), 0)


@pytest.mark.parametrize("hardware", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_all_together(bars, tmp_path, hardware):
    options = {"data": bars, "hardware": hardware}
    report = hwmodel.run_study("hfirst-low-energy", set=EVERYTHING, out=tmp_path, **options)
    model, dataset = hwmodel.load_model(tmp_path / "model.npz"), hwmodel.load_dataset(bars)
    answers = model.predict(dataset.recordings)
    assert (answers == np.array(dataset.classes)[dataset.labels]).mean() > 0.9
    labels = [case.expected["label"]["index"][0] for case in model.cases(dataset.recordings)]
    assert answers.tolist() == [dataset.classes[each] for each in labels]
    assert report["cosim"]["mismatches"] == (0 if hardware else None)
    patient = EVERYTHING | {"readout.stop_margin": False}
    whole = hwmodel.run_study("hfirst-low-energy", set=patient, **options)
    assert report["energy"]["active_j"] < 0.7 * whole["energy"]["active_j"]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"readout.scaling": "pattern"}, "stop_margin needs"),
        ({"hfirst.time_bins": 1}, "stop_margin needs"),
        ({"readout.count_bits": 11}, "count_bits is at most 10"),
        ({"hfirst.bin_ticks": 1025}, "stamp_bits must be at least 12 for bin_ticks=1025"),
        ({"training.learn_kernels": True, "readout.blur_orientations": 1}, "have no order"),
    ],
)
def test_refusals(keys, message):
    with pytest.raises(hwmodel.InputError, match=message):
        load_study("hfirst-low-energy", keys)
