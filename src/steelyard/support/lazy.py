"""`cached_property` without Python 3.11's lock, under which all instances wait for one another."""

import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING or sys.version_info >= (3, 12):
    from functools import cached_property
else:
    import functools
    from typing import Any, TypeVar

    T = TypeVar("T")

    class cached_property(functools.cached_property[T]):
        def __get__(self, instance: Any, owner: type[Any] | None = None) -> Any:
            if instance is None:
                return self
            value = instance.__dict__[self.attrname] = self.func(instance)
            return value


__all__ = ["cached_property"]
