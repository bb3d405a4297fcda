"""A report's content as tables of strings, for text, Markdown and HTML to lay out."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

from steelyard.content.content import Block, Content
from steelyard.content.keys import Key
from steelyard.content.rows import ComparisonRow, Listing, Result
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
_OF_NUMBERS = "value", "baseline", "difference", "stored", "change", "p"

Labelled = Sequence[tuple[str, Result]]


@dataclass
class Table:
    """It spells out control characters. Markup is the renderer's to escape."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    # Whether each column holds words, which are set flush left and may wrap.
    wordy: Sequence[bool]
    notes: Sequence[str] = ()

    def __post_init__(self) -> None:
        self.title, self.header = literal(self.title), list(map(literal, self.header))
        self.rows = [list(map(literal, row)) for row in self.rows]
        self.notes = [literal(note) for note in self.notes if note]


def tables(content: Content, most_rows: int) -> list[Table]:
    """Every table in reading order. One by group or class shows its first `most_rows` lines."""
    level = percent(content.settings["level"])
    made = [_of_block(content, block, level, most_rows) for block in content.layout]
    made += changes_table(content, level, lambda key: key.is_whole)
    if rows := content.results.comparisons:
        labelled = [(content.results.label(row.key), row) for row in rows]
        table = comparisons_table(labelled, level, most_rows)
        table = replace(table, notes=[*table.notes, flips_note(content)])
        made.insert(1 if len(content.models) > 1 else len(made), table)
        made += differences_by_group(content, level, most_rows)
    return [*made, *_periods(content, level, most_rows)]


def _of_block(content: Content, block: Block, level: str, most_rows: int) -> Table:
    if listing := content.listing(block):
        return _listing(block, listing)
    if block.by:
        return _pivot(block, content.labelled(block), level, most_rows)
    return results_table(block, content.labelled(block), level, len(content.models) > 1)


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
    if not (ranks := content.results.ranks):
        return []
    level, first = percent(content.settings["level"]), ranks[0]
    detailed = {model for block in shown.layout for model in shown.models_in(block)}
    others = other_metrics(content) if len(detailed) < len(content.models) else {}
    intervals, notes = _reasons_below([_interval_text(rank.result) for rank in ranks])
    rows = [
        [rank.model, value_text(rank.result), interval, rank.places]
        + [value_text(of[rank.model]) if rank.model in of else "" for of in others.values()]
        for rank, interval in zip(ranks, intervals, strict=True)
    ]
    note = f"With {level} confidence, every model's true rank is within its range."
    if first.result.baseline is not None:
        note += f" The baseline is {number(first.result.baseline)}."
    if 0 < len(detailed) < len(content.models):
        best = "model" if len(detailed) == 1 else f"{len(detailed)} models"
        note += f" The other tables show only the best {best}."
    if len(shown.results.comparisons) < len(content.results.comparisons):
        note += " The JSON has every result and every pair of models."
    notes += [note, *_caveat_notes(rank.result.caveat for rank in ranks)]
    title = f"Leaderboard: {content.results.label(first.result.key)}, best first"
    header = ["model", "value", f"{level} interval", "ranks", *others]
    wordy = [True, False, True, True, *[False] * len(others)]
    return [Table(title, header, rows, wordy, notes)]


def is_numbers(cell: str) -> bool:
    """Whether a cell holds a number, an interval or both, which read badly when broken."""
    return len(cell) < 40 and _NUMBERS.fullmatch(cell) is not None


def _reasons_below(cells: Sequence[str]) -> tuple[list[str], list[str]]:
    """Intervals, or in brackets why there are none, and the notes that long reasons become."""
    long = dict.fromkeys(c for c in cells if c.startswith("(") and len(c) > _LONGEST_REASON)
    pointers = {reason: f"(note {index})" for index, reason in enumerate(long, 1)}
    notes = [f"Note {index}: {reason[1:-1]}." for index, reason in enumerate(long, 1)]
    return [pointers.get(cell, cell) for cell in cells], notes


def value_text(result: Result) -> str:
    if isinstance(result.value, Undefined):
        return "undefined"
    if result.metric == "threshold":
        return repr(result.value)
    if result.metric == "false_positive_rate" and "max_fpr" in result.at:
        digits = digits_beside(result.value, result.at["max_fpr"], 4)
        return number(result.value) if digits == 4 else f"{result.value:.{digits}g}"
    return count(result.value) if result.method == "count" else number(result.value)


def _number_text(value: float) -> str:
    return "undefined" if math.isnan(value) else number(value)


def _bounds_text(low: float | None, high: float | None) -> str:
    if low is None or high is None:
        return ""
    return f"({low.reason})" if isinstance(low, Undefined) else f"{number(low)} to {number(high)}"


def _interval_text(result: Result) -> str:
    if isinstance(result.value, Undefined):
        return f"({result.value.reason})"
    return _bounds_text(result.low, result.high) + _MARK * bool(result.caveat)


def _caveat_notes(caveats: Iterable[str | None]) -> list[str]:
    note = f"{_MARK} These bounds may be too narrow. The findings or the JSON say why."
    return [note] if any(caveats) else []


def _table(title: str, columns: Mapping[str, Sequence[str]], notes: Sequence[str]) -> Table:
    """From cells by their header, without the columns that are empty."""
    header = [name for name, cells in columns.items() if any(cells)]
    rows = list(zip(*(columns[name] for name in header), strict=True))
    return Table(title, header, rows, [name not in _OF_NUMBERS for name in header], notes)


def _once(labels: Sequence[str]) -> list[str]:
    """A label stands only beside the first of its rows."""
    return ["" if label == previous else label for previous, label in pairwise(["", *labels])]


