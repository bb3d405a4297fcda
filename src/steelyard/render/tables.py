"""A report's content as tables of strings, for text, Markdown and HTML to lay out."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from steelyard.content.content import Block, Content
from steelyard.content.keys import Key
from steelyard.content.rows import ComparisonRow, Listing, Result
from steelyard.render.changes import change_label
from steelyard.render.leaderboard import other_metrics
from steelyard.results import Undefined, p_number
from steelyard.support.display import count, digits_beside, literal, number, percent, plural

# A longer reason would wrap in its cell, so it goes below the table.
_LONGEST_REASON = 26
# Pairs grow with the square of the models.
_MOST_COMPARISONS = 200
# Of a wider table of cases, only the top left corner is shown.
_MOST_COLUMNS = 21
_MOST_MODELS_BY_GROUP = 3
_MOST_FLIPPED = 4
_NUMBER = r"<?-?(?:inf|\d[\d.,]*(?:e[+-]\d+)?)"
_NUMBERS = re.compile(rf"{_NUMBER}(?: to {_NUMBER}| {_NUMBER}–{_NUMBER})?\*?")
_MOST_UNDEFINED_LINES = 10
# Follows bounds that carry a caveat.
_MARK = "*"
_SHORT = {"false positive rate": "FPR", "share flagged": "flagged"}


Labelled = Sequence[tuple[str, Result]]


@dataclass(frozen=True)
class Table:
    """Control characters are already spelled out. Markup is the renderer's to escape."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    # Whether each column holds words, which are set flush left and may wrap.
    wordy: Sequence[bool]
    notes: Sequence[str] = ()


def tables(content: Content, most_rows: int) -> list[Table]:
    """Every table in reading order. One by group or class shows its first `most_rows` lines."""
    level = percent(content.settings["level"])
    several = len(content.models) > 1
    made = [
        _listing(block, listing)
        if (listing := content.listing(block))
        else _pivot(block, content.labelled(block), level, most_rows)
        if block.by
        else results_table(block, content.labelled(block), level, several)
        for block in content.layout
    ]
    made += changes_table(content, level, lambda key: key.is_whole)
    if rows := content.results.comparisons:
        labelled = [(content.results.label(row.key), row) for row in rows]
        table = comparisons_table(labelled, level, most_rows)
        table = replace(table, notes=[*table.notes, flips_note(content)])
        made.insert(1 if several else len(made), table)
        made += differences_by_group(content, level, most_rows)
    made += _periods(content, level, most_rows)
    return [spelled_out(table) for table in made]


def _periods(content: Content, level: str, most_rows: int) -> Iterator[Table]:
    """A table for each model. A long one keeps the latest periods."""
    results, shown = content.results, {m for b in content.layout for m in content.models_in(b)}
    for model in (model for model in content.models if model in shown):
        each = {results.label(k): of[model] for k, of in results.over_time.items() if model in of}
        if lines := list(zip(*each.values(), strict=False)):
            unit, earlier = lines[0][0].key.breakdown, len(lines) - most_rows
            title = f"By {unit}" + f": {model}" * (len(content.models) > 1)
            note = f"The {earlier:,} earlier ones are in the JSON." * (earlier > 0)
            cells = [cell for line in lines[-most_rows:] for cell in zip(each, line, strict=True)]
            yield _pivot(Block(title, note=note, by=unit), cells, level, most_rows)


def ranking(content: Content, shown: Content) -> list[Table]:
    """The table that opens a report on three or more models, of which `shown` is what follows."""
    if not content.results.ranks:
        return []
    level, first = percent(content.settings["level"]), content.results.ranks[0]
    detailed = {model for block in shown.layout for model in shown.models_in(block)}
    others = other_metrics(content) if len(detailed) < len(content.models) else {}
    rows = [
        [
            *(rank.model, value_text(rank.result), _interval_text(rank.result), rank.places),
            *(value_text(of[rank.model]) if rank.model in of else "" for of in others.values()),
        ]
        for rank in content.results.ranks
    ]
    note = f"With {level} confidence, every model's true rank is within its range."
    if first.result.baseline is not None:
        note += f" The baseline is {number(first.result.baseline)}."
    if 0 < len(detailed) < len(content.models):
        best = "model" if len(detailed) == 1 else f"{len(detailed)} models"
        note += f" The other tables show only the best {best}."
    if len(shown.results.comparisons) < len(content.results.comparisons):
        note += " The JSON has every result and every pair of models."
    table = Table(
        f"Leaderboard: {content.results.label(first.result.key)}, best first",
        ["model", "value", f"{level} interval", "ranks", *others],
        rows,
        [True, False, True, True, *[False] * len(others)],
        [note, *_caveat_notes(rank.result.caveat for rank in content.results.ranks)],
    )
    return [spelled_out(_with_long_reasons_below(table, 2))]


