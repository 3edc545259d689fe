"""One stage of a pipeline in a thread of its own."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from queue import Queue
from typing import Any

_END = sentinel("_END")


@contextmanager
def prefetched[Item](items: Iterable[Item], depth: int = 2) -> Iterator[Iterator[Item]]:
    """The same items and the same error, made up to `depth` ahead. The thread has ended when the block has."""
    queue, stop, errors = Queue[Any](depth), threading.Event(), list[BaseException]()

    def produce() -> None:
        try:
            for item in items:
                queue.put(item)
                if stop.is_set():
                    return
        except BaseException as error:
            errors.append(error)
        queue.put(_END)

    def consume() -> Iterator[Item]:
        while (item := queue.get()) is not _END:
            yield item
        if errors:
            raise errors[0]

    thread = threading.Thread(target=produce, daemon=True)
    thread.start()
    try:
        yield consume()
    finally:
        stop.set()
        while thread.is_alive():
            while not queue.empty():
                queue.get()
            thread.join(0.005)
