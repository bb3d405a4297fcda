"""steelyard metrics"""

from typing import Annotated

import typer

from steelyard.cli.terminal import show


def metrics(
    name: Annotated[
        list[str] | None, typer.Argument(metavar="NAME", help="Any of a metric's names.")
    ] = None,
) -> None:
    """List the metrics, or explain one.

    \b
    Example:
      steelyard metrics sensitivity
    """
    from steelyard.render.catalogue import explain_metric, metric_list

    show(explain_metric(" ".join(name)) if name else metric_list())
