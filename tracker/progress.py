"""How long jobs report their progress without printing."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

Progress = Callable[[Iterable[Any], str], Iterable[Any]]


def silent(items: Iterable[Any], label: str) -> Iterable[Any]:
    return items


@dataclass
class Sized:
    """Items whose number is expected rather than known."""

    items: Iterable[Any]
    expected: int | None

    def __iter__(self) -> Iterator[Any]:
        return iter(self.items)

    def __length_hint__(self) -> int:
        return self.expected or 0
