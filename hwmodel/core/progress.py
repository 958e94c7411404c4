"""Progress and notices. Silent unless an application installs a display."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Protocol


class Display(Protocol):
    def begin(self, description: str, total: int | None) -> int: ...
    def advance(self, task: int, steps: int) -> None: ...
    def end(self, task: int, *, completed: bool) -> None: ...


display: ContextVar[Display | None] = ContextVar("display", default=None)


@contextmanager
def stage(description: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Show a long stage while the block runs; yields a function to call with steps done."""
    shown = display.get()
    if shown is None:
        yield lambda steps: None
        return
    task, completed = shown.begin(description, total), False
    try:
        yield lambda steps: shown.advance(task, steps)
        completed = True
    finally:
        shown.end(task, completed=completed)


def notice(message: str) -> None:
    """Tell the user something that they must see even with no display, such as a download."""
    print(message, file=sys.stderr, flush=True)
