"""Ending on Ctrl-C or a request to terminate, and leaving nothing running."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

STOPPING = (signal.SIGINT, signal.SIGTERM)


class Interrupted(BaseException):
    """Not a KeyboardInterrupt, which libraries swallow."""


@contextmanager
def ending_cleanly() -> Iterator[None]:
    earlier = {number: signal.signal(number, _stop) for number in STOPPING}
    try:
        yield
    except Interrupted as stop:
        print("hwmodel: interrupted; earlier results are as they were", file=sys.stderr)
        sys.exit(128 + stop.args[0])
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


def _stop(number: int, _frame: object) -> NoReturn:
    import psutil

    # A thread may be waiting for a simulator, and a compiler's children outlive their parent.
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            child.terminate()
    raise Interrupted(number)
