"""Threads over independent items, with results that never depend on their number."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from joblib import effective_n_jobs

from .errors import InputError
from .progress import stage

Result = TypeVar("Result")


def map_chunks(
    work: Callable[[range], Result],
    total: int,
    *,
    size: int,
    n_jobs: int | None,
    description: str,
) -> Iterator[Result]:
    """Yield `work` of each run of `size` indices in order. `n_jobs` counts as in scikit-learn."""
    if n_jobs == 0:
        raise InputError("n_jobs must be a number of threads, or -1 for every core, not 0")
    chunks = [range(start, min(start + size, total)) for start in range(0, total, size)]
    threads = min(effective_n_jobs(n_jobs), len(chunks))
    with ThreadPoolExecutor(max(threads, 1)) as pool, stage(description, total) as advance:
        results = pool.map(work, chunks) if threads > 1 else map(work, chunks)
        try:
            for chunk, result in zip(chunks, results, strict=True):
                advance(len(chunk))
                yield result
        finally:
            pool.shutdown(cancel_futures=True)
