"""Threads, and loops compiled on first use."""

import functools
import inspect
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any, ParamSpec, TypeVar

import numpy as np

from steelyard.support.errors import InputError
from steelyard.support.lazy import cached_property

P = ParamSpec("P")
T = TypeVar("T")
R = TypeVar("R")

_this_thread = threading.local()


@functools.cache
def _usable_cores() -> int:
    from joblib import cpu_count

    return int(cpu_count())


def thread_count() -> int:
    """STEELYARD_THREADS, or else the cores that this process may use, within its CPU quota.

    On a thread of `in_threads`, it is that thread's share of them.
    """
    if share := getattr(_this_thread, "share", None):
        return int(share)
    setting = os.environ.get("STEELYARD_THREADS")
    if not setting:
        return _usable_cores()
    if not setting.isdecimal() or int(setting) < 1:
        raise InputError(f"{setting!r} is not a whole number from 1 up.", "STEELYARD_THREADS")
    return int(setting)


def in_threads(
    function: Callable[[T], R], items: Sequence[T], most: int = sys.maxsize
) -> Iterator[R]:
    """`map` on threads, in order. The pool ends with the call, so a fork inherits none."""
    workers = min(len(items), thread_count(), most) if len(items) > 1 else 1
    if workers == 1:
        yield from map(function, items)
        return
    from concurrent.futures import Future, ThreadPoolExecutor

    share = -(-thread_count() // workers)
    pool = ThreadPoolExecutor(workers, initializer=setattr, initargs=(_this_thread, "share", share))
    try:
        # Little is queued ahead, so that Ctrl-C leaves little to finish and results never pile up.
        ahead: deque[Future[R]] = deque()
        for item in items:
            ahead.append(pool.submit(function, item))
            if len(ahead) > 4 * workers:
                yield ahead.popleft().result()
        yield from (future.result() for future in ahead)
    finally:
        pool.shutdown(cancel_futures=True)


def spans(size: int, step: int) -> list[slice]:
    return [slice(start, min(start + step, size)) for start in range(0, size, step)]


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile a loop with Numba when it is first called. It cannot call another kernel."""

    @functools.wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        with _compiler_lock:
            compiled = _compiled(function)
        result: R = compiled(*args, **kwargs)
        return result

    return call


def kernels_compile() -> bool:
    """False under NUMBA_DISABLE_JIT=1, when kernels run as slow Python. This imports Numba."""
    import numba

    return not numba.config.DISABLE_JIT


class Payback:
    """Says when a family of kernels should take over from NumPy, in this process.

    That is once NumPy has lost as much time as it takes to load them or, with nothing in the cache,
    to compile them. So one job never waits for what it cannot win back, and many jobs lose no more
    than that wait again. Both ways must give the very same result.
    """

    SECONDS_TO_LOAD = 0.7

    def __init__(self, member: Callable[..., Any], seconds_to_compile: float) -> None:
        self._member, self._seconds_to_compile = member, seconds_to_compile
        self.seconds_lost = 0.0

    def is_reached(self, seconds_at_stake: float) -> bool:
        self.seconds_lost += seconds_at_stake
        if self.seconds_lost < self.SECONDS_TO_LOAD or not kernels_compile():
            return False
        return self.seconds_lost >= self._seconds_to_compile or self._is_cached

    @cached_property
    def _is_cached(self) -> bool:
        from steelyard.support.kernel_cache import is_cached

        return is_cached(inspect.unwrap(self._member))


def within_kernels(function: Callable[P, R]) -> Callable[P, R]:
    """Let kernels call a plain function. Their cache does not notice when it alone is edited."""
    _unregistered.append(function)
    return function


_unregistered: list[Callable[..., Any]] = []
_compiler_lock = threading.Lock()


def _renew_lock() -> None:
    global _compiler_lock
    _compiler_lock = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_lock)


@functools.cache
def _compiled(function: Callable[..., Any]) -> Any:
    import numba
    from numba.extending import register_jitable

    from steelyard.support.kernel_cache import KernelCache

    if not kernels_compile():
        return functools.partial(_interpret, function)
    while _unregistered:
        register_jitable(error_model="numpy", forceinline=True, no_cfunc_wrapper=True)(
            _unregistered.pop()
        )
    dispatcher = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    try:
        # This is what `enable_caching` does, which offers no choice of cache.
        dispatcher._cache = KernelCache(function)
    except (RuntimeError, OSError):
        _say_once("steelyard: no folder can hold compiled code; set NUMBA_CACHE_DIR to one.")
    _announce_compiling()
    return dispatcher


def _interpret(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Run a loop with compiled arithmetic: integer arguments have 64 bits, and nothing warns."""
    with np.errstate(all="ignore"):
        return function(*(np.int64(arg) if type(arg) is int else arg for arg in args), **kwargs)


@functools.cache
def _announce_compiling() -> None:
    from numba.core import event

    class Announcer(event.Listener):  # type: ignore[misc]
        def on_start(self, started: Any) -> None:
            if started.data["dispatcher"].py_func.__module__.startswith("steelyard."):
                _say_once("steelyard: compiling fast loops for this machine; please wait.")

        def on_end(self, ended: Any) -> None:
            pass

    event.register("numba:compile", Announcer())


@functools.cache
def _say_once(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
