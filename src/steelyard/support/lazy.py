"""`cached_property` without Python 3.11's lock, under which all instances wait for one another."""

import sys

if sys.version_info >= (3, 12):
    from functools import cached_property
else:
    import functools
    from contextlib import nullcontext
    from typing import Any, TypeVar

    T = TypeVar("T")

    class cached_property(functools.cached_property[T]):
        def __set_name__(self, owner: type[Any], name: str) -> None:
            super().__set_name__(owner, name)
            self.lock = nullcontext()


__all__ = ["cached_property"]
