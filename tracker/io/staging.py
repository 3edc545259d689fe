"""Files that never pass for whole when they are not."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tracker.errors import OutputError


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Report the system's refusals as an `OutputError` that names `path`."""
    try:
        yield
    except OSError as error:
        raise OutputError(f"{path}: cannot write ({error.strerror or error})") from error


def sync(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())


def discard(partial: Path) -> None:
    with suppress(OSError):
        shutil.rmtree(partial) if partial.is_dir() else partial.unlink()


@contextmanager
def staged(path: Path) -> Iterator[Path]:
    """Yield a name to write to. On success it replaces `path`, or joins it if a folder; on any error it is removed."""
    partial = path.with_name(f"{path.name}.{os.getpid()}.partial")
    try:
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            yield partial
            if partial.is_dir():
                shutil.copytree(partial, path, copy_function=os.replace, dirs_exist_ok=True)
            else:
                sync(partial)
                partial.replace(path)
    finally:
        discard(partial)


class Journal:
    """A file that grows by whole, unbuffered writes, so that a kill or a full disk leaves it readable."""

    def __init__(self, path: Path) -> None:
        self._file, self._size = path.open("wb", buffering=0), 0

    def write(self, data: bytes) -> None:
        try:
            rest = memoryview(data)
            while rest:
                rest = rest[self._file.write(rest) :]
        except OSError:
            self._file.truncate(self._size)
            self._file.seek(self._size)
            raise
        self._size += len(data)

    def close(self) -> None:
        self._file.close()
