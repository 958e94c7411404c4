import time

import pytest

from hwmodel.core.parallel import map_chunks


@pytest.mark.parametrize("n_jobs", [None, 1, 4, -1])
@pytest.mark.parametrize("total", [0, 1, 11])
def test_results_keep_their_order(n_jobs, total):
    chunks = map_chunks(list, total, size=3, n_jobs=n_jobs, description="")
    assert [i for chunk in chunks for i in chunk] == list(range(total))


def test_the_first_error_wins_and_the_rest_is_not_started():
    started = []

    def work(chunk):
        started.append(chunk.start)
        time.sleep(0.05 if chunk.start == 0 else 0)
        raise IndexError(chunk.start)

    with pytest.raises(IndexError, match=r"^0$"):
        map_chunks(work, 100, size=1, n_jobs=2, description="")
    assert len(started) <= 2
