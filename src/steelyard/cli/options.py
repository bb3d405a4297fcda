"""The options that every evaluating command takes, declared once."""

import functools
import inspect
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, fields, is_dataclass, replace
from typing import Annotated, Any, Self, get_args

import typer
from typer.models import OptionInfo

from steelyard.analysis.options import FLAGS, Flag, Options
from steelyard.cli.bins import parse_bins
from steelyard.cli.config import Config
from steelyard.data.tables.conditions import parse_conditions
from steelyard.data.tables.request import DecimalMark, Field, Kind, LetterCase, ReadOptions
from steelyard.support.errors import InputError

# Much less than this is lost when it is taken from 1.
_SMALLEST_RATE = 1e-15


PAIRING_FLAGS = "--run", "--id", "--model", "--by-row"
# The flag of each keyword of the reports. A task's command adds its own when it is declared.
FLAG_OF = {keyword: flag.name for keyword, flag in FLAGS.items() if flag.name}


def option(flag: str, metavar: str, text: str, **more: Any) -> Any:
    return typer.Option(flag, metavar=metavar, help=text, **more)


def rate(flag: str, metavar: str, text: str) -> Any:
    """An option for a share. The reports check its range."""

    def check(given: Any) -> Any:
        for value in given if isinstance(given, list) else [given]:
            if value is not None and 0 < value < _SMALLEST_RATE:
                raise InputError(f"{flag}: {value} is too small. The limit is {_SMALLEST_RATE}.")
        return given

    return option(flag, metavar, text, callback=check)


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


def _flag_in(annotation: Any) -> str | None:
    """None for an argument. In `Annotated`, Typer keeps an option's flag as its default."""
    _, declared = get_args(annotation)
    return str(declared.default) if isinstance(declared, OptionInfo) else None


def _declared(flag: Flag) -> Any:
    """The annotation by which Typer knows one of the reports' options."""
    text = flag.help + " Repeatable." * (flag.kind == list[str])
    if flag.kind is bool:
        return Annotated[bool, switch(flag.name, text)]
    declare = rate if flag.kind is float else option
    return Annotated[flag.kind | None, declare(flag.name, flag.metavar, text)]


_keyword = functools.partial(inspect.Parameter, kind=inspect.Parameter.KEYWORD_ONLY)
_OF_REPORTS = {
    keyword: _keyword(
        keyword,
        default=None if flag.kind == list[str] else getattr(Options, keyword),
        annotation=_declared(flag),
    )
    for keyword, flag in FLAGS.items()
    if flag.name
}
Require, Against = _declared(FLAGS["require"]), _declared(FLAGS["against"])
Full = Annotated[bool, switch("--full", "Print every finding and table, not only the main ones.")]
Json = Annotated[bool, switch("--json", "Print JSON instead of text.")]
Output = Annotated[
    list[str] | None,
    option("--output", "FILE", "Also save as .html, .md, .csv, .json or .tex. Repeatable."),
]


@dataclass(frozen=True)
class CommandOptions:
    """The options of any command that has a parameter `shared`."""

    # Those of the reports' `Options`, by keyword. A column is given by its name.
    report: Mapping[str, Any]
    bins: Annotated[
        list[str] | None,
        option("--bins", "COL=EDGES", "Groups from numbers: age=30,50,70, or age=4 for quartiles."),
    ] = None
    run: Annotated[
        str | None, option("--run", "COL", "Which training run made each row of a stacked file.")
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
    full: Full = False
    json: Json = False
    output: Output = None

    @property
    def groups(self) -> list[str]:
        named = self.report["groups"] or []
        return [*named, *(name for name in self.binned if name not in named)]

    @property
    def binned(self) -> dict[str, int | list[float]]:
        return parse_bins(self.bins or ())

    def but(self, **report: Any) -> Self:
        return replace(self, report={**self.report, **report})

    def given(self, *flags: str) -> list[str]:
        """Those of these flags that the user gave a value."""
        values = {_flag_in(each.type): getattr(self, each.name) for each in fields(self)[1:]}
        return [flag for flag in flags if values[flag]]

    def refuse_row_options(self, why: str) -> None:
        """For files whose rows cannot be paired, filtered or dropped."""
        for flag in self.given(*PAIRING_FLAGS, "--where", "--drop-missing"):
            raise InputError(f"{flag}: it does not apply, since {why}. Leave it out.")

    def extra_columns(self) -> dict[str, Field]:
        """The columns that describe the sample, by the reports' arguments."""
        columns: dict[str, Field] = {}
        for keyword, given in self.but(groups=self.groups).report.items():
            if (flag := FLAGS[keyword]).column and given is not None:
                kind = Kind[flag.column.upper()]
                if flag.kind == list[str]:
                    columns |= {f"{keyword}[{n!r}]": Field(n, kind, flag.name) for n in given}
                else:
                    columns[keyword] = Field(given, kind, flag.name)
        binned = {f"groups[{name!r}]": Field(name, Kind.NUMBER, "--bins") for name in self.binned}
        return columns | binned

    def extras(self) -> list[Field]:
        """Where no column names the repeats of a cross-validation, the ids show them."""
        shows_repeats = self.report["folds"] is not None and self.report["repeats"] is None
        ids = [Field(name, Kind.KEY, "--id") for name in self.id_column or () if shows_repeats]
        return [*self.extra_columns().values(), *ids]

    def reading(self) -> ReadOptions:
        if self.by_row and self.id_column:
            raise InputError("--by-row and --id both say how to pair the rows. Pass one.")
        # Each repeat of a cross-validation holds every id again, in a fold of its own.
        again = self.report["repeats"] or self.report["folds"]
        repeat = [again] if self.id_column and again else []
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
            run_column=self.run,
            drop_missing=self.drop_missing,
        )


def command(function: Callable[..., None]) -> Callable[..., None]:
    """Spell out each parameter that is a dataclass as its options, and add --config."""
    parameters = dict(inspect.signature(function).parameters)
    kinds: dict[str, Any] = {name: each.annotation for name, each in parameters.items()}
    bundles: dict[str, Any] = {name: kind for name, kind in kinds.items() if is_dataclass(kind)}
    members = {name: dict(inspect.signature(kind).parameters) for name, kind in bundles.items()}
    every: dict[str, inspect.Parameter] = {}
    # The task's own options come first.
    for name in sorted(parameters, key=lambda name: name in ("shared", "scale")):
        if name == "shared":
            FLAG_OF.update({n: flag for n, p in every.items() if (flag := _flag_in(p.annotation))})
            del members[name]["report"]
            every |= _OF_REPORTS
        every |= members.get(name, {name: parameters[name]})
    every["config"] = _keyword("config", default=None, annotation=Config)

    @functools.wraps(function)
    def run(config: str | None, **given: Any) -> None:
        def taken(names: Mapping[str, Any]) -> dict[str, Any]:
            return {name: given.pop(name) for name in names}

        for name, kind in bundles.items():
            report = [taken(_OF_REPORTS)] if name == "shared" else []
            given[name] = kind(*report, **taken(members[name]))
        with given.get("scale", nullcontext()):
            function(**given)

    keywords = [each.replace(kind=each.KEYWORD_ONLY) for each in every.values()]
    run.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
    run.__annotations__ = {name: each.annotation for name, each in every.items()}
    return run
