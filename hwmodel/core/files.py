"""Where files go, and writing them so that nobody sees half of one."""

import errno
import itertools
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

import platformdirs

from .errors import HwmodelError, InputError

StrPath = str | os.PathLike[str]
PARTIAL = ".partial-"
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def cache_dir() -> Path:
    """The folder for installed programs and compiled code; safe to delete."""
    chosen = os.environ.get("HWMODEL_CACHE")
    return Path(chosen).absolute() if chosen else platformdirs.user_cache_path("hwmodel")


@contextmanager
def staged(folder: StrPath) -> Iterator[Path]:
    """Yield a scratch folder whose files move into `folder` only if the block succeeds."""
    from filelock import FileLock  # which would double the time of `--help`

    folder = Path(folder)
    # On the same file system, and without creating `folder` for a block that may fail.
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    try:
        scratch = tempfile.TemporaryDirectory(prefix=PARTIAL, dir=nearest)
    except OSError as error:
        raise InputError(f"{folder}: cannot write to this folder: {error.strerror}") from error
    with scratch as name:
        try:
            yield Path(name)
        except OSError as error:
            if error.errno not in NO_ROOM:
                raise
            raise HwmodelError(f"{_fullest(nearest)}: {error.strerror}") from error
        files = [path for path in Path(name).rglob("*") if path.is_file()]
        # Or two runs into one folder could leave the model of one beside the report of the other.
        with FileLock(cache_dir() / "publishing.lock") if len(files) > 1 else nullcontext():
            for file in files:
                target = folder / file.relative_to(name)
                target.parent.mkdir(parents=True, exist_ok=True)
                file.replace(target)


def _fullest(folder: Path) -> Path:
    """A failed write does not say where it went, and the block may have used any of these."""
    folder = Path(*itertools.takewhile(lambda part: not part.startswith(PARTIAL), folder.parts))
    places = filter(Path.exists, [folder, cache_dir(), Path(tempfile.gettempdir())])
    return min(places, key=lambda place: shutil.disk_usage(place).free >> 20)


def write_atomically(path: StrPath, content: bytes) -> None:
    path = Path(path)
    with staged(path.parent) as scratch:
        (scratch / path.name).write_bytes(content)


def read_bytes(path: StrPath) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


@contextmanager
def numbered_folder(path: Path) -> Iterator[Path]:
    """Claim `path`, or else `path-2` and so on, and give it up again if nothing was put there."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        for number in itertools.count(1):
            folder = path if number == 1 else path.with_name(f"{path.name}-{number}")
            with suppress(FileExistsError):
                folder.mkdir()
                break
    except OSError as error:
        raise InputError(f"{path.parent}: cannot make a folder in it: {error.strerror}") from error
    try:
        yield folder
    finally:
        with suppress(OSError):
            folder.rmdir()
