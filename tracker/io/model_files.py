"""Model files: versioned .npz archives of plain arrays, one for each field of the model. Nothing is unpickled."""

import dataclasses
import json
import types
import typing
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from tracker.btsm.model import ShapeModel
from tracker.detection.model import HeadModel
from tracker.errors import ModelError
from tracker.geometry import Array
from tracker.io.staging import staged

FORMAT = 1
LARGEST_BYTES = 200_000_000
Model = TypeVar("Model", ShapeModel, HeadModel)
KINDS = {ShapeModel: "shape", HeadModel: "heads"}


def bundled(kind: type) -> Path:
    """A wheel carries the models inside the package; a checkout has them in models/."""
    package = Path(__file__).parent.parent
    folder = package / "_bundled" if (package / "_bundled").is_dir() else package.parent / "models"
    return folder / f"{KINDS[kind]}.npz"


def _fields(kind: type) -> dict[str, Any]:
    """Those that are stored. A named tuple's fields with defaults are derived from its others."""
    hints = typing.get_type_hints(kind)
    return (
        {field.name: hints[field.name] for field in dataclasses.fields(kind)}
        if dataclasses.is_dataclass(kind)
        else {name: hint for name, hint in hints.items() if name not in getattr(kind, "_field_defaults", ())}
    )


def _is_record(kind: Any) -> bool:
    return dataclasses.is_dataclass(kind) or hasattr(kind, "_fields")


def _flatten(value: Any, key: str) -> Iterator[tuple[str, Array]]:
    if _is_record(type(value)):
        yield f"{key}/type", np.array(type(value).__name__)
        for name in _fields(type(value)):
            yield from _flatten(getattr(value, name), f"{key}/{name}")
    elif isinstance(value, tuple):
        yield f"{key}/count", np.array(len(value))
        for index, item in enumerate(value):
            yield from _flatten(item, f"{key}/{index}")
    elif value is None:
        yield f"{key}/type", np.array("NoneType")
    else:
        yield key, np.asarray(value)


def _rebuild(kind: Any, key: str, arrays: Mapping[str, Array]) -> Any:
    """Only the classes that the model's own annotations name can be built."""
    if typing.get_origin(kind) in (types.UnionType, typing.Union):
        kind = {option.__name__: option for option in typing.get_args(kind)}[str(arrays[f"{key}/type"])]
    if kind is type(None):
        return None
    if _is_record(kind):
        record = kind(**{name: _rebuild(hint, f"{key}/{name}", arrays) for name, hint in _fields(kind).items()})
        return record.checked() if hasattr(record, "checked") else record
    if typing.get_origin(kind) is tuple:
        return tuple(
            _rebuild(typing.get_args(kind)[0], f"{key}/{i}", arrays) for i in range(int(arrays[f"{key}/count"]))
        )
    values = arrays[key]
    if not np.isfinite(values).all():
        raise ValueError(f"{key} is not finite")
    return kind(values) if kind in (int, float, bool) else np.ascontiguousarray(values)


def save_model(path: Path, model: ShapeModel | HeadModel, provenance: Mapping[str, Any]) -> None:
    header = json.dumps({"format": FORMAT, "kind": KINDS[type(model)], "provenance": provenance})
    arrays: dict[str, Any] = dict(_flatten(model, "model"))
    with staged(path) as partial, partial.open("wb") as file:
        np.savez_compressed(file, header=np.array(header), **arrays)


def load_model(kind: type[Model], path: Path | None = None) -> Model:
    """The model at `path`, or the bundled one."""
    path = path or bundled(kind)
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
            if sum(member.file_size for member in zipfile.ZipFile(file).infolist()) > LARGEST_BYTES:
                raise ModelError(f"{path}: over the limit of {LARGEST_BYTES // 10**6} MB for a model")
            header = json.loads(str(arrays["header"]))
            if header["format"] > FORMAT:
                raise ModelError(f"{path}: format {header['format']} is newer than {FORMAT}; upgrade facetrack")
            if header["kind"] != KINDS[kind]:
                raise ModelError(f"{path}: this is a {header['kind']} model, where a {KINDS[kind]} model is needed")
            return _rebuild(kind, "model", arrays)
    except OSError as error:
        raise ModelError(f"{path}: {error.strerror or error}") from error
    except (zipfile.BadZipFile, zlib.error, EOFError, LookupError, TypeError, ValueError, NotImplementedError) as error:
        raise ModelError(f"{path}: damaged, or not a facetrack model ({error})") from error
