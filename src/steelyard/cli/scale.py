"""The options for input larger than memory, and the runner that they ask for."""

import logging
import re
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

from steelyard.cli.options import option
from steelyard.sources.runner import MEMORY, Runner
from steelyard.support.errors import InputError, MachineError
from steelyard.support.lazy import cached_property

_SIZE = re.compile(r"([0-9]{1,15}(?:\.[0-9]*)?) *([kmgt])(i?)b?", re.IGNORECASE)
_LOOPBACK = "127.0.0.1"
_CONNECT_SECONDS = 10
_MOST_WORKERS = 256


@dataclass
class Scale(ExitStack):
    """Each field is an option. Leaving it as a context closes the runner."""

    memory: str = option(
        "--memory",
        "SIZE",
        "Stream input that needs more than this.",
        default=f"{MEMORY // 10**9}GB",
    )
    scheduler: str | None = option("--scheduler", "ADDRESS", "Work on this running Dask cluster.")
    workers: int | None = option(
        "--workers", "N", "Start a Dask cluster on this machine.", min=1, max=_MOST_WORKERS
    )

    def __post_init__(self) -> None:
        size = _SIZE.fullmatch(self.memory.strip())
        if size is None or float(size[1]) < 0.001:
            raise InputError(f"--memory: {self.memory!r} is not a size. Write it as 500MB or 2GB.")
        if self.scheduler is not None and self.workers is not None:
            raise InputError("--workers starts a cluster and --scheduler names one. Pass only one.")
        unit = (1024 if size[3] else 1000) ** ("kmgt".index(size[2].lower()) + 1)
        self.bytes = min(int(float(size[1]) * unit), sys.maxsize)
        self.on_cluster = self.scheduler is not None or self.workers is not None
        super().__init__()

    @cached_property
    def runner(self) -> Runner:
        if not self.on_cluster:
            return self.enter_context(Runner(self.bytes))
        try:
            from steelyard.sources.on_dask import ClusterRunner, LocalClusterRunner
        except ImportError:
            problem = "--scheduler and --workers need Dask: pip install 'steelyard[dask]'."
            raise InputError(problem) from None
        opened = self.enter_context
        if self.workers is None:
            return ClusterRunner(opened(_connected(self.scheduler)), self.bytes)
        folder = opened(tempfile.TemporaryDirectory(prefix="steelyard-"))
        client = opened(_connected(opened(_local_cluster(self.workers, folder))))
        return LocalClusterRunner(client, self.bytes // self.workers, folder)


@contextmanager
def _local_cluster(workers: int, folder: str) -> Iterator[Any]:
    import dask
    from distributed import LocalCluster

    with (
        dask.config.set({"temporary-directory": folder}),
        LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            # Tasks are cut to fit, and results are on disk. Near a limit, Dask would find nothing
            # to spill and pause the worker for good.
            memory_limit=0,
            host=_LOOPBACK,
            dashboard_address=None,
            # Without a dashboard, the scheduler still serves its health on this address.
            scheduler_kwargs={"dashboard": False, "dashboard_address": f"{_LOOPBACK}:0"},
            local_directory=folder,
            silence_logs=logging.CRITICAL,
        ) as cluster,
    ):
        yield cluster


@contextmanager
def _connected(address: Any) -> Iterator[Any]:
    from distributed import Client, KilledWorker

    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        problem = f"cannot reach {address} ({str(error).splitlines()[0]})"
        raise InputError(f"--scheduler: {problem}. Start it with `dask scheduler`.") from None
    with client:
        if not client.nthreads():
            raise InputError(
                f"--scheduler: {address} has no workers. Start some with `dask worker`."
            )
        try:
            yield client
        except KilledWorker:
            problem = "one task killed worker after worker, most likely by filling its memory"
            raise MachineError(f"{problem}. Lower --memory, or give the workers more.") from None
