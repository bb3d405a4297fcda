"""How every command ends, and what it says about options that it passes over."""

import os
import signal
import sys
import traceback
from collections import Counter
from pathlib import Path
from typing import Any

from typer.core import TyperCommand, TyperGroup, TyperOption

from steelyard.cli.terminal import complain
from steelyard.support.errors import InputError, MachineError, quoted

UNMET, BAD_INPUT, FAULT = 1, 2, 3
_STOPPED_BY_SIGNAL = 128


class Program(TyperGroup):
    """Turns every error into one line and an exit status that no pipeline takes for a gate's."""

    def main(self, *arguments: Any, **keywords: Any) -> Any:
        try:
            return super().main(*arguments, **keywords)
        except InputError as error:
            complain(str(error))
            sys.exit(FAULT if isinstance(error, MachineError) else BAD_INPUT)
        except (SystemExit, KeyboardInterrupt):
            raise
        # A panic in Polars is no Exception.
        except BaseException as error:
            if os.environ.get("STEELYARD_TRACEBACK"):
                traceback.print_exc()
            complain(_describe_fault(error))
            sys.exit(FAULT)


def _describe_fault(error: BaseException) -> str:
    if isinstance(error, MemoryError):
        return "the machine ran out of memory. Pass a lower --memory, or use fewer rows."
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename or 'the system reports'}: {error.strerror}."
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return (
        f"internal error: {quoted(error)} at {Path(frame.filename).name}:{frame.lineno}. "
        "Please report it; STEELYARD_TRACEBACK=1 shows more."
    )


class Command(TyperCommand):
    """Says so when an option that takes one value is given several, or gates are passed over."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        values, _, given = self.make_parser(ctx).parse_args(args=list(args))
        for option, times in Counter(given).items():
            takes_one = isinstance(option, TyperOption) and not (option.multiple or option.is_flag)
            if takes_one and times > 1 and not ctx.resilient_parsing:
                complain(
                    f"{option.opts[0]} takes one value and is given {times} times. "
                    f"Only the last, {quoted(values[str(option.name)])}, is used."
                )
        rest = super().parse_args(ctx, args)
        if values.get("require") and (ctx.default_map or {}).get("require"):
            complain("--require replaces the gates of --config, which are not checked.")
        return rest


def exit_on_termination() -> None:
    """Unwind on `kill` or a closed terminal as on Ctrl-C, so that temporary folders go."""
    for number in (signal.SIGTERM, getattr(signal, "SIGHUP", None)):
        if number and signal.getsignal(number) is signal.SIG_DFL:
            signal.signal(number, lambda received, _: sys.exit(_STOPPED_BY_SIGNAL + received))
