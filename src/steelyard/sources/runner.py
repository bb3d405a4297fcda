"""Tasks, and where they run. This runner uses threads and spills to a temporary folder."""

import ctypes
import errno
import math
import mmap
import shutil
import sys
import tempfile
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, Self

import numpy as np

from steelyard.support.arrays import Array
from steelyard.support.errors import MachineError
from steelyard.support.parallel import in_threads, spans, thread_count
from steelyard.support.progress import tracked

MEMORY = 4 * 10**9
# A task takes at most this much, so more memory lets more threads work.
_MOST_TASK_MEMORY = 500 * 10**6

Arrays = dict[str, Array]


class Task:
    """A function of other tasks' results. Its other arguments are bound into the function."""

    def __init__(self, function: Callable[..., Any], *inputs: Any) -> None:
        self.function = function
        self.inputs = inputs

    def run(self) -> Any:
        return self.function(*(task.run() for task in self.inputs))


class Runner:
    """Runs tasks within `memory` bytes. What it spills goes when it is closed or let go of."""

    def __init__(self, memory: int = MEMORY) -> None:
        self.memory = memory
        self._folder: str | None = None
        self._file_numbers = count()

    @property
    def task_memory(self) -> int:
        # Not a share for each thread: the size of a chunk must not depend on their number.
        return min(max(self.memory // 2, 1), _MOST_TASK_MEMORY)

    def results(self, tasks: Sequence[Task], name: str) -> Iterator[Any]:
        """Each task's result, in order. `name` is shown beside the progress bar."""
        try:
            yield from tracked(self._run(tasks), name, len(tasks))
        except (Exception, KeyboardInterrupt):
            self.close()
            raise

    def _run(self, tasks: Sequence[Task]) -> Iterator[Any]:
        room = max(self.memory // self.task_memory, 1)
        # In waves, so that results cannot pile up faster than they are merged.
        for wave in spans(len(tasks), 8 * thread_count()):
            yield from in_threads(Task.run, tasks[wave], most=room)
            _return_freed_memory()

    def keep(self, tasks: Sequence[Task], name: str) -> list[Any]:
        """Run tasks that give `Arrays`, and store those for later tasks to take as input."""
        if self._folder is None:
            with _spilling(tempfile.gettempdir()):
                self._folder = tempfile.mkdtemp(prefix="steelyard-")
            self._remove = weakref.finalize(self, shutil.rmtree, self._folder)
        paths = [Path(self._folder, str(next(self._file_numbers))) for _ in tasks]
        saving = [Task(partial(_save, path), task) for path, task in zip(paths, tasks, strict=True)]
        return list(self.results(saving, name))

    def close(self) -> None:
        if self._folder is not None:
            self._remove()
            self._folder = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _return_freed_memory() -> None:
    """glibc keeps what each thread frees, which over many passes grows to the size of `memory`."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


@contextmanager
def _spilling(folder: Path | str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = "the disk is full" if error.errno == errno.ENOSPC else error.strerror
        raise MachineError(
            f"cannot spill rows to {folder}: {cause}. Free some space there, or set TMPDIR to a "
            "folder with more."
        ) from None


def _save(path: Path, arrays: Arrays) -> Task:
    places = {}
    with _spilling(path.parent.parent), path.open("wb") as file:
        for name, array in arrays.items():
            places[name] = array.dtype, file.tell(), array.shape
            file.write(np.ascontiguousarray(array).data)
            # Aligns the next array, and leaves no file empty, which could not be mapped.
            file.write(bytes(8 - array.nbytes % 8))
    return Task(partial(_load, path, places))


def _load(path: Path, places: dict[str, tuple[Any, int, tuple[int, ...]]]) -> Arrays:
    with path.open("rb", buffering=0) as file:
        stored = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    return {
        name: np.frombuffer(stored, dtype, math.prod(shape), offset).reshape(shape)
        for name, (dtype, offset, shape) in places.items()
    }
