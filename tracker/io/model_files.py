"""Model files: .npz archives of a JSON header and plain arrays, as `model_schema` lists them. Nothing is unpickled."""

import json
from collections.abc import Mapping
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from tracker.btsm.model import ShapeModel
from tracker.detection.model import HeadModel
from tracker.errors import ModelError
from tracker.geometry import Array
from tracker.identity.model import IdentityModel
from tracker.io.model_archives import bundled_path, unpacked
from tracker.io.model_migrations import FORMAT, migrated
from tracker.io.model_schema import SCHEMAS
from tracker.io.schema import OtherConstantError
from tracker.io.staging import staged


def bundled(kind: type, weights: str = "default") -> Path:
    return bundled_path(SCHEMAS[kind].name, weights)


def save_model(path: Path, model: ShapeModel | HeadModel | IdentityModel, provenance: Mapping[str, Any]) -> None:
    """A model that could not be loaded again is refused."""
    schema = SCHEMAS[type(model)]
    arrays: dict[str, Any] = dict(schema.write(model, ""))
    try:
        schema.read(arrays, "", {})
    except ValueError as error:
        raise ModelError(f"{path}: not written, as the model is unusable ({error})") from error
    # The count shows the loss of a whole optional part, which the schema would allow.
    header = json.dumps({"format": FORMAT, "kind": schema.name, "arrays": len(arrays), "provenance": provenance})
    with staged(path) as partial, partial.open("wb") as file:
        np.savez_compressed(file, header=np.array(header), **arrays)


def _read_arrays(path: Path) -> dict[str, Array]:
    return {
        name.removesuffix(".npy"): np.lib.format.read_array(BytesIO(content), allow_pickle=False)
        for name, content in unpacked(path).items()
    }


def read_provenance(path: Path) -> dict[str, Any]:
    """What a model that is known to load says of its making."""
    return json.loads(str(_read_arrays(path)["header"])).get("provenance", {})


def load_model[Model: (ShapeModel, HeadModel, IdentityModel)](kind: type[Model], path: Path | None = None) -> Model:
    """The model at `path`, or the bundled one."""
    path, schema = path or bundled(kind), SCHEMAS[kind]
    try:
        arrays = _read_arrays(path)
        header = json.loads(str(arrays.pop("header")))
        if header["format"] > FORMAT:
            raise ModelError(f"{path}: format {header['format']} is newer than {FORMAT}; upgrade facetrack")
        if header["kind"] != schema.name:
            raise ModelError(f"{path}: this is a {header['kind']} model, where a {schema.name} model is needed")
        if header.get("arrays", len(arrays)) != len(arrays):
            raise ValueError(f"it has {len(arrays)} of its {header['arrays']} arrays")
        return schema.read(migrated(arrays, schema.name, header["format"]), "", {})
    except ModelError:
        raise
    except OtherConstantError as error:
        raise ModelError(f"{path}: {error}") from error
    except Exception as error:  # on damaged bytes, zipfile, its codecs and NumPy raise errors of a dozen kinds
        if isinstance(error, OSError) and error.filename:
            raise ModelError(f"{path}: {error.strerror}") from error
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise ModelError(f"{path}: damaged, or not a facetrack model ({cause})") from error
