"""Tasks run by Dask. Nothing imports this module before Dask is called for."""

from collections.abc import Iterator, Sequence
from typing import Any

import dask
from dask.utils import parse_bytes
from distributed import get_client

from steelyard.sources.runner import MEMORY, Runner, Task
from steelyard.support.progress import tracked


def _delayed(task: Any) -> Any:
    if not isinstance(task, Task):
        return task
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


def current_runner() -> Runner:
    """The cluster of the current Dask client, if there is one."""
    memory = parse_bytes(dask.config.get("steelyard.memory", MEMORY))
    try:
        return ClusterRunner(get_client(), memory)
    except ValueError:
        return DaskRunner(memory)
