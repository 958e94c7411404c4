"""`HFirst.transform` against the plain compiled loop, which is handed its events ready-made."""

import runpy

import numpy as np

import hwmodel
from hwmodel.events.recording import make_events
from tests.benchmarks.common import THESIS, nmnist, outside_data, race

plain = runpy.run_path(outside_data() / "baselines/hfirst_plain.py")["c1_counts"]


def compare(title, recordings, side=34, **settings):
    one, two = (hwmodel.HFirst((side, side), n_jobs=n_jobs, **settings) for n_jobs in (1, 2))
    columns = [[each[each["p"] == 1][field].astype(int) for field in "xyt"] for each in recordings]
    constants = (one.params.kernels.astype(np.int16), one.threshold, one.leak, one.refractory, side)

    def baseline():
        return [plain(*each, *constants) for each in columns]

    assert np.array_equal(one.transform(recordings).ravel(), np.ravel(baseline()))
    seconds = race(
        {
            "plain": baseline,
            "one": lambda: one.transform(recordings),
            "two": lambda: two.transform(recordings),
        }
    )
    events = sum(len(t) for _, _, t in columns)
    for statistic in (np.min, np.median):  # other work on the machine only ever adds time
        theirs, ours, threaded = (1e9 * statistic(each) / events for each in seconds.values())
        print(
            f"{title}, {statistic.__name__}: plain {theirs:.0f} ns per ON event, ours {ours:.1f}, "
            f"{theirs / ours:.1f}x; two threads {ours / threaded:.2f}x more"
        )


real = list(nmnist().recordings)
compare("N-MNIST, 150/25/5", real)
compare("N-MNIST, 100/20/1", real, **THESIS)
compare("N-MNIST, 4 kernels of 5x5", real, orientations=4, kernel_size=5, **THESIS)
rng = np.random.default_rng(0)
noise = [
    make_events(
        np.arange(400_000), *rng.integers(0, 256, (2, 400_000)), rng.integers(0, 2, 400_000)
    )
    for _ in range(8)
]
compare("256x256 noise, a million events/s", noise, side=256)
