"""Tasks run by Dask. Nothing imports this module before Dask is called for."""

from collections.abc import Iterator, Sequence
from typing import Any

import dask
from dask.utils import parse_bytes
from distributed import get_client

from steelyard.sources.runner import MEMORY, Runner, Task
from steelyard.support.progress import tracked


def _needs_dask(task: Any) -> bool:
    return not isinstance(task, Task) or any(map(_needs_dask, task.inputs))


def _delayed(task: Any) -> Any:
    if not isinstance(task, Task):
        return task
    if not _needs_dask(task):
        # As one task, since the scheduler's time goes by their number.
        return dask.delayed(task.run, pure=False)()
    return dask.delayed(task.function, pure=False)(*map(_delayed, task.inputs))


class DaskRunner(Runner):
    """Dask's scheduler within this machine, which shares the temporary folder."""

    def _run(self, tasks: Sequence[Task]) -> Iterator[Any]:
        yield from dask.compute(*map(_delayed, tasks))


class ClusterRunner(Runner):
    """A Dask cluster. Workers hold what is kept, and Dask recomputes what a lost worker held."""

    def __init__(self, client: Any, memory: int) -> None:
        super().__init__(memory)
        self.client = client
        self._threads = max(client.nthreads().values(), default=1)

    @property
    def task_memory(self) -> int:
        # The other half of a worker's memory is for what it keeps.
        return int(self.memory // (2 * self._threads))

    def _submit(self, tasks: Sequence[Task]) -> list[Any]:
        # The graph holds megabytes of gradients and no rows, so Dask's advice would not apply.
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1GB"}):
            return list(self.client.compute([_delayed(task) for task in tasks]))

    def _run(self, tasks: Sequence[Task]) -> Iterator[Any]:
        waiting = self._submit(tasks)[::-1]
        while waiting:
            yield waiting.pop().result()

    def keep(self, tasks: Sequence[Task], name: str) -> list[Any]:
        futures = self._submit(tasks)
        for future in tracked(futures, name, len(futures)):
            if error := future.exception():
                raise error
        return futures


class LocalClusterRunner(ClusterRunner):
    """Worker processes on this machine. They keep arrays in `folder`, which the caller removes.

    A task can read its part of a file, whereas Dask reads back the whole of what it has spilled.
    """

    def __init__(self, client: Any, memory: int, folder: str) -> None:
        super().__init__(client, memory)
        self._folder = folder

    def keep(self, tasks: Sequence[Task], name: str) -> list[Any]:
        return Runner.keep(self, tasks, name)

    def close(self) -> None:
        """Workers may still be writing."""


def current_runner() -> Runner:
    """The cluster of the current Dask client, if there is one."""
    memory = parse_bytes(dask.config.get("steelyard.memory", MEMORY))
    try:
        return ClusterRunner(get_client(), memory)
    except ValueError:
        return DaskRunner(memory)