def is_numbers(cell: str) -> bool:
    """Whether a cell holds a number, an interval or both, which read badly when broken."""
    return len(cell) < 40 and _NUMBERS.fullmatch(cell) is not None


def _with_long_reasons_below(table: Table, column: int) -> Table:
    """The column holds intervals, and in brackets the reasons why there are none."""
    cells = (row[column] for row in table.rows)
    long = dict.fromkeys(c for c in cells if c.startswith("(") and len(c) > _LONGEST_REASON)
    pointers = {reason: f"(note {index})" for index, reason in enumerate(long, 1)}
    rows = [
        [*row[:column], pointers.get(row[column], row[column]), *row[column + 1 :]]
        for row in table.rows
    ]
    notes = [f"Note {index}: {reason[1:-1]}." for index, reason in enumerate(long, 1)]
    return replace(table, rows=rows, notes=[*notes, *table.notes])


def spelled_out(table: Table) -> Table:
    return Table(
        literal(table.title),
        [literal(cell) for cell in table.header],
        [[literal(cell) for cell in row] for row in table.rows],
        table.wordy,
        [literal(note) for note in table.notes if note],
    )


def value_text(result: Result) -> str:
    if isinstance(result.value, Undefined):
        return "undefined"
    if result.metric == "threshold":
        return repr(result.value)
    if result.metric == "false_positive_rate" and "max_fpr" in result.at:
        digits = digits_beside(result.value, result.at["max_fpr"], 4)
        return number(result.value) if digits == 4 else f"{result.value:.{digits}g}"
    return count(result.value) if result.method == "count" else number(result.value)


def _bounds_text(low: float | None, high: float | None) -> str:
    if low is None or high is None:
        return ""
    return f"({low.reason})" if isinstance(low, Undefined) else f"{number(low)} to {number(high)}"


def _interval_text(result: Result) -> str:
    if isinstance(result.value, Undefined):
        return f"({result.value.reason})"
    return _bounds_text(result.low, result.high) + _MARK * bool(result.caveat)


def _caveat_notes(caveats: Iterable[str | None]) -> list[str]:
    return [
        f"{_MARK.strip()} These bounds may be too narrow. The findings or the JSON say why."
    ] * any(caveats)


def _without_empty_columns(table: Table) -> Table:
    kept = [i for i in range(len(table.header)) if any(row[i] for row in table.rows)]
    return Table(
        table.title,
        [table.header[i] for i in kept],
        [[row[i] for i in kept] for row in table.rows],
        [table.wordy[i] for i in kept],
        table.notes,
    )


def results_table(
    block: Block,
    results: Labelled,
    level: str,
    several: bool,
    more: Mapping[str, Sequence[str]] = {},
) -> Table:
    """`more` are further columns, by their headers."""
    rows, previous = [], None
    for (label, result), *cells in zip(results, *more.values(), strict=True):
        rows.append(
            [
                "" if label == previous else label,
                result.model or "" if several else "",
                value_text(result),
                _interval_text(result),
                "" if result.baseline is None else number(result.baseline),
                *cells,
            ]
        )
        previous = label
    header = ["metric", "model", "value", f"{level} interval", "baseline", *more]
    wordy = [True, True, False, True, False, *[True] * len(more)]
    table = Table(
        block.title,
        header,
        rows,
        wordy,
        [block.note, *_caveat_notes(r.caveat for _, r in results)],
    )
    return _without_empty_columns(_with_long_reasons_below(table, 3))


def _short(value: float) -> str:
    if value in (0, 1) or 0.01 <= abs(value) < 0.9995:
        return f"{value:.3f}"
    return f"{value:#.2g}" if 1e-4 <= abs(value) < 0.01 else number(value)


def _compact(result: Result) -> str:
    if isinstance(result.value, Undefined):
        return "undefined"
    if result.low is None or result.high is None or math.isnan(result.low):
        return _short(result.value)
    bounds = f"{_short(result.low)}–{_short(result.high)}{_MARK * bool(result.caveat)}"
    return f"{_short(result.value)} {bounds}"


