"""Saved files: plain arrays and one JSON header in an `.npz`, with a format version."""

import io
import json
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .errors import InputError
from .files import StrPath, read_bytes, write_atomically
from .npy import read_header

FORMAT = 1
MAX_UNPACKED_BYTES = 1 << 30

Arrays = Mapping[str, NDArray[Any]]


def save(path: StrPath, kind: str, header: Mapping[str, Any], arrays: Arrays) -> None:
    text = json.dumps({"format": FORMAT, "kind": kind, **header})
    buffer = io.BytesIO()
    np.savez_compressed(buffer, allow_pickle=False, header=np.array(text), **arrays)
    write_atomically(path, buffer.getvalue())


@contextmanager
def opened(path: StrPath, kind: str) -> Iterator[tuple[dict[str, Any], Arrays]]:
    """Yield the header and the arrays; whatever the block finds amiss is blamed on the file."""
    content = io.BytesIO(read_bytes(path))
    try:
        archive = zipfile.ZipFile(content)
        if sum(entry.file_size for entry in archive.filelist) > MAX_UNPACKED_BYTES:
            raise InputError(f"unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 30} GiB")
        for entry in archive.filelist:
            read_header(archive.open(entry), entry.file_size)
        arrays = dict(np.lib.npyio.NpzFile(content, allow_pickle=False))
        header = json.loads(str(arrays.pop("header")))
        if header["kind"] != kind:
            raise InputError(f"is a {header['kind']} file, not a {kind} file")
        if header["format"] > FORMAT:
            raise InputError(f"has format {header['format']}, which needs a newer hwmodel")
        yield header, arrays
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except KeyError as error:
        raise InputError(f"{path}: not a hwmodel {kind} file: it has no {error}") from error
    except (
        zipfile.BadZipFile,
        zlib.error,
        ArithmeticError,
        EOFError,
        MemoryError,
        RuntimeError,
        TypeError,
        ValueError,
    ) as error:
        raise InputError(f"{path}: damaged, or not a hwmodel {kind} file: {error}") from error
