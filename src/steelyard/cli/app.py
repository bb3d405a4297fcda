"""The `steelyard` command."""

import io
import sys
from importlib import import_module
from pkgutil import iter_modules
from typing import Annotated

import typer

from steelyard.cli import commands, terminal
from steelyard.cli.conduct import Command, Program, exit_on_termination
from steelyard.cli.options import command
from steelyard.support.version import VERSION

app = typer.Typer(
    cls=Program,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    # Plain help keeps an example on lines that can be copied, and spares importing Rich.
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)

# The order in --help. The commands that are not named here go between these.
_FIRST = "detect", "classify", "regress", "benchmark", "battles", "perplexity", "wer", "bleu"
_LAST = "show", "metrics"

_others = [each.name for each in iter_modules(commands.__path__) if each.name not in _FIRST + _LAST]
for name in (*_FIRST, *_others, *_LAST):
    function = getattr(import_module(f"{commands.__name__}.{name}"), name)
    app.command(cls=Command)(command(function))


def _show_version(asked: bool) -> None:
    if asked:
        terminal.show(f"steelyard {VERSION}")
        raise typer.Exit


@app.callback()
def steelyard(
    version: Annotated[
        bool,
        typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True),
    ] = False,
) -> None:
    """Is this model good, and is it better than that one?

    The exit status is 0, or 1 if a --require is not met, 2 for bad input, and 3 for a fault of
    the machine or of steelyard.

    \b
    Example:
      steelyard detect test.csv --truth label --score score --max-fpr 0.01
    """


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A class name that the terminal cannot encode must not cost the whole report.
        sys.stdout.reconfigure(errors="backslashreplace")
    exit_on_termination()
    app(prog_name="steelyard")
