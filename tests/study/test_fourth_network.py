"""Another package's network runs as a study and as a sweep, with no change to hwmodel."""

import pytest

import hwmodel


def test_a_network_from_an_entry_point(bars, tmp_path, monkeypatch):
    (package := tmp_path / "toy-1.dist-info").mkdir()
    (package / "METADATA").write_text("Name: toy\nVersion: 1\n")
    (package / "entry_points.txt").write_text("[hwmodel.networks]\ntoy = tests.study.toy_network\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("hwmodel.study.sweep.run.cache_dir", lambda: tmp_path)
    (study := tmp_path / "toy.toml").write_text('network = "toy"\n')

    report = hwmodel.run_study(study, data=bars, folds=2, out=tmp_path / "out")
    assert report["accuracy"]["hardware"] > 0.9
    assert "A picojoule for each weight." in (tmp_path / "out/report.html").read_text()
    assert (tmp_path / "out/means.txt").exists()
    model = hwmodel.load_model(tmp_path / "out/model.npz")
    assert set(model.predict(hwmodel.find_recordings(bars / "down"))) == {"down"}

    keys = {"sweep.vary.toy.cell": [2, 4, 8]}
    hwmodel.run_sweep(study, data=bars, folds=2, set=keys, jobs=1, out=tmp_path / "sweep")
    cheapest = hwmodel.pick(tmp_path / "sweep", "0%")
    assert cheapest["energy"]["active_j"] == 12e-12
    with pytest.raises(hwmodel.InputError, match="no point reaches 101%"):
        hwmodel.pick(tmp_path / "sweep", "101%")
