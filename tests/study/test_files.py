"""Study files and saved models."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest

import hwmodel
from hwmodel.events.recording import make_events
from hwmodel.study.files import parse_assignments, presets
from hwmodel.study.settings import load_study
from hwmodel.study.sweep.space import load_space

FORMATS = Path(__file__).with_name("formats")


@pytest.mark.parametrize("name", presets())
def test_presets_are_valid(name):
    assert presets()[name]["description"]
    (load_space if "sweep" in presets()[name] else load_study)(name, {})


def test_a_file_builds_on_a_preset_and_changes_build_on_the_file(tmp_path):
    text = 'preset = "hfirst"\r\n[data]\r\npath = "here"\r\n[hfirst]\r\nleak = 3\r\npool = 2\r\n'
    (tmp_path / "s.toml").write_text(text, "utf-8-sig")
    changes = parse_assignments(
        ["hfirst.pool=8", "hfirst.polarity = both", "hfirst.sensor_size=[9,8]"]
    )
    study = load_study(tmp_path / "s.toml", changes)
    assert (study.hfirst.threshold, study.hfirst.leak, study.hfirst.pool) == (100, 3, 8)
    assert (study.hfirst.polarity, study.hfirst.sensor_size) == ("both", (9, 8))
    assert study.data.path == str(tmp_path / "here")


@pytest.mark.parametrize("name", ["linear", "voting", "templates"])
def test_format_1_still_opens(name):
    """These files were saved by the first release. Never regenerate them."""
    i = np.arange(1500)
    recordings = [
        make_events(40 * i, (i * step) % 14, (i * step // 14 // 9) % 14, 1) for step in (1, 3, 14)
    ]
    model = hwmodel.load_model(FORMATS / f"model-1-{name}.npz")
    scores = [case.expected["score"]["value"].tolist() for case in model.cases(recordings)]
    assert scores == json.loads((FORMATS / "scores-1.json").read_text())[name]
    assert load_study(FORMATS / "study-1.toml", {}).hfirst == model.study.hfirst


@pytest.mark.parametrize("name", ["sslca", "patches", "cascade", "nir", "frugal"])
def test_format_1_of_other_networks_still_opens(name):
    model = hwmodel.load_model(path := FORMATS / f"model-1-{name}.npz")
    for key, array in model.design.arrays().items():
        assert (array == np.load(path)[key]).all()
    bars = [hwmodel.read_events(FORMATS / f"{label}.bin") for label in model.classes]
    assert model.predict(bars).tolist() == ["across", "down", "slant"]


def test_format_1_of_a_sweep_still_opens(monkeypatch):
    monkeypatch.setattr(
        "hwmodel.study.sweep.saved.run_study", lambda file, **_: load_study(file, {})
    )
    assert hwmodel.pick(FORMATS / "sweep-1", 2).hfirst.threshold == 100
    with pytest.raises(hwmodel.InputError, match="no table in common"):
        hwmodel.average_sweeps([FORMATS / "sweep-1"])


def test_a_model_does_not_tell_where_its_data_lay(small_run, bars):
    assert bars.name not in str(np.load(small_run / "model.npz")["header"])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda arrays: arrays.pop("weights"), "it has no 'weights'"),
        (
            lambda arrays: arrays.update(weights=arrays["weights"][:, 1:]),
            "191 inputs, but C1 gives 192",
        ),
        (lambda arrays: arrays.update(biases=arrays["biases"][1:]), "3 classes need 3 rows"),
        (lambda arrays: arrays.update(weights=arrays["weights"] / 2), "damaged"),
        (lambda arrays: arrays.update(weights=np.array([{}])), "pickled objects"),
        (lambda arrays: arrays.update(count_bits=-3), "count_bits"),
        (
            lambda arrays: arrays.update(header=str(arrays["header"]).replace('t": 1', 't": 2', 1)),
            "newer hwmodel",
        ),
    ],
)
def test_damaged_models(small_run, tmp_path, change, message):
    arrays = dict(np.load(small_run / "model.npz"))
    change(arrays)
    np.savez(tmp_path / "m.npz", **arrays)
    with pytest.raises(hwmodel.InputError, match=rf"m\.npz: .*{message}"):
        hwmodel.load_model(tmp_path / "m.npz")


def test_mutated_models_open_or_are_refused(small_run, tmp_path):
    content, rng, refused = (small_run / "model.npz").read_bytes(), np.random.default_rng(0), 0
    for at in rng.integers(0, len(content), 300):
        tail = bytes([rng.integers(256)]) + content[at + 1 :] if at % 4 else b""
        (tmp_path / "m.npz").write_bytes(content[:at] + tail)
        try:
            hwmodel.load_model(tmp_path / "m.npz")
        except hwmodel.InputError:
            refused += 1
    assert refused > 250


def test_a_model_can_be_sent_to_a_worker_process(small_model, bars):
    recordings = hwmodel.load_dataset(bars).recordings[::4]
    small_model.cases(recordings)
    copy = pickle.loads(pickle.dumps(small_model))
    assert copy.predict(recordings).tolist() == small_model.predict(recordings).tolist()
