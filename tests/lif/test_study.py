"""LIF networks through the commands that every core shares."""

import json
import subprocess
import sys

import numpy as np
import pytest

import hwmodel
from hwmodel.lif.cascade.params import CascadeParams
from hwmodel.lif.target import Target
from tests.lif.graphs import random_network, random_recordings
from tests.lif.test_gateware import assert_core_matches
from tests.support import command

TINY = {
    "cascade": {"sensor_size": [14, 14], "convolutions": [1], "channels": 3, "liquid": 16},
    "cascade.pool": "sum",
    "cascade.dropout": 0,
    "frames.by": "count",
    "training.learning_rate": 0.02,
    "training": {"epochs": 80, "batch_size": 8, "shift": 0, "rotation_deg": 0, "zoom": 0},
    "quantise": {"weight_bits": 6, "potential_bits": 10, "decay_bits": 4},
    "hardware.lanes": 2,
}


def test_from_training_through_nir_to_a_virtual_board(bars, tmp_path, no_checkpoints):
    first = hwmodel.run_study("cascade-small", data=bars, set=TINY, hardware=False, out=tmp_path)
    assert first["accuracy"]["hardware"] > 0.8
    assert command("nir", tmp_path / "model.npz", "--out", tmp_path).returncode == 0

    keys, out = {key: TINY[key] for key in ("quantise", "hardware.lanes")}, tmp_path / "nir"
    report = hwmodel.run_study(tmp_path / "network.nir", data=bars, set=keys, out=out)
    assert report["accuracy"]["confusion"] == first["accuracy"]["confusion"]
    assert "trained elsewhere" not in first["accuracy"]["method"]
    assert "training elsewhere" in report["accuracy"]["method"]
    assert report["graph"] == first["graph"]
    assert (report["cosim"]["mismatches"], report["energy"]["netlist_recordings"]) == (0, 2)
    assert report["energy"]["active_j"] == pytest.approx(first["energy"]["active_j"], rel=0.3)
    assert "synaptic operations" in (out / "report.html").read_text()
    assert str(tmp_path) not in str(np.load(out / "model.npz")["header"])
    again = hwmodel.run_study(out / "study.toml", hardware=False)
    assert again["graph"] == json.loads((out / "report.json").read_text())["graph"]

    model, recordings = hwmodel.load_model(out / "model.npz"), hwmodel.load_dataset(bars).recordings
    with model.virtual_board() as board:
        assert (
            model.predict(recordings[::8], port=board.port) == model.predict(recordings[::8])
        ).all()

    script = "import sys, hwmodel; hwmodel.load_model(sys.argv[1]).predict([])"
    script += "; print('torch' in sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", script, tmp_path / "model.npz"], capture_output=True
    )
    assert done.stdout.strip() == b"False"


def test_what_a_nir_study_refuses(bars, tmp_path):
    path = tmp_path / "network.nir"
    params = CascadeParams(sensor_size=(14, 14), ablation="lsm-only", liquid=2)
    network = hwmodel.LIFNetwork(params.untrained(5, 0))
    network.to_nir(path)
    with pytest.raises(hwmodel.InputError, match="was trained elsewhere"):
        hwmodel.run_study(path, data=bars, folds=2)
    with pytest.raises(hwmodel.InputError, match=r"has 5 outputs, but .* 3 classes"):
        hwmodel.run_study(path, data=bars)


def test_another_networks_weights_load():
    network = random_network(1, side=5)
    arrays = {
        name: values[::-1] if "weights" in name or "thresholds" in name else values
        for name, values in network.graph.arrays("graph").items()
    }
    other = hwmodel.LIFNetwork(type(network.graph).restore(arrays, "graph"), network.framing)
    built, wanted = (each.hardware(Target(lanes=2)) for each in (network, other))
    cases = wanted.cases(random_recordings(network, 0))
    assert built.design.identity == wanted.design.identity
    assert_core_matches(built.gateware(), cases, words=wanted.design.words)
    with pytest.raises(AssertionError, match="layer1"):
        assert_core_matches(built.gateware(), cases)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_random_graphs_with_their_corner_cases(seed, tmp_path):
    network = random_network(seed, side=20, channels=(3, 8, 17))
    assert network.cosimulate(random_recordings(network, seed), tmp_path)["corner_cases"] >= 6


@pytest.mark.slow
@pytest.mark.parametrize("name", ["lif_norse", "braille_noDelay_bias_zero"])
def test_the_small_networks_of_others(outside_data, tmp_path, name):
    network = hwmodel.read_nir(outside_data / f"data/nir/{name}.nir", dt_s=1e-4)
    given = np.random.default_rng(0).random((20, 1000, network.graph.input_shape.size)) < 0.1
    fixed = network.quantise(given)
    assert fixed.counts(given).all()
    assert fixed.cosimulate(given, tmp_path)["recordings"] == 20


@pytest.mark.bitstream
@pytest.mark.parametrize("study", ["data/nir/cnn_sinabs.nir", "cascade-small"])
def test_bitstreams_keep_up_with_real_time(outside_data, nmnist, tmp_path, study):
    study, keys = outside_data / study if "." in study else study, {"hardware.board": "ulx3s-85f"}
    report = hwmodel.run_study(study, data=nmnist.name, set=keys, out=tmp_path)
    print(report["fpga"])
    assert report["cosim"]["recordings"] == 100
    assert report["fpga"]["real_time"]
    assert report["fpga"]["fmax_hz"] > report["fpga"]["clock_hz"]
