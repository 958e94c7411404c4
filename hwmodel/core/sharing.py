"""Work that the points of a sweep have in common, done once on each machine."""

import hashlib
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from pydantic import BaseModel

from .files import staged
from .saved import Arrays

_place: ContextVar[Path | None] = ContextVar("place", default=None)


def digest(*causes: Any) -> str:
    """Of settings, arrays, and what JSON holds."""

    def plain(cause: Any) -> Any:
        if isinstance(cause, BaseModel):
            return cause.model_dump(mode="json")
        return [cause.shape, cause.dtype.str, hashlib.sha256(cause.ravel().data).hexdigest()]

    text = json.dumps(causes, default=plain, sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:32]


@contextmanager
def sharing(folder: Path) -> Iterator[None]:
    with _place.set(folder / "work"):
        yield


@contextmanager
def given(*causes: Any) -> Iterator[None]:
    """Whatever is shared within the block depends on these too."""
    place = _place.get()
    with _place.set(place and place.with_name(digest(place.name, *causes))):
        yield


def shared(compute: Callable[[], Arrays], *causes: Any) -> Arrays:
    """`causes` are all else that decides the result. Outside a sweep this just computes it."""
    if (place := _place.get()) is None:
        return compute()
    path = place.with_name(f"{digest(place.name, compute.__qualname__, *causes)}.npz")
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            return _saved(path, compute())
    return _loaded(path)


def resumed(advance: Callable[[Arrays | None, range], Arrays], steps: int, *causes: Any) -> Arrays:
    """The state after so many steps. In a sweep it goes on from the furthest one that is known.

    `advance` takes a state, or None at the start, and the numbers of the steps to make.
    """
    if (place := _place.get()) is None or not steps:
        return advance(None, range(steps))
    folder = place.with_name(digest(place.name, advance.__qualname__, *causes))
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "lock"):
        known = [int(file.stem) for file in folder.glob("*.npz")]
        start = max((each for each in known if each <= steps), default=0)
        state = _loaded(folder / f"{start}.npz") if start else None
        if state and start == steps:
            return state
        return _saved(folder / f"{steps}.npz", advance(state, range(start, steps)))


def _saved(path: Path, arrays: Arrays) -> Arrays:
    with staged(path.parent) as scratch:
        np.savez(scratch / path.name, allow_pickle=False, **arrays)
    return arrays


def _loaded(path: Path) -> Arrays:
    with np.load(path) as kept:
        return dict(kept)
