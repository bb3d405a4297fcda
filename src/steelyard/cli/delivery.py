"""How a command hands over its report: on standard output, in files and as the exit status."""

import os
import shlex
import sys
from collections.abc import Sequence

import typer

from steelyard.cli.conduct import UNMET
from steelyard.cli.terminal import complain, show, text_width, wants_color
from steelyard.data.text import STANDARD_INPUT, file_name
from steelyard.render.files import FORMATS, check_target
from steelyard.report.report import Report, made_by_command
from steelyard.support.errors import InputError, MachineError

_MOST_FILES_NAMED = 10


def check_outputs(
    outputs: Sequence[str] | None, inputs: Sequence[str], flips: str | None = None
) -> None:
    """Refuse, before any work, what could not be read or written."""
    if list(inputs).count(STANDARD_INPUT) > 1:
        raise InputError("standard input (-) can be read only once. Name a file instead.")
    written = [("--output", output) for output in outputs or ()]
    if flips is not None:
        if os.path.realpath(flips) in map(os.path.realpath, outputs or ()):
            raise InputError(f"--flips: {flips} is also an --output. Name another file.")
        written.append(("--flips", flips))
    for flag, output in written:
        if os.path.exists(output) and any(_is_same_file(output, source) for source in inputs):
            raise InputError(f"{flag}: {output} is one of the inputs. Name another file.")
        try:
            check_target(output, FORMATS if flag == "--output" else [".csv"])
        except InputError as error:
            raise InputError(f"{flag}: {error}") from None


def _is_same_file(output: str, source: str) -> bool:
    try:
        status = os.fstat(sys.stdin.fileno()) if source == STANDARD_INPUT else os.stat(source)
    except OSError:
        return False
    return os.path.samestat(os.stat(output), status)


def deliver(
    report: Report,
    unmet: Sequence[str],
    files: Sequence[str],
    outputs: Sequence[str] | None,
    as_json: bool,
    full: bool,
) -> None:
    """Print and save the report, and exit 1 if a requirement is not met."""
    names = [file_name(path) for path in files[:_MOST_FILES_NAMED]]
    names += [f"{len(files) - len(names):,} more"] * (len(files) > len(names))
    report = made_by_command(report, names, shlex.join(["steelyard", *sys.argv[1:]]))
    show(report.to_json() if as_json else report.to_text(wants_color(), text_width(), full=full))
    for output in outputs or ():
        try:
            report.save(output)
        except InputError as error:
            # The path was checked before the work began.
            raise MachineError(str(error)) from None
    for sentence in unmet:
        complain(sentence)
    if unmet:
        raise typer.Exit(UNMET)
