"""Long work announces itself here, and the command line listens."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

# Called with the work's name, the steps done and the steps in all.
Listener = Callable[[str, int, int], None]

_listener: ContextVar[Listener | None] = ContextVar("progress", default=None)


@contextmanager
def listening(listener: Listener | None) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def tracked(steps: Iterable[T], name: str, total: int) -> Iterator[T]:
    """Pass steps through, telling the listener of each. Work inside a step stays quiet."""
    listener = _listener.get()
    if listener is None:
        yield from steps
        return
    listener(name, 0, total)
    for done, step in enumerate(steps, 1):
        with listening(None):
            yield step
        listener(name, done, total)
