"""Under which terms a model's sources may be used, as a terms.toml above them says. docs/training.md has its form."""

import os
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from tracker.errors import DataError
from tracker.io.annotations import read_text
from tracker.io.model_files import read_provenance

TABLES = "open", "restricted"


class Terms(NamedTuple):
    source: str
    text: str
    open: bool  # anyone may use what is learned from it


def _read_marks(path: Path) -> dict[Path, Terms]:
    try:
        tables = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise DataError(f"{path}: {error}") from error
    for name, table in tables.items():
        if name not in TABLES or not isinstance(table, dict) or not all(type(each) is str for each in table.values()):
            raise DataError(f'{path}: it may have [open] and [restricted], each with lines of "PATH" = "TERMS"')
    # A path that is in both tables is restricted.
    return {
        path.parent / source: Terms(source, text, name == "open")
        for name in TABLES
        for source, text in tables.get(name, {}).items()
    }


def terms_of_data(source: Path) -> list[Terms]:
    """The nearest mark at or above `source`, and those of anything inside it."""
    source = Path(os.path.abspath(source))
    file = next((each for folder in (source, *source.parents) if (each := folder / "terms.toml").is_file()), None)
    marks = _read_marks(file) if file else {}
    above = (marks[path] for path in (source, *source.parents) if path in marks)
    inside = [terms for path, terms in marks.items() if source in path.parents]
    return [next(above, Terms("/".join(source.parts[-2:]), "not stated", False)), *inside]


def terms_of_model(path: Path) -> Terms:
    """A model that helps to train another passes its terms on."""
    about = read_provenance(path)
    return Terms(f"the model {path.name}", "those of its own sources", about.get("open") is True and "terms" in about)


def recorded_terms(data: Iterable[Path], models: Iterable[Path], only_open: bool) -> Mapping[str, Any]:
    """What a model file says of its sources. With `only_open`, any other source is refused."""
    sources = [(path, terms) for path in data for terms in terms_of_data(path)]
    sources += [(path, terms_of_model(path)) for path in models]
    for path, terms in sources:
        if only_open and not terms.open:
            raise DataError(f"{path}: {terms.source} is not marked open by a terms.toml (its terms: {terms.text})")
    listed = {terms.source: terms.text for _, terms in sources}
    return {"open": all(terms.open for _, terms in sources), "terms": listed}
