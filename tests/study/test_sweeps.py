"""Sweeps: their results, their cache, and surviving what happens to long jobs."""

import csv
import json
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import pytest
import tomli_w

import hwmodel
from hwmodel.hfirst.kernel import Kernel
from hwmodel.sslca.trainer import Trainer
from hwmodel.study.experiment import Experiment
from hwmodel.study.files import merge
from hwmodel.study.sweep import run, workers
from tests.support import SMALL, command

VARY = {
    "hfirst.threshold": [60, 100, 5000],
    "readout.weight_bits": [2, 8],
    "hardware.lanes": [4, 12],
}


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """An empty one for trials, with the usual compiled kernels."""
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(hwmodel.core.files.cache_dir() / "numba"))
    monkeypatch.setenv("HWMODEL_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache/sweeps/trials"


def written(folder, data, **sweep):
    table = merge({"preset": "hfirst", "data": {"path": str(data)}}, SMALL)
    (folder / "sweep.toml").write_text(tomli_w.dumps(table | {"sweep": {"vary": VARY} | sweep}))
    return folder / "sweep.toml"


def counted(monkeypatch, owner, name):
    calls, original = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given: calls.append(given) or original(*given))
    return calls


@pytest.fixture(scope="module")
def undisturbed(bars, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweep")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(run, "cache_dir", lambda: folder)
        extractions = counted(patch, Kernel, "counts")
        hwmodel.run_sweep(written(folder, bars, repeats=2), jobs=1, out=folder / "out")
    assert len(extractions) == 2  # of 16 trials and the tests, one for each threshold that can work
    return folder / "out"


def test_the_results(undisturbed, tmp_path):
    summary = json.loads((undisturbed / "sweep.json").read_text())
    sound = [each for each in summary["points"] if not each["error"]]
    assert [len(summary["points"]), len(sound)] == [12, 8]
    assert "can never be passed" in summary["points"][-1]["error"]

    def place(point):
        return point["energy"]["active_j"], -point["validation"]["accuracy"]

    for point in sound:
        beaten = any(
            place(other) != place(point)
            and all(map(float.__le__, place(other), place(point), strict=True))
            for other in sound
        )
        assert not (point["on_front"] and beaten)
        assert beaten or any(place(other) == place(point) and other["on_front"] for other in sound)
        assert point["test"] or not point["on_front"]
    assert not all(point["test"] for point in sound)
    rows = [*csv.DictReader((undisturbed / "results.csv").read_text().splitlines())]
    assert [(row["point"], row["seed"]) for row in rows[:3]] == [("1", "0"), ("1", "1"), ("2", "0")]
    [lanes] = [each for each in summary["effects"] if each["key"] == "hardware.lanes"]
    narrow, wide = lanes["values"]
    assert narrow["accuracy"] == wide["accuracy"]
    assert narrow["energy_j"] != wide["energy_j"]

    best = max((each for each in sound if each["on_front"]), key=lambda each: -place(each)[1])
    assert command("pick", undisturbed, "best", "--no-hardware", "--out", tmp_path).returncode == 0
    report = json.loads((tmp_path / "report.json").read_text())
    assert report["accuracy"]["hardware"] == best["test"]["seeds"][0]
    assert (
        hwmodel.load_model(tmp_path / "model.npz").study.hardware.lanes
        == best["values"]["hardware.lanes"]
    )
    for point, out, message in [(13, None, "points 1 to 12"), (1, undisturbed, "would be lost")]:
        with pytest.raises(hwmodel.InputError, match=message):
            hwmodel.pick(undisturbed, point, out=out)


def test_no_test_recording_has_a_part_in_the_choice(bars, tmp_path, cache, monkeypatch):
    fitted, assessed = (counted(monkeypatch, Experiment, name) for name in ("fit", "assess"))
    hwmodel.run_sweep(written(tmp_path, bars, vary={}), folds=2, jobs=1)
    for fold, (train, test) in enumerate(fitted[0][0].plan.splits):
        inner, validation = {*fitted[fold][1]}, {*assessed[fold][2]}
        assert (inner | validation, inner & validation) == ({*train}, set())
        assert ({*fitted[2 + fold][1]}, {*assessed[2 + fold][2]}) == ({*train}, {*test})


def test_the_cache_follows_contents(bars, tmp_path, cache):
    data = shutil.copytree(bars, tmp_path / "data")
    study = written(tmp_path, data, vary={"readout.C": [1]})
    assert hwmodel.run_sweep(study, jobs=1)["trials"] == {"run": 2, "cached": 0}
    moved = shutil.copytree(data, tmp_path / "moved")
    assert hwmodel.run_sweep(study, data=moved, jobs=1)["trials"] == {"run": 0, "cached": 2}
    content = bytearray((moved / "down/3.bin").read_bytes())
    content[0] ^= 1
    (moved / "down/3.bin").write_bytes(content)
    assert hwmodel.run_sweep(study, data=moved, jobs=1)["trials"] == {"run": 2, "cached": 0}
    assert [*cache.parent.glob("shared/*")] == []


def test_shared_work_changes_no_result(bars, tmp_path, cache, monkeypatch):
    crossbar = {"sslca": {"sensor_size": [14, 14], "n_neurons": 6, "n_epochs": 2}}
    variants = [
        {
            "name": "=<b>",
            "vary": {"prepare.stop_us": [90_000, 200_000], "noise.hot_pixels": [0, 3]},
        },
        {"name": "analogue", "preset": "sslca", "set": crossbar},
        {
            "name": "checkpoints",
            "preset": "sslca",
            "set": crossbar | {"readout": {"classifier": "perceptron"}},
            "vary": {"sslca.n_epochs": [1, 3], "readout.epochs": [2, 5, 3]},
        },
    ]
    study = written(tmp_path, bars, vary={"readout.C": [0.1, 1]}, variants=variants)
    epochs = counted(monkeypatch, Trainer, "train")
    found = hwmodel.run_sweep(study, jobs=1, out=tmp_path / "out")
    validating = [each for each in epochs if len(each[1]) == len(epochs[0][1])]
    assert len(validating) == 2 + 1 + 1  # the third goes on from the second
    shutil.rmtree(cache)
    monkeypatch.setattr("hwmodel.study.sweep.trial.sharing", nullcontext)
    assert hwmodel.run_sweep(study, jobs=1) == found
    assert "=&lt;b&gt;" in (tmp_path / "out/report.html").read_text()
    assert "\n1,'=<b>," in (tmp_path / "out/results.csv").read_text()


def test_tables_of_a_part_and_their_average(bars, tmp_path, cache):
    column = {"name": "<narrow>", "where": {"readout.weight_bits": [2]}, "published": {"60": 0.5}}
    tables = [{"title": "T", "rows": ["hfirst.threshold"], "draw": "bars", "columns": [column]}]
    study, means = written(tmp_path, bars, tables=tables), []
    for lanes in (4, 12):
        only = {"hfirst.threshold": [60, 100][: lanes // 4], "hardware.lanes": [lanes]}
        keys = {"sweep.only": only, "prepare.stop_us": lanes * 4000}
        found = hwmodel.run_sweep(study, set=keys, jobs=1, out=tmp_path / str(lanes))
        means.append(found["points"][0]["validation"]["accuracy"])
        cells = found["tables"][0]["columns"]["<narrow>"]
        assert len(found["points"]) == 2 * len(cells) == 2 * len(only["hfirst.threshold"])
        assert cells["60"] == {"accuracy": means[-1], "deviation": 0, "points": 1, "published": 0.5}
    [table] = hwmodel.average_sweeps([tmp_path / "4", tmp_path / "12"], out=tmp_path)
    assert table["rows"] == ["60"]
    assert table["columns"]["<narrow>"]["60"]["accuracy"] == sum(means) / 2
    assert "&lt;narrow&gt;" in (tmp_path / "average.html").read_text()


def test_a_search_repeats_itself(bars, tmp_path, cache):
    pytest.importorskip("optuna")
    vary = {"hfirst.threshold": [*range(40, 140)], "readout.scaling": ["none", "pattern"]}
    study = written(tmp_path, bars, vary=vary, most_points=11)
    first, second = (hwmodel.run_sweep(study, jobs=1) for _ in range(2))
    assert len({str(each["values"]) for each in first["points"]}) == 11
    assert (second["points"], second["trials"]["run"]) == (first["points"], 0)


def wait_for_trials(cache, count, is_running):
    while len([*cache.glob("*.json")]) < count:
        assert is_running()
        time.sleep(0.005)


def test_a_killed_sweep_resumes(bars, tmp_path, cache, undisturbed):
    arguments = ["sweep", written(tmp_path, bars, repeats=2), "--out", tmp_path / "out"]
    with subprocess.Popen([sys.executable, "-m", "hwmodel", *arguments, "--jobs", "1"]) as process:
        wait_for_trials(cache, 3, lambda: process.poll() is None)
        process.kill()
    ended = len([*cache.glob("*.json")])
    assert command(*arguments, "--jobs", "2").returncode == 0
    trials = json.loads((tmp_path / "out/sweep.json").read_text())["trials"]
    assert 3 <= trials["cached"] == ended < 16
    assert (tmp_path / "out/results.csv").read_text() == (undisturbed / "results.csv").read_text()


def test_a_trial_that_kills_its_process_fails_alone(monkeypatch):
    monkeypatch.setattr(workers, "attempt", lambda _, key: os._exit(1) if key == "b" else {})
    with workers.workers(2, None, "test") as runner:
        outcomes = dict(runner([(None, key) for key in "abcde"]))
    assert {key: "error" in each for key, each in outcomes.items()} == {
        k: k == "b" for k in "abcde"
    }


@pytest.mark.slow
def test_a_cluster_that_loses_a_worker(bars, tmp_path, cache, undisturbed):
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with (
        distributed.LocalCluster(n_workers=2, **options) as cluster,
        ThreadPoolExecutor() as thread,
    ):
        study, address = written(tmp_path, bars, repeats=2), cluster.scheduler_address
        sweep = thread.submit(hwmodel.run_sweep, study, scheduler=address, out=tmp_path / "out")
        wait_for_trials(cache, 4, lambda: not sweep.done() or sweep.result())
        os.kill(cluster.workers[0].pid, 9)
        trials = sweep.result()["trials"]
        computed = [each for each in cluster.scheduler.transition_log if each[2] == "memory"]
    assert len([each for each in computed if "attempt" in str(each[0])]) <= trials["run"] + 1
    assert (tmp_path / "out/results.csv").read_text() == (undisturbed / "results.csv").read_text()


@pytest.mark.parametrize(
    ("sweep", "message"),
    [
        ({"vary": {"hfirst.treshold": [1]}}, "did you mean 'hfirst.threshold'"),
        ({"vary": {"hfirst.leak": 3}}, "sweep.vary.hfirst.leak = 3: should be a valid list"),
        ({"vary": {"data.folds": [2, 3]}}, "the same for every point"),
        ({"only": {"hardware.lanes": [5]}}, "sweep.only.hardware.lanes has 5"),
        ({"tables": [{"title": "T", "rows": ["hfirst.leek"]}]}, "hfirst.leek is no key"),
        ({"tables": [{"title": "T", "rows": ["variant"], "where": {"variant": ["x"]}}]}, "has 'x'"),
        ({"tables": [{"title": "T", "rows": ["variant"], "columns": [{}, {}]}]}, "name of its own"),
        ({"repeat": 2}, "did you mean 'sweep.repeats'"),
        ({"variants": [{"name": "a"}, {"name": "a"}]}, "a name of its own"),
        ({"vary": {"prepare.stop_us": [1]}}, "every point failed; .* no training recording"),
    ],
)
def test_refusals(bars, tmp_path, cache, sweep, message):
    with pytest.raises(hwmodel.InputError, match=f"sweep.toml: .*{message}"):
        hwmodel.run_sweep(written(tmp_path, bars, **sweep), jobs=1)
