import numpy as np
import pytest
from sklearn.pipeline import make_pipeline

import hwmodel
from hwmodel.events.camera_fit import fit_camera
from tests.support import training_recordings

IDEAL = {"mismatch": 0, "jitter_px": 0, "noise_hz": (0, 0), "blur_px": 0}


def test_a_pixel_fires_once_per_threshold_of_log_intensity():
    """A square slides one pixel right, so one column is covered and one is uncovered."""
    camera = hwmodel.Camera(
        origin=(0, 0), saccades=[(0, 100, 1, 0)], ink=np.exp(0.55), threshold=0.1, **IDEAL
    )
    events = camera.record(np.ones((2, 2)))
    expected = 5 * [(3, 3, 0), (3, 4, 0), (5, 3, 1), (5, 4, 1)]
    assert sorted(events[["x", "y", "p"]].tolist()) == sorted(expected)
    assert (np.diff(events["t"]) >= 0).all()
    assert events["t"].max() < 100_000


def test_noise_has_the_stated_rate():
    events = hwmodel.Camera(noise_hz=(10, 30), duration_us=10**6).record(np.zeros((14, 14)))
    assert np.bincount(events["p"]) / 400 == pytest.approx([10, 30], rel=0.06)


def test_recordings_depend_on_the_seed_alone():
    images = np.random.default_rng(0).random((3, 8, 8))
    first, again, other = (hwmodel.Camera().record_all(images, seed=seed) for seed in (1, 1, 2))
    assert first[2].tolist() == again[::-1][0].tolist() != other[2].tolist()


@pytest.mark.parametrize("image", [np.full((4, 4), 16.0), np.zeros(4), np.full((2, 2), np.nan)])
def test_bad_images(image):
    with pytest.raises(hwmodel.InputError, match=r"[Ii]mage"):
        hwmodel.Camera().record(image)


def test_fitting_recovers_another_camera():
    images = np.zeros((12, 16, 16))
    images[:, 5:11, 5:11] = np.random.default_rng(0).random((12, 6, 6)) > 0.4
    saccades = [(5, 90, 1, 4), (100, 100, 2, -4), (215, 80, -3, 0)]
    truth = hwmodel.Camera(origin=(-1, -2), saccades=saccades, threshold=0.08, noise_hz=(0, 20))
    recordings = list(truth.record_all(images, seed=1))
    fitted = fit_camera(images, recordings)
    assert np.array(fitted.saccades)[:, 2:] == pytest.approx(np.array(saccades)[:, 2:], abs=0.5)
    assert fitted.noise_hz == pytest.approx((0, 20), rel=0.1)
    assert sum(map(len, fitted.record_all(images))) == pytest.approx(
        sum(map(len, recordings)), rel=0.03
    )


def test_event_rate_on_images_that_the_fit_never_saw(nmnist, mnist):
    real = [len(events) for events in training_recordings(nmnist)[200:]]
    simulated = [len(events) for events in hwmodel.Camera().record_all(mnist[0][200:1000])]
    assert np.mean(simulated) == pytest.approx(np.mean(real), rel=0.03)
    assert np.corrcoef(real, simulated)[0, 1] > 0.95


def test_a_model_trained_on_simulated_recordings_classifies_real_ones(nmnist, mnist):
    images, labels = (part[1000:4000] for part in mnist)
    model = make_pipeline(
        hwmodel.HFirst(threshold=100, leak=20, refractory=1), hwmodel.LinearReadout()
    )
    model.fit(hwmodel.Camera().record_all(images), labels)
    assert model.score(nmnist.recordings, nmnist.labels) >= 0.85


@pytest.mark.parametrize(
    "bad", [{"threshold": -1}, {"noise_hz": (-1, 0)}, {"saccades": [(0, 0, 1, 1)]}]
)
def test_bad_parameters(bad):
    with pytest.raises(hwmodel.InputError, match=f"^{next(iter(bad))}"):
        hwmodel.Camera(**bad)