def _pivot(block: Block, results: Labelled, level: str, most_rows: int) -> Table:
    of_models = [(label, result) for label, result in results if result.model is not None]
    if len(of_models) > _MOST_UNDEFINED_LINES and all(
        math.isnan(result.value) for _, result in of_models
    ):
        # As with ROC AUC, where each group holds one class.
        reasons = dict.fromkeys(
            (label, _interval_text(result)[1:-1]) for label, result in of_models
        )
        note = "The JSON and CSV forms have every line."
        header = ["metric", f"undefined in every {block.by}, because of"]
        return Table(block.title, header, [*reasons][:_MOST_UNDEFINED_LINES], [True, True], [note])
    every = list(dict.fromkeys(label for label, _ in results))
    columns = {label: [r for _, r in results[i :: len(every)]] for i, label in enumerate(every)}
    lines = columns[every[0]]
    # The first column stays, so that there is a table.
    labels = [k for k in every if k == every[0] or not all(math.isnan(r.value) for r in columns[k])]
    shown = [list(line) for line in zip(*(columns[k][:most_rows] for k in labels), strict=True)]
    notes = [block.note, *_caveat_notes(result.caveat for line in shown for result in line)]
    if len(labels) == 1:
        header, wordy = [labels[0], f"{level} interval"], [False, True]
        cells = [[value_text(result), _interval_text(result)] for (result,) in shown]
    else:
        header, wordy = [_SHORT.get(label, label) for label in labels], [True] * len(labels)
        cells = [[_compact(result) for result in line] for line in shown]
        notes += [f"Each value is followed by its {level} interval.", *_reasons(labels, shown)]
    if len(lines) > most_rows:
        notes.append(f"The other {len(lines) - most_rows:,} are in the JSON and CSV forms.")
    rows = [
        [_line_name(line[0]), count(line[0].observations or 0), *values]
        for line, values in zip(shown, cells, strict=True)
    ]
    header = [str(block.by), "n", *header]
    table = Table(block.title, header, rows, [True, False, *wordy], notes)
    return _with_long_reasons_below(table, 3) if len(labels) == 1 else table


def _line_name(result: Result) -> str:
    name = str(result.at.get("class", result.group))
    return (
        f"{name} (unseen)" if result.at.get("seen") is False and "pooled" not in result.at else name
    )


def _reasons(labels: list[str], lines: list[list[Result]]) -> Iterator[str]:
    for label, column in zip(labels, zip(*lines, strict=True), strict=True):
        reasons = {r.value.reason: None for r in column if isinstance(r.value, Undefined)}
        if reasons:
            yield f"Undefined {label}: {'; '.join(reasons)}."


def _listing(block: Block, listing: Listing) -> Table:
    def cell(value: Any) -> str:
        return value if isinstance(value, str) else "" if value is None else count(value)

    wordy = [isinstance(value, str) for value in next(iter(listing.rows), listing.columns)]
    most = _MOST_COLUMNS if len(listing.columns) > _MOST_COLUMNS else None
    rows = [[cell(value) for value in row[:most]] for row in listing.rows[: most and most - 1]]
    note = f"{block.note} The JSON has the other rows and columns." if most else block.note
    return Table(block.title, listing.columns[:most], rows, wordy[:most], [note])


def comparisons_table(
    comparisons: Sequence[tuple[str, ComparisonRow]], level: str, most_rows: int = 0
) -> Table:
    pairs = dict.fromkeys((row.a, row.b or "doing nothing") for _, row in comparisons)
    rows, previous = [], None
    for label, row in comparisons[: max(most_rows, _MOST_COMPARISONS)]:
        test, p_value = row.test, row.p_adjusted
        names = {"a": row.a, "b": row.b or "doing nothing", None: "cannot tell"}
        known = not isinstance(test.difference, Undefined)
        rows.append(
            [
                "" if label == previous else label,
                f"{names['a']} − {names['b']}" if len(pairs) > 1 else "",
                number(test.difference) if known else "undefined",
                _bounds_text(test.low, test.high) + _MARK * bool(test.caveat),
                "" if math.isnan(p_value) else p_number(p_value),
                names[row.winner],
            ]
        )
        previous = label
    methods = ", ".join(dict.fromkeys(row.test.method for _, row in comparisons))
    note = f"Paired on the same rows. Method: {methods}."
    title = "Comparison: " + " − ".join(next(iter(pairs)))
    if len(pairs) > 1:
        title, note = "Comparisons", f"{note} Each metric's p-values are adjusted by Holm's method."
    if len(comparisons) > len(rows):
        note += f" The other {len(comparisons) - len(rows):,} are in the JSON form."
    header = ["metric", "a − b", "difference", f"{level} interval", "p", "better"]
    wordy = [True, True, False, True, False, True]
    table = Table(
        title,
        header,
        rows,
        wordy,
        [note, *_caveat_notes(c.test.caveat for _, c in comparisons)],
    )
    return _without_empty_columns(_with_long_reasons_below(table, 3))


