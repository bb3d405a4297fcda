"""The options that every evaluating command takes, declared once."""

import functools
import inspect
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, fields, is_dataclass, replace
from typing import Annotated, Any, Self

import typer

from steelyard.analysis.options import FLAGS, Flag, Options
from steelyard.cli.bins import parse_bins
from steelyard.cli.config import CONFIG
from steelyard.data.tables.conditions import parse_conditions
from steelyard.data.tables.request import DecimalMark, Field, Kind, LetterCase, ReadOptions
from steelyard.support.errors import InputError

# Much less than this is lost when it is taken from 1.
_SMALLEST_RATE = 1e-15
# The default of an option that must be given.
REQUIRED = ...

PAIRING_FLAGS = "--run", "--id", "--model", "--by-row"
# The flag of each keyword of the reports. A task's command adds its own when it is declared.
FLAG_OF = {keyword: flag.name for keyword, flag in FLAGS.items() if flag.name}


def option(flag: str, metavar: str | None, text: str, default: Any = None, **more: Any) -> Any:
    return typer.Option(default, flag, metavar=metavar, help=text, **more)


def rate(flag: str, metavar: str | None, text: str, default: float | None = None) -> Any:
    """An option for a share. The reports check its range."""

    def check(given: Any) -> Any:
        for value in given if isinstance(given, list) else [given]:
            if value is not None and 0 < value < _SMALLEST_RATE:
                raise InputError(f"{flag}: {value} is too small. The limit is {_SMALLEST_RATE}.")
        return given

    return option(flag, metavar, text, default, callback=check)


def switch(flag: str, text: str) -> Any:
    return option(flag, None, text, default=False)


def choice(flag: str, text: str, default: Any = None) -> Any:
    """Its type lists the choices."""
    return option(flag, None, text, default)


Files = Annotated[
    list[str],
    typer.Argument(
        metavar="FILE",
        help="CSV, TSV, Parquet, Arrow, JSON or xlsx; a glob or a folder; or - for standard input. "
        "NAME=FILE names the model.",
    ),
]


def _flag_in(default: Any) -> str | None:
    """None unless this is an option."""
    return next(iter(getattr(default, "param_decls", ())), None)


def _declared(keyword: str, flag: Flag) -> inspect.Parameter:
    """One of the reports' options, as Typer takes it."""
    if flag.kind == list[str]:
        declared = option(flag.name, flag.metavar, f"{flag.help} Repeatable.")
    else:
        declare = rate if flag.kind is float else option
        declared = declare(flag.name, flag.metavar or None, flag.help, getattr(Options, keyword))
    return _keyword(keyword, default=declared, annotation=flag.kind | None)


_keyword = functools.partial(inspect.Parameter, kind=inspect.Parameter.KEYWORD_ONLY)
_OF_REPORTS = {keyword: _declared(keyword, flag) for keyword, flag in FLAGS.items() if flag.name}
REQUIRE, AGAINST = _OF_REPORTS["require"].default, _OF_REPORTS["against"].default
FULL = switch("--full", "Print every finding and table, not only the main ones.")
JSON = switch("--json", "Print JSON instead of text.")
OUTPUT = option("--output", "FILE", "Also save as .html, .md, .csv, .json or .tex. Repeatable.")


@dataclass(frozen=True)
class CommandOptions:
    """The options of any command that has a parameter `shared`."""

    # Those of the reports' `Options`, by keyword. A column is given by its name.
    report: Mapping[str, Any]
    bins: list[str] | None = option(
        "--bins", "COL=EDGES", "Groups from numbers: age=30,50,70, or age=4 for quartiles."
    )
    run: str | None = option("--run", "COL", "Which training run made each row of a stacked file.")
    id_column: list[str] | None = option(
        "--id", "COL", "Pair the rows of files or models by this id. Repeat for a compound key."
    )
    by_row: bool = switch("--by-row", "Pair the rows of several files by their order.")
    model_column: str | None = option("--model", "COL", "Which model made each row of a long file.")
    where: list[str] | None = option(
        "--where", "COL=VALUE", "Keep the rows that match, or as in 'age>=65'. Repeatable."
    )
    na: list[str] | None = option("--na", "TEXT", "Also take this for a missing value. Repeatable.")
    drop_missing: bool = switch(
        "--drop-missing", "Leave out rows that lack a value, for all models."
    )
    no_header: bool = switch(
        "--no-header", "The files have no header. The columns are 1, 2 and so on."
    )
    records: str | None = option(
        "--records", "PATH", "Where the rows are in a JSON document: a.b, or a dot for all of it."
    )
    sheet: str | None = option("--sheet", "NAME", "The workbook's sheet.")
    encoding: str = option("--encoding", "NAME", "The files' encoding.", default="utf-8")
    decimal: DecimalMark | None = choice(
        "--decimal", "The decimal mark, where 1,234 leaves it open."
    )
    letter_case: LetterCase | None = choice(
        "--letter-case", "Whether Spam and spam are one label or two."
    )
    full: bool = FULL
    json: bool = JSON
    output: list[str] | None = OUTPUT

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
        values = {_flag_in(each.default): getattr(self, each.name) for each in fields(self)[1:]}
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
            FLAG_OF.update({n: flag for n, p in every.items() if (flag := _flag_in(p.default))})
            del members[name]["report"]
            every |= _OF_REPORTS
        every |= members.get(name, {name: parameters[name]})
    every["config"] = _keyword("config", default=CONFIG, annotation=str | None)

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
