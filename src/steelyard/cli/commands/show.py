"""steelyard show"""

from typing import Annotated

import typer

from steelyard.cli.options import AGAINST, FULL, JSON, OUTPUT, REQUIRE
from steelyard.support.errors import InputError


def show(
    file: Annotated[
        str, typer.Argument(metavar="FILE", help="A report's JSON, or - for standard input.")
    ],
    against: str | None = AGAINST,
    require: list[str] | None = REQUIRE,
    full: bool = FULL,
    json: bool = JSON,
    output: list[str] | None = OUTPUT,
) -> None:
    """Print a stored report, check requirements on it, or save it in another form.

    \b
    Examples:
      steelyard show report.json --require 'recall.low >= 0.6' --output report.md
      steelyard show report.json --against last.json
    """
    from steelyard.cli.delivery import check_outputs, deliver
    from steelyard.cli.error_messages import in_command_terms
    from steelyard.report.report import reopened

    check_outputs(output, [file, *filter(None, [against])])
    try:
        report, unmet = reopened(file, against, require or ())
    except InputError as error:
        raise in_command_terms(error, {}) from None
    deliver(report, unmet, [file], output, json, full)
