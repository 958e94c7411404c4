"""Finding the recordings under a path: in folders, in zip files, or in both."""

import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ..core.errors import InputError
from ..core.files import StrPath, read_bytes
from .formats import DECODERS, decode, suffix
from .recording import Recordings

MAX_UNPACKED_BYTES = 1 << 30
SPLITS = ("train", "test")


class Source(NamedTuple):
    name: str
    folders: tuple[str, ...]
    """The folders between the path searched and the file. A zip file may count as one."""
    read: Callable[[], bytes]
    size: Callable[[], int]


def find_sources(path: StrPath) -> list[Source]:
    """Every recording under `path` in natural order, or `path` itself if it is a plain file."""
    path = Path(path)
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if path.is_dir():
        sources = list(_in_folder(path, ()))
    elif suffix(path.name) == ".zip":
        sources = list(_in_archive(path, ()))
    else:
        return [_file(str(path), ())]
    if not sources:
        raise InputError(f"{path}: holds no recordings ({', '.join(DECODERS)} files)")
    return sources


def open_sources(sources: list[Source]) -> Recordings:
    return Recordings(
        [source.name for source in sources], lambda i: decode(sources[i].read(), sources[i].name)
    )


def find_recordings(paths: Iterable[StrPath]) -> Recordings:
    return open_sources([source for path in paths for source in find_sources(path)])


def natural_order(name: str) -> list[str | int]:
    """A sort key that puts 2 before 10."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d+)", name))]


def _is_stray(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"


def _file(path: str, folders: tuple[str, ...]) -> Source:
    return Source(path, folders, partial(read_bytes, path), partial(os.path.getsize, path))


def _in_folder(folder: StrPath, above: tuple[str, ...]) -> Iterator[Source]:
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: natural_order(entry.name))
        subfolders = {entry.name for entry in entries if entry.is_dir()}
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}") from error
    for entry in entries:
        if _is_stray(entry.name):
            continue
        if entry.name in subfolders:
            yield from _in_folder(entry.path, (*above, entry.name))
        elif suffix(entry.name) in DECODERS:
            yield _file(entry.path, above)
        elif suffix(entry.name) == ".zip":
            yield from _in_archive(Path(entry.path), above)


def _in_archive(path: Path, above: tuple[str, ...]) -> Iterator[Source]:
    try:
        archive = zipfile.ZipFile(path)
    except (zipfile.BadZipFile, OSError, RuntimeError, ValueError) as error:
        raise InputError(f"{path}: truncated or damaged: {error}") from error
    for member in sorted(archive.filelist, key=lambda member: natural_order(member.filename)):
        *folders, file = parts = member.filename.split("/")
        name = f"{path}/{member.filename}"
        if any(map(_is_stray, parts)):
            continue
        if suffix(file) == ".zip":
            raise InputError(f"{name}: is an archive inside an archive; unpack the outer one")
        if suffix(file) in DECODERS:
            # The archive's own name matters only where its folders do not say as much.
            if path.stem.lower() in SPLITS or (len(folders) < 2 and folders != [path.stem]):
                folders.insert(0, path.stem)
            read = partial(_unpack, archive, member, name)
            yield Source(name, (*above, *folders), read, partial(int, member.file_size))


def _unpack(archive: zipfile.ZipFile, member: zipfile.ZipInfo, name: str) -> bytes:
    if member.file_size > MAX_UNPACKED_BYTES:
        raise InputError(
            f"{name}: unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 30} GiB"
        )
    try:
        with archive.open(member) as file:
            return file.read(member.file_size + 1)
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError) as error:
        raise InputError(f"{name}: cannot be unpacked: {error}") from error
