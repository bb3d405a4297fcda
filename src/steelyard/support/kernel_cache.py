"""Numba's cache on disk, made to fail softly. Importing this module imports Numba."""

import contextlib
import hashlib
import pickle
from typing import Any

from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.serialize import dumps


class _WithChecksum(CompileResultCacheImpl):  # type: ignore[misc]
    """Damaged machine code would crash the process, and not raise an error."""

    def reduce(self, compiled: Any) -> tuple[bytes, bytes]:
        content = dumps(super().reduce(compiled))
        return hashlib.sha256(content).digest(), content

    def rebuild(self, context: Any, stored: tuple[bytes, bytes]) -> Any:
        checksum, content = stored
        if hashlib.sha256(content).digest() != checksum:
            return None
        return super().rebuild(context, pickle.loads(content))


class KernelCache(FunctionCache):  # type: ignore[misc]
    """What cannot be read is compiled again, and what cannot be written is not kept."""

    _impl_class = _WithChecksum

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # Unpickling a damaged file can raise anything.
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        # Saving reads the index first, which may be damaged and beyond repair.
        with contextlib.suppress(Exception):
            super().save_overload(signature, compiled)


def is_cached(function: Any) -> bool:
    """Whether the cache holds this version of a function, for arguments of any type."""
    with contextlib.suppress(Exception):
        return bool(KernelCache(function)._cache_file._load_index())
    return False
