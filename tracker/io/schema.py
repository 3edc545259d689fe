"""The words in which `model_schema` says how objects are stored as named arrays. Reading checks every one."""

from collections.abc import Iterator, Mapping
from typing import Any, Protocol

import numpy as np

from tracker.geometry import Array

Arrays = Mapping[str, Array]
Sizes = dict[str, int]  # what each symbol in a shape has stood for so far


class Entry(Protocol):
    """One attribute of an object. `prefix` is the path of that object in the file."""

    name: str

    def write(self, value: Any, prefix: str) -> Iterator[tuple[str, Array]]: ...

    def read(self, arrays: Arrays, prefix: str, sizes: Sizes) -> Any: ...


def _names_under(arrays: Arrays, path: str) -> list[str]:
    """The next part of each name that continues `path`, once each."""
    return list(dict.fromkeys(key[len(path) + 1 :].split("/")[0] for key in arrays if key.startswith(f"{path}/")))


def _is_stored(arrays: Arrays, path: str) -> bool:
    return path in arrays or bool(_names_under(arrays, path))


class Values:
    """An array of finite numbers or, with no `shape`, one number.

    A length in `shape` is a number, None for any, or a symbol that stands for one length throughout the file.
    `below` is such a symbol: the values are indices into that length.
    """

    def __init__(
        self, name: str, dtype: Any, *shape: int | str | None, positive: bool = False, below: str = ""
    ) -> None:
        self.name, self.dtype, self.shape, self.positive, self.below = name, np.dtype(dtype), shape, positive, below

    def write(self, value: Any, prefix: str) -> Iterator[tuple[str, Array]]:
        yield prefix + self.name, np.asarray(value, self.dtype)

    def read(self, arrays: Arrays, prefix: str, sizes: Sizes) -> Any:
        values = arrays[key := prefix + self.name]
        if not np.can_cast(values.dtype, self.dtype, "same_kind") or values.ndim != len(self.shape):
            raise ValueError(f"{key} is not a {len(self.shape)}-dimensional array of {self.dtype}")
        for wanted, length in zip(self.shape, values.shape):
            if (sizes.setdefault(wanted, length) if isinstance(wanted, str) else wanted) not in (None, length):
                raise ValueError(f"{key} has the wrong shape, {values.shape}")
        values = np.asarray(values, self.dtype, order="C")
        if not np.isfinite(values).all():
            raise ValueError(f"{key} is not finite")
        if self.positive and (values <= 0).any():
            raise ValueError(f"{key} is not positive")
        if self.below and ((values < 0) | (values >= sizes[self.below])).any():
            raise ValueError(f"{key} has an index out of range")
        return values if self.shape else values.item()


class Words:
    """A tuple of strings, whose length is the symbol `count`."""

    def __init__(self, name: str, count: str) -> None:
        self.name, self.count = name, count

    def write(self, value: Any, prefix: str) -> Iterator[tuple[str, Array]]:
        yield prefix + self.name, np.array(value, str)

    def read(self, arrays: Arrays, prefix: str, sizes: Sizes) -> Any:
        words = arrays[key := prefix + self.name]
        if words.dtype.kind != "U" or words.shape != (sizes.setdefault(self.count, words.size),):
            raise ValueError(f"{key} is not a list of {sizes.get(self.count)} names")
        return tuple(words.tolist())


class OtherConstantError(ValueError):
    """The weights were trained with another value of a constant than the code has."""


class Record:
    """An object, built from its `attributes` and then passed through its own `checked`, if it has one.

    `constants` are what its weights were trained with. They are stored, and a file with other values is refused.
    """

    def __init__(
        self, name: str, kind: Any, constants: Mapping[str, Any] | None = None, /, **attributes: Entry
    ) -> None:
        self.name, self.kind, self.constants, self.attributes = name, kind, constants or {}, attributes

    def write(self, value: Any, prefix: str) -> Iterator[tuple[str, Array]]:
        path = f"{prefix}{self.name}/"
        for name, constant in self.constants.items():
            yield f"{path}constants/{name}", np.asarray(constant)
        for attribute, entry in self.attributes.items():
            yield from entry.write(getattr(value, attribute), path)

    def read(self, arrays: Arrays, prefix: str, sizes: Sizes) -> Any:
        path = f"{prefix}{self.name}/"
        for name, constant in self.constants.items():
            stored = arrays[key := f"{path}constants/{name}"]
            if stored.shape != np.shape(constant) or not np.allclose(stored, constant):
                raise OtherConstantError(f"trained with {key} = {stored}, but this release works with {constant}")
        value = self.kind(
            **{attribute: entry.read(arrays, path, sizes) for attribute, entry in self.attributes.items()}
        )
        return value.checked() if hasattr(value, "checked") else value


class Maybe:
    """An optional part: None is stored as nothing."""

    def __init__(self, entry: Entry) -> None:
        self.name, self.entry = entry.name, entry

    def write(self, value: Any, prefix: str) -> Iterator[tuple[str, Array]]:
        if value is not None:
            yield from self.entry.write(value, prefix)

    def read(self, arrays: Arrays, prefix: str, sizes: Sizes) -> Any:
        return self.entry.read(arrays, prefix, sizes) if _is_stored(arrays, prefix + self.name) else None


class OneOf:
    """One of several kinds of record, told by its name."""

    def __init__(self, name: str, *records: Record) -> None:
        self.name, self.records = name, records

    def write(self, value: Any, prefix: str) -> Iterator[tuple[str, Array]]:
        (record,) = (each for each in self.records if isinstance(value, each.kind))
        return record.write(value, f"{prefix}{self.name}/")

    def read(self, arrays: Arrays, prefix: str, sizes: Sizes) -> Any:
        for record in self.records:
            if _names_under(arrays, path := prefix + self.name) == [record.name]:
                return record.read(arrays, f"{path}/", sizes)
        raise ValueError(f"{path} is of no known kind")


class Named:
    """A mapping from names, which hold no slash, to entries of one kind. Each has its own new symbols."""

    def __init__(self, name: str, entry: Entry) -> None:
        self.name, self.entry = name, entry

    def write(self, value: Any, prefix: str) -> Iterator[tuple[str, Array]]:
        for name, item in value.items():
            yield from self.entry.write(item, f"{prefix}{self.name}/{name}/")

    def read(self, arrays: Arrays, prefix: str, sizes: Sizes) -> Any:
        path = prefix + self.name
        return {name: self.entry.read(arrays, f"{path}/{name}/", dict(sizes)) for name in _names_under(arrays, path)}


class Numbered(Named):
    """A tuple of one or more entries of one kind."""

    def write(self, value: Any, prefix: str) -> Iterator[tuple[str, Array]]:
        return super().write(dict(enumerate(value)), prefix)

    def read(self, arrays: Arrays, prefix: str, sizes: Sizes) -> Any:
        if not (items := super().read(arrays, prefix, sizes)):
            raise KeyError(prefix + self.name)
        return tuple(items[str(index)] for index in range(len(items)))
