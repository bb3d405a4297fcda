"""Whether a search is interpreted or compiled, and how Ctrl-C ends it."""

import threading
from collections.abc import Iterator
from typing import TypeVar

import numpy as np

from steelyard.support.arrays import Array

T = TypeVar("T")

# Work that takes the interpreter about as long as loading Numba would.
_INTERPRETED_STEPS = 1_000_000
_SECONDS_TO_NOTICE = 0.1

# Once this process has waited for Numba, the interpreter has nothing more to offer.
_has_compiled = threading.Event()


class Effort:
    """The searches of one batch. Compiled loops give up when `stop[0]` is set.

    `is_large` says that the whole input is worth compiling for from the start.
    """

    def __init__(self, stop: Array, *, is_large: bool) -> None:
        self.stop, self.is_large = stop, is_large
        self.steps_left = 0 if is_large or _has_compiled.is_set() else _INTERPRETED_STEPS

    def interprets(self, steps: int = 0) -> bool:
        """Whether the interpreter should take so many steps. They are counted as taken."""
        self.steps_left -= steps
        if self.steps_left <= 0:
            _has_compiled.set()
        return self.steps_left > 0

    def raise_if_stopped(self) -> None:
        if self.stop[0]:
            raise KeyboardInterrupt


def stop_flag() -> Array:
    return np.zeros(1, np.bool_)


def interruptible(results: Iterator[T], stop: Array) -> Iterator[T]:
    """Compute results on another thread, since a thread in a compiled loop sees no signal."""
    from concurrent.futures import Future, ThreadPoolExecutor, wait

    def awaited(future: Future[T | None]) -> T | None:
        # Once Polars is imported, a signal no longer ends a wait, so this one ends by itself.
        while not wait([future], _SECONDS_TO_NOTICE).done:
            pass
        return future.result()

    with ThreadPoolExecutor(1) as pool:
        try:
            while (result := awaited(pool.submit(next, results, None))) is not None:
                yield result
        finally:
            stop[0] = True
