"""The options that every evaluating command takes, declared once."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

import typer

from steelyard.cli.scale import Scale
from steelyard.data.tables.conditions import parse_conditions
from steelyard.data.tables.request import (
    DecimalMark,
    Kind,
    LetterCase,
    ReadOptions,
    Wanted,
)
from steelyard.inference.settings import LEVEL, REPS, SEED
from steelyard.support.errors import InputError

# Much less than this is lost when it is taken from 1.
_SMALLEST_RATE = 1e-15


def option(flag: str, metavar: str, text: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=text)


def rate(flag: str, metavar: str, text: str) -> Any:
    """An option for a share. The reports check its range."""

    def check(given: Any) -> Any:
        for value in given if isinstance(given, list) else [given]:
            if value is not None and 0 < value < _SMALLEST_RATE:
                raise InputError(f"{flag}: {value} is too small. The limit is {_SMALLEST_RATE}.")
        return given

    return typer.Option(flag, metavar=metavar, help=text, callback=check)


def switch(flag: str, text: str) -> Any:
    return typer.Option(flag, help=text)


Files = Annotated[
    list[str],
    typer.Argument(
        metavar="FILE",
        help="CSV, TSV, Parquet, Arrow, JSON or xlsx; a glob or a folder; or - for standard input. "
        "NAME=FILE names the model.",
    ),
]
Require = Annotated[
    list[str] | None,
    option(
        "--require",
        "TEST",
        "Exit 1 unless this holds: 'recall.low >= 0.6', or for a difference "
        "'roc_auc[model=new, against=old].low > -0.005'. Repeatable.",
    ),
]
Against = Annotated[
    str | None, option("--against", "FILE", "Say what changed since this stored JSON report.")
]
Json = Annotated[bool, switch("--json", "Print JSON instead of text.")]
Output = Annotated[
    list[str] | None,
    option("--output", "FILE", "Also save as .html, .md, .csv, .json or .tex. Repeatable."),
]


@dataclass(frozen=True)
class Shared:
    """Each field is an option of any command that has a parameter `shared`."""

    metric: Annotated[
        list[str] | None,
        option(
            "--metric",
            "NAME",
            "Also report this metric, such as 'f_beta[beta=2]'. Repeatable; the first is the "
            "headline.",
        ),
    ] = None
    group: Annotated[
        list[str] | None, option("--group", "COL", "Also report each group. Repeatable.")
    ] = None
    cross: Annotated[
        bool, switch("--cross", "Also report the combinations of the --group columns.")
    ] = False
    reference_group: Annotated[
        str | None,
        option("--reference-group", "NAME", "Measure gaps from this group, not from the rest."),
    ] = None
    run: Annotated[
        str | None, option("--run", "COL", "Which training run made each row of a stacked file.")
    ] = None
    fold: Annotated[
        str | None, option("--fold", "COL", "The test fold of each cross-validation prediction.")
    ] = None
    repeat: Annotated[
        str | None, option("--repeat", "COL", "The repeat of the cross-validation, with --fold.")
    ] = None
    cluster: Annotated[
        str | None,
        option("--cluster", "COL", "Resample rows that share this value (a patient) together."),
    ] = None
    weight: Annotated[str | None, option("--weight", "COL", "Each row's weight.")] = None
    count: Annotated[
        str | None, option("--count", "COL", "How many identical rows each row stands for.")
    ] = None
    id_column: Annotated[
        list[str] | None,
        option(
            "--id", "COL", "Pair the rows of files or models by this id. Repeat for a compound key."
        ),
    ] = None
    by_row: Annotated[
        bool, switch("--by-row", "Pair the rows of several files by their order.")
    ] = False
    model_column: Annotated[
        str | None, option("--model", "COL", "Which model made each row of a long file.")
    ] = None
    where: Annotated[
        list[str] | None,
        option("--where", "COL=VALUE", "Keep the rows that match, or as in 'age>=65'. Repeatable."),
    ] = None
    na: Annotated[
        list[str] | None, option("--na", "TEXT", "Also take this for a missing value. Repeatable.")
    ] = None
    drop_missing: Annotated[
        bool, switch("--drop-missing", "Leave out rows that lack a value, for all models.")
    ] = False
    no_header: Annotated[
        bool, switch("--no-header", "The files have no header. The columns are 1, 2 and so on.")
    ] = False
    records: Annotated[
        str | None,
        option(
            "--records",
            "PATH",
            "Where the rows are in a JSON document: a.b, or a dot for all of it.",
        ),
    ] = None
    sheet: Annotated[str | None, option("--sheet", "NAME", "The workbook's sheet.")] = None
    encoding: Annotated[str, option("--encoding", "NAME", "The files' encoding.")] = "utf-8"
    decimal: Annotated[
        DecimalMark | None, switch("--decimal", "The decimal mark, where 1,234 leaves it open.")
    ] = None
    letter_case: Annotated[
        LetterCase | None, switch("--letter-case", "Whether Spam and spam are one label or two.")
    ] = None
    reps: Annotated[int, option("--reps", "N", "Bootstrap resamples.")] = REPS
    seed: Annotated[int, option("--seed", "N", "The seed of the resamples.")] = SEED
    level: Annotated[float, rate("--level", "P", "The intervals' confidence level.")] = LEVEL
    require: Require = None
    against: Against = None
    json: Json = False
    output: Output = None

    def extra_columns(self) -> dict[str, Wanted]:
        """The columns that describe the sample, by the reports' keywords."""
        return {
            keyword: Wanted(name, kind, flag)
            for keyword, name, kind, flag in (
                *((f"groups[{name!r}]", name, Kind.LABEL, "--group") for name in self.group or ()),
                ("folds", self.fold, Kind.LABEL, "--fold"),
                ("repeats", self.repeat, Kind.LABEL, "--repeat"),
                ("clusters", self.cluster, Kind.KEY, "--cluster"),
                ("sample_weight", self.weight, Kind.NUMBER, "--weight"),
                ("counts", self.count, Kind.NUMBER, "--count"),
            )
            if name is not None
        }

    def reading(self) -> ReadOptions:
        if self.by_row and self.id_column:
            raise InputError("--by-row and --id both say how to pair the rows. Pass one.")
        # Each repeat of a cross-validation holds every id again.
        repeat = [self.repeat] if self.id_column and self.repeat else []
        return ReadOptions(
            encoding=self.encoding,
            sheet=self.sheet,
            decimal=self.decimal,
            no_header=self.no_header,
            records=self.records,
            missing=tuple(self.na or ()),
            where=parse_conditions(self.where or ()),
            id_columns=(*(self.id_column or ()), *repeat),
            by_row=self.by_row,
            model_column=self.model_column,
            drop_missing=self.drop_missing,
        )


def command(function: Callable[..., None]) -> Callable[..., None]:
    """Spell out `shared` and `scale` as their options."""
    own = dict(inspect.signature(function).parameters)
    common, scaling = (
        dict(inspect.signature(options).parameters) if own.pop(name, None) else {}
        for name, options in (("shared", Shared), ("scale", Scale))
    )

    @functools.wraps(function)
    def run(**given: Any) -> None:
        if common:
            given["shared"] = Shared(**{name: given.pop(name) for name in common})
        with Scale(**{name: given.pop(name) for name in scaling}) as scale:
            function(**given, **({"scale": scale} if scaling else {}))

    parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in (own | common | scaling).values()]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
