"""Where the bundled models lie, and the bytes inside a model file. It needs neither NumPy nor numba."""

import zipfile
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from tracker.errors import ModelError

LARGEST_BYTES = 200_000_000
WEIGHTS = {"default": ".npz", "open": ".open.npz"}  # the endings of each bundled set
_AHEAD: dict[Path, Future[dict[str, bytes]]] = {}


def bundled_path(name: str, weights: str) -> Path:
    """A wheel carries the models inside the package; a checkout has them in models/."""
    if weights not in WEIGHTS:
        raise ValueError(f"weights must be 'default' or 'open', not {weights!r}")
    package = Path(__file__).parent.parent
    folder = package / "_bundled" if (package / "_bundled").is_dir() else package.parent / "models"
    return folder / f"{name}{WEIGHTS[weights]}"


def _unpack(path: Path) -> dict[str, bytes]:
    """Each member is read to its end, where its checksum is tested. `np.load` stops where the array says it ends."""
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > LARGEST_BYTES:
            raise ModelError(f"{path}: over the limit of {LARGEST_BYTES // 10**6} MB for a model")
        return {name: archive.read(name) for name in archive.namelist()}


def unpack_ahead(paths: list[Path]) -> None:
    """On another thread, for the next call of `unpacked`. It suits files that do not change."""
    pool = ThreadPoolExecutor(1)
    _AHEAD.update({path: pool.submit(_unpack, path) for path in paths})
    pool.shutdown(wait=False)


def unpacked(path: Path) -> dict[str, bytes]:
    return ahead.result() if (ahead := _AHEAD.pop(path, None)) else _unpack(path)
