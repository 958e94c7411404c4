from collections import Counter

import pytest

from hwmodel.fpga.synthesis import Resources
from hwmodel.power.energy import estimate

RESOURCES = Resources(
    {
        "s1": Counter(luts=100, flip_flops=1000),
        "s1__potentials": Counter(sprams=4),
        "s1__kernels": Counter(block_rams=2),
        "glue": Counter(luts=5),
    }
)
ACTIVITY = {"s1": 500, "s1__potentials": 800, "s1__kernels": 300}


def test_by_hand():
    energy = estimate(RESOURCES, ACTIVITY, cycles=1000, duration_s=0.001, clock_hz=12e6)
    active_pj = 1000 * (52 + 14) + 500 * 100 * 0.2 + 800 * 4 * 25 + 300 * 2 * 10 + 1000 * 5 * 0.2
    assert 1e12 * energy["active_j"] == pytest.approx(active_pj)
    assert 1e12 * energy["total_j"] == pytest.approx(active_pj + 11_000 * (52 + 14) + 104_000)


def test_a_core_slower_than_the_sensor_pays_for_its_own_time():
    energy = estimate(RESOURCES, ACTIVITY, cycles=1000, duration_s=0, clock_hz=1000)
    assert energy["waiting_parts_j"] == pytest.approx({"idle clock": 0, "static": 1.04e-4})


@pytest.mark.parametrize(("clock_hz", "current_ua"), [(6e6, 388.4), (24e6, 1162), (48e6, 2184)])
def test_a_measured_counter(clock_hz, current_ua):
    """tinyVision.ai's 24-bit counter, in which two bits toggle per cycle, at 1.219 V."""
    counter = Resources({"counter": Counter(flip_flops=24, luts=28)})
    energy = estimate(
        counter, {"counter": clock_hz * 2 / 28}, cycles=clock_hz, duration_s=1, clock_hz=clock_hz
    )
    assert energy["total_j"] == pytest.approx(current_ua * 1.219e-6, rel=0.15)


def test_a_design_that_does_not_fit_names_the_resource():
    assert Resources(
        {"a": Counter(block_rams=20, luts=5280), "b": Counter(block_rams=11)}
    ).exceeded == ["block_rams"]