def results_table(
    block: Block, labelled: Labelled, level: str, several: bool, **more: Sequence[str]
) -> Table:
    """`more` are further columns, by their headers."""
    results = [result for _, result in labelled]
    intervals, notes = _reasons_below([_interval_text(result) for result in results])
    columns = {
        "metric": _once([label for label, _ in labelled]),
        "model": [result.model or "" for result in results if several],
        "value": [value_text(result) for result in results],
        f"{level} interval": intervals,
        "baseline": ["" if r.baseline is None else number(r.baseline) for r in results],
    }
    notes += [block.note, *_caveat_notes(result.caveat for result in results)]
    return _table(block.title, {**columns, **more}, notes)


def _short(value: float) -> str:
    if value in (0, 1) or 0.01 <= abs(value) < 0.9995:
        return f"{value:.3f}"
    return f"{value:#.2g}" if 1e-4 <= abs(value) < 0.01 else number(value)


def _compact(result: Result) -> str:
    if isinstance(result.value, Undefined):
        return "undefined"
    bounds = "–".join(map(_short, result.bounds))
    return _short(result.value) + (bounds and f" {bounds}{_MARK * bool(result.caveat)}")


def _pivot(block: Block, results: Labelled, level: str, most_rows: int) -> Table:
    of_models = [(label, result) for label, result in results if result.model is not None]
    is_undefined = all(math.isnan(result.value) for _, result in of_models)
    if is_undefined and len(of_models) > _MOST_UNDEFINED_LINES:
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
        intervals, below = _reasons_below([_interval_text(result) for (result,) in shown])
        cells = [[value_text(r), text] for (r,), text in zip(shown, intervals, strict=True)]
        notes[:0] = below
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
    return Table(block.title, [str(block.by), "n", *header], rows, [True, False, *wordy], notes)


def _line_name(result: Result) -> str:
    name = str(result.at.get("class", result.group))
    is_unseen = result.at.get("seen") is False and "pooled" not in result.at
    return f"{name} (unseen)" if is_unseen else name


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


def _sides(row: ComparisonRow) -> dict[str | None, str]:
    """What each value of `winner` stands for."""
    return {"a": row.a, "b": row.b or "doing nothing", None: "cannot tell"}


def _p_text(row: ComparisonRow) -> str:
    return "" if math.isnan(row.p_adjusted) else p_number(row.p_adjusted)


def comparisons_table(
    comparisons: Sequence[tuple[str, ComparisonRow]], level: str, most_rows: int = 0
) -> Table:
    labels, every = zip(*comparisons, strict=True)
    rows = every[: max(most_rows, _MOST_COMPARISONS)]
    pairs = [f"{row.a} − {_sides(row)['b']}" for row in every]
    several = len(set(pairs)) > 1
    bounds = [_bounds_text(r.test.low, r.test.high) + _MARK * bool(r.test.caveat) for r in rows]
    intervals, notes = _reasons_below(bounds)
    columns = {
        "metric": _once(labels[: len(rows)]),
        "a − b": pairs[: len(rows)] if several else [],
        "difference": [_number_text(row.test.difference) for row in rows],
        f"{level} interval": intervals,
        "p": [_p_text(row) for row in rows],
        "better": [_sides(row)[row.winner] for row in rows],
    }
    methods = ", ".join(dict.fromkeys(row.test.method for row in every))
    title, note = f"Comparison: {pairs[0]}", f"Paired on the same rows. Method: {methods}."
    if several:
        title, note = "Comparisons", f"{note} Each metric's p-values are adjusted by Holm's method."
    if len(every) > len(rows):
        note += f" The other {len(every) - len(rows):,} are in the JSON form."
    return _table(title, columns, [note, *notes, *_caveat_notes(row.test.caveat for row in every)])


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
    whole = {result.key.estimand for result in results.estimates if result.key.group is None}
    for row in results.group_comparisons if len(content.models) <= _MOST_MODELS_BY_GROUP else ():
        estimand = row.key.estimand
        if estimand == content.headline or (not estimand.at and estimand not in whole):
            by_pair.setdefault((row.key.breakdown, row.a, row.b), []).append(row)
    for (by, a, b), every in by_pair.items():
        known = [row for row in every if not math.isnan(row.p_adjusted)]
        if not known:
            continue
        clearest = sorted(known, key=lambda row: (row.p_adjusted, row.test.p_value))[:most_rows]
        table = comparisons_table([(str(row.key.group), row) for row in clearest], level, most_rows)
        adjusted = "The p-values are adjusted for the number of tests by Holm's method."
        notes = [adjusted, *table.notes[1:]]
        if len(every) > len(table.rows):
            notes.append(f"The other {len(every) - len(table.rows):,} are in the JSON form.")
        label, *others = dict.fromkeys(results.label(row.key) for row in every)
        title = f"By {by}: {a} − {b} on {f'the metric of each {by}' if others else label}"
        yield replace(table, title=title, header=[by, *table.header[1:]], notes=notes)


def changes_table(content: Content, level: str, is_shown: Callable[[Key], bool]) -> list[Table]:
    """The changes on the whole sample. Those of groups and classes are only in the JSON."""
    changes = [change for change in content.results.changes or () if is_shown(change.row.key)]
    rows = [change.row for change in changes]
    columns = {
        "metric": [content.results.full_label(row.key) for row in rows],
        "model": [row.a or "" for row in rows if len(content.models) > 1],
        "stored": [_number_text(change.stored_value) for change in changes],
        "change": [_number_text(row.test.difference) for row in rows],
        f"{level} interval": [_p_text(r) and _bounds_text(r.test.low, r.test.high) for r in rows],
        "p": [_p_text(row) for row in rows],
    }
    note = "The two samples are taken as independent, and p-values are adjusted for their number."
    return [_table("Changes since the stored report", columns, [note])] if rows else []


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
