"""Recording files, told apart by their suffix."""

import os

from ..core.errors import InputError
from ..core.files import StrPath, read_bytes, write_atomically
from . import nmnist
from .recording import Events

DECODERS = {".bin": nmnist.decode}


def suffix(name: str) -> str:
    return os.path.splitext(name)[1].lower()  # noqa: PTH122  (a Path per file doubles a listing)


def decode(content: bytes, name: str) -> Events:
    if suffix(name) not in DECODERS:
        raise InputError(f"{name}: not a recording; the known suffixes are {', '.join(DECODERS)}")
    return DECODERS[suffix(name)](content, name)


def read_events(path: StrPath) -> Events:
    """A recording as a structured array: `t` in microseconds, `x`, `y`, and `p` (1 for ON)."""
    return decode(read_bytes(path), os.fspath(path))


def write_events(path: StrPath, events: Events) -> None:
    """Save a recording in N-MNIST's format."""
    if suffix(os.fspath(path)) != ".bin":
        raise InputError(f"{path}: recordings are written as .bin")
    write_atomically(path, nmnist.encode(events, os.fspath(path)))
