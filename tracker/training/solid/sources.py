"""The recipe of the 3D model: a TOML file that says where each set of faces is and what its labels mean."""

import tomllib
from dataclasses import dataclass, replace
from pathlib import Path

from tracker.errors import DataError
from tracker.io.annotations import read_text

PATHS = "photos", "meshes", "covers"  # among a source's fields


@dataclass(frozen=True)
class Source:
    photos: Path
    share: float  # of the real faces that a net is shown, against the other sources
    redrawn: float  # the same, of the faces that are drawn again
    points: str | None = None  # labelled by people: "ibug" for .pts files, or "cfp" for its 30 in labels.csv
    meshes: Path | None = None  # model-labelled: from models/label_faces.py
    covers: Path | None = None  # model-labelled: from models/label_covers.py
    open: bool = False  # anyone may use what is learned from it
    at_lens: bool = False  # its people look into the lens
    ahead: bool = False  # they look where their heads point
    turntable: bool = False  # they turn on the spot, before one upright camera

    @property
    def name(self) -> str:
        return "/".join(self.photos.parts[-2:])


@dataclass(frozen=True)
class Recipe:
    head: Path  # ICT-FaceKit
    scenes: Path  # photos that anyone may use, for backdrops and covers
    faces: tuple[Source, ...]

    def opened(self) -> Recipe:
        return replace(self, faces=tuple(source for source in self.faces if source.open))

    @property
    def paths(self) -> list[Path]:
        given = (getattr(source, key) for source in self.faces for key in PATHS)
        return [self.head, self.scenes, *filter(None, given)]


def read_recipe(path: Path) -> Recipe:
    """Paths count from the file's own folder."""
    try:
        table = tomllib.loads(read_text(path))
        faces = tuple(
            Source(**{key: path.parent / value if key in PATHS else value for key, value in each.items()})
            for each in table["faces"]
        )
        recipe = Recipe(path.parent / table["head"], path.parent / table["scenes"], faces)
    except KeyError as error:
        raise DataError(f"{path}: {error} is missing") from error
    except (tomllib.TOMLDecodeError, TypeError, AttributeError) as error:
        raise DataError(f"{path}: {error}") from error
    for source in faces:
        if source.points not in ("ibug", "cfp", None) or not (source.points or source.meshes):
            raise DataError(f'{path}: {source.name} needs `meshes`, or `points` of "ibug" or "cfp"')
        if (
            not all(isinstance(share, int | float) for share in (source.share, source.redrawn))
            or min(source.share, source.redrawn) <= 0
        ):
            raise DataError(f"{path}: `share` and `redrawn` of {source.name} must be positive numbers")
    if not faces:
        raise DataError(f"{path}: it lists no `faces`")
    return recipe