def flips_note(content: Content) -> str:
    """How many rows each of the two leading models has better than the other."""
    results = content.results
    leaders = {*([rank.model for rank in results.ranks] or content.models)[:2]}
    # Counting them takes a pass over the rows for every pair.
    for a, b, lost, gained, key in results.flips if len(content.models) <= _MOST_FLIPPED else ():
        if {a, b} == leaders:
            ahead = f"{a} does better on {plural(lost, 'row')} and {b} on {gained:,}"
            return f"By {results.label(key)}, {ahead}."
    return ""


def differences_by_group(content: Content, level: str, most_rows: int) -> Iterator[Table]:
    """Each pair's difference in each group, on the headline and on what only groups have."""
    results, by_pair = content.results, dict[tuple[Any, ...], list[ComparisonRow]]()
    whole = {result.key.estimand for result in results.estimates if result.group is None}
    for row in results.group_comparisons if len(content.models) <= _MOST_MODELS_BY_GROUP else ():
        if row.key.estimand == content.headline or (
            row.key.estimand not in whole and not row.key.at
        ):
            by_pair.setdefault((row.key.breakdown, row.a, row.b), []).append(row)
    for (by, a, b), every in by_pair.items():
        known = sorted(
            (r for r in every if not math.isnan(r.p_adjusted)),
            key=lambda r: (r.p_adjusted, r.test.p_value),
        )
        if not known:
            continue
        table = comparisons_table(
            [(str(row.key.group), row) for row in known[:most_rows]], level, most_rows
        )
        notes = [
            "The p-values are adjusted for the number of tests by Holm's method.",
            *table.notes[1:],
        ]
        if len(every) > len(table.rows):
            notes.append(f"The other {len(every) - len(table.rows):,} are in the JSON form.")
        title = f"By {by}: {a} − {b} on {results.label(every[0].key)}"
        yield replace(table, title=title, header=[by, *table.header[1:]], notes=notes)


def changes_table(content: Content, level: str, is_shown: Callable[[Key], bool]) -> list[Table]:
    """The changes on the whole sample. Those of groups and classes are only in the JSON."""

    def shown(value: float) -> str:
        return "undefined" if math.isnan(value) else number(value)

    rows = [
        [
            change_label(content, row.key),
            (row.a or "") * (len(content.models) > 1),
            shown(stored_value),
            shown(row.test.difference),
            "" if math.isnan(row.p_adjusted) else _bounds_text(row.test.low, row.test.high),
            "" if math.isnan(row.p_adjusted) else p_number(row.p_adjusted),
        ]
        for row, _, stored_value, _ in content.results.changes or ()
        if is_shown(row.key)
    ]
    header = ["metric", "model", "stored", "change", f"{level} interval", "p"]
    note = "The two samples are taken as independent, and p-values are adjusted for their number."
    wordy = [True, True, False, False, True, False]
    table = Table("Changes since the stored report", header, rows, wordy, [note])
    return [_without_empty_columns(table)] if rows else []


def method_paragraph(content: Content) -> str:
    """How the numbers were made, fit to paste into a paper."""
    settings = content.settings
    bounded = (result for result in content.results.estimates if result.low is not None)
    methods = sorted({str(result.method) for result in bounded if result.method})
    tests = {row.test.method for row in content.results.comparisons}
    sentences = [
        f"Computed with steelyard {settings['version']}.",
        f"Intervals are {percent(settings['level'])} confidence intervals ({', '.join(methods)}).",
    ]
    if any("bootstrap" in method for method in (*methods, *tests)):
        units = "clusters" if settings["clusters"] else "rows"
        units = "stretches of time" if "period" in settings else units
        sentences.append(
            f"Bootstraps drew {settings['reps']:,} resamples of the {units} "
            f"with seed {settings['seed']}."
        )
    if content.results.ranks:
        sentences.append("Ranges of ranks follow from paired tests, adjusted by Holm's method.")
    if settings["clusters"]:
        sentences.append(f"Intervals allow for the {settings['clusters']:,} clusters of rows.")
    if settings["weighted"]:
        sentences.append(
            "Rows carry case weights. Counts such as TP are sums of them, and n is in rows."
        )
    return literal(" ".join([*sentences, *content.method_notes]))
