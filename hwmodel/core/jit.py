"""Numba compilation with the project's settings."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba

from .files import cache_dir

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile to run without the GIL, cached in the user's folder and not in the package."""
    theirs = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = theirs or str(cache_dir() / "numba")
    try:
        return numba.njit(function, cache=True, nogil=True, error_model="numpy")
    finally:
        numba.config.CACHE_DIR = theirs
