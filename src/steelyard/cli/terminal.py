"""Results on standard output; errors and progress on standard error."""

import errno
import os
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from steelyard.render.summary import COLUMNS
from steelyard.support.display import for_console, literal
from steelyard.support.errors import MachineError
from steelyard.support.progress import listening

if TYPE_CHECKING:
    from rich.progress import Progress

PATIENCE_SECONDS = 0.5


def wants_color() -> bool:
    plain = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    return sys.stdout.isatty() and not plain


def text_width() -> int:
    """The terminal's width. Piped text is the same wherever it was made."""
    return max(shutil.get_terminal_size().columns, 60) if sys.stdout.isatty() else COLUMNS


def show(text: str) -> None:
    try:
        print(for_console(text).rstrip("\n"), flush=True)
    except OSError as error:
        # Python would try the rest of the text again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        # If the reader has seen enough, files and the exit status are still owed.
        # Windows reports a closed pipe as an invalid argument.
        if error.errno != errno.EPIPE and (sys.platform, error.errno) != ("win32", errno.EINVAL):
            raise MachineError(f"cannot write to standard output: {error.strerror}.") from None


def complain(message: str) -> None:
    # With nowhere to complain, the exit status must still be the right one.
    with suppress(OSError):
        print(f"steelyard: {for_console(literal(message))}", file=sys.stderr)


@contextmanager
def progress_bar() -> Iterator[None]:
    """Show long work's progress on a terminal, and clear it afterwards."""
    due = time.monotonic() + PATIENCE_SECONDS
    bar: Progress | None = None

    def update(name: str, done: int, total: int) -> None:
        nonlocal bar
        if bar or (time.monotonic() >= due and total not in (done, 1)):
            bar = bar or _new_progress()
            bar.update(bar.task_ids[0], description=literal(name), completed=done, total=total)
            bar.start()

    try:
        with listening(update if sys.stderr.isatty() else None):
            yield
    finally:
        if bar:
            bar.stop()


def _new_progress() -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

    progress = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    progress.add_task("")
    return progress
