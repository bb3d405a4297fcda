"""A report as LaTeX tables for a paper: a row for each model, a column for each metric."""

import math
import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import NamedTuple

from steelyard.content.content import Block, Content
from steelyard.content.rows import Result
from steelyard.render.layout import column_runs
from steelyard.render.parts import gate_items
from steelyard.results import reason_of
from steelyard.support.display import literal, percent, width

# In characters of \small type, across and down a page of LaTeX's article class.
_PAGE_WIDTH = 76
_PAGE_LINES = 44
_PAGE_ROWS = _PAGE_LINES - 3
_LONGEST_NAME = 30
_GAP = 3
# Outside these powers of ten, a cell is written as a multiple of one.
_PLAIN_POWERS = range(-5, 9)
_COMMANDS = {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    "'": r"\textquotesingle{}",
    '"': r"\texttt{\char34}",
    "−": "$-$",
    **{special: f"\\{special}" for special in "{}$&#_%"},
    # At the start of a row, these would be read as arguments of the command before it.
    **{special: f"{{{special}}}" for special in "[]*"},
}
_DAGGER = r"$^\dagger$"
_LIGATURE = re.compile(r"([-,])(?=\1)")


class _Cell(NamedTuple):
    markup: str
    width: float


def _text(text: str) -> str:
    return _LIGATURE.sub(r"\1{}", literal(text).translate(str.maketrans(_COMMANDS)))


def _words(text: str) -> _Cell:
    return _Cell(_text(text), width(text))


def _power(value: float) -> int:
    return Decimal(f"{value:.12g}").adjusted()


def _last_digits(value: float, bounds: Sequence[float]) -> list[int]:
    """The power of ten to round the value and each bound to: the second digit of the width."""
    low, high = bounds or (value, value)
    # In a lopsided interval such as 3.2 [1.5, 4000], the width would round the value to 0.
    if 0 < high - low < math.inf and not (low > 0 and 10 * value < high):
        return [_power(high - low) - 1] * 3
    return [_power(number) - 1 for number in (value, *bounds)]


def _numbers(result: Result) -> list[Decimal]:
    """The value and its bounds, if it has any, rounded."""
    exact, digits = [result.value, *result.bounds], _last_digits(result.value, result.bounds)
    budget = result.at.get("max_fpr") if result.metric == "false_positive_rate" else None
    # Rounding must not make a rate look within a budget that it breaks.
    while budget is not None and round(result.value, -digits[0]) <= budget < result.value:
        digits = [digit - 1 for digit in digits]
    return [
        Decimal(f"{round(number, -digit) + 0.0:.{max(-digit, 0)}f}")
        for number, digit in zip(map(float, exact), digits, strict=True)
    ]


def _estimate(result: Result | None) -> _Cell:
    if result is None or math.isnan(result.value):
        return _words("" if result is None else "undefined")
    numbers = _numbers(result)
    power = max((n.adjusted() for n in numbers if n.is_finite() and n), default=0)
    scale = "" if power in _PLAIN_POWERS else rf" $\times 10^{{{power}}}$"
    if scale:
        numbers = [Decimal(repr(float(number))).scaleb(-power).normalize() for number in numbers]
    plain = [f"{number:f}" for number in numbers]
    value, *bounds = ("$" + text.replace("Infinity", r"\infty") + "$" for text in plain)
    interval = rf" {{\scriptsize [{', '.join(bounds)}]}}" if bounds else ""
    room = len(plain[0]) + 0.85 * sum(len(text) + 2 for text in plain[1:]) + 7 * bool(scale)
    mark = _DAGGER if result.caveat else ""
    return _Cell(value + interval + scale + mark, room + bool(mark))


def _model(name: str) -> _Cell:
    if width(name) <= _LONGEST_NAME:
        return _words(name)
    # The pieces of a long name can go on several lines.
    pieces = re.findall(r"[^\W_]{1,20}[\W_]?|.", literal(name))
    return _Cell(r"\allowbreak{}".join(map(_text, pieces)), _LONGEST_NAME)


def _tabular(columns: Sequence[Sequence[_Cell]]) -> str:
    header, *rows = (
        " & ".join(cell.markup for cell in row) + r" \\" for row in zip(*columns, strict=True)
    )
    wraps = any(cell.width >= _LONGEST_NAME for cell in columns[0])
    layout = (f"p{{{_LONGEST_NAME // 2}em}}" if wraps else "l") + "c" * (len(columns) - 1)
    lines = [r"\toprule", header, r"\midrule", *rows, r"\bottomrule"]
    return "\n".join([rf"\begin{{tabular}}{{{layout}}}", *lines, r"\end{tabular}"])


def _reasons(results: Sequence[tuple[str, Result]]) -> Iterator[str]:
    for label, result in results:
        if reason := reason_of(result.value):
            yield f"Undefined {label}: {reason}."
        elif reason := reason_of(result.low or 0):
            yield f"No interval for {label}: {reason}."


def _tables(content: Content, section: Block) -> Iterator[str]:
    level, ranks = content.settings["level"], content.results.ranks
    results = [
        (label, result)
        for label, result in content.labelled(section)
        if result.model is not None and result.method != "count" and result.metric != "threshold"
    ]
    if not results:
        return
    models = list(dict.fromkeys(str(result.model) for _, result in results))
    place = {rank.model: index for index, rank in enumerate(ranks)}
    models.sort(key=lambda model: place.get(model, 0))
    by_cell = {(label, result.model): result for label, result in results}
    columns = [
        [_words(label), *(_estimate(by_cell.get((label, model))) for model in models)]
        for label in dict.fromkeys(label for label, _ in results)
    ]
    sentences = [f"{section.title}.", f"Brackets hold {percent(level)} confidence intervals."]
    if ranks and len(models) == len(ranks) and ranks[0].result in by_cell.values():
        spans = (_Cell(rank.places.replace("–", "--"), len(rank.places)) for rank in ranks)
        label = content.results.label(ranks[0].result.key)
        columns.insert(0, [_words("ranks"), *spans])
        sentences.append(f"The ranges of ranks, by {label}, hold together at that level.")
    caption = _text(" ".join([*sentences, *dict.fromkeys(_reasons(results))]))
    caveats = dict.fromkeys(result.caveat for _, result in results if result.caveat)
    caption += "".join(f" {_DAGGER}{_text(caveat)}" for caveat in caveats)
    columns.insert(0, [_words("model"), *map(_model, models)])
    runs = []
    for top in range(1, len(models) + 1, _PAGE_ROWS):
        page = [[column[0], *column[top : top + _PAGE_ROWS]] for column in columns]
        widths = [max(cell.width for cell in column) + _GAP for column in page]
        runs += [[page[place] for place in run] for run in column_runs(widths, _PAGE_WIDTH)]
    together = max(_PAGE_LINES // (len(models) + 3), 1)
    for start in range(0, len(runs), together):
        body = "\n\\par\\medskip\n".join(map(_tabular, runs[start : start + together]))
        opening = r"\begin{table}", r"\centering\small", rf"\caption{{{caption}}}", r"\smallskip"
        yield "\n".join([*opening, body, r"\end{table}"])


def report_latex(content: Content) -> str:
    comments = [
        f"{content.title}. Computed with steelyard {content.settings['version']}.",
        content.command,
        *(line for i in gate_items(content) for line in (f"Gate {i.label}: {i.text}", *i.details)),
        r"Needs \usepackage{booktabs}. Names in other scripts than Latin need LuaLaTeX or XeLaTeX.",
    ]
    tables = [
        table for block in content.layout if block.by is None for table in _tables(content, block)
    ]
    preamble = "\n".join(f"% {literal(comment)}" for comment in comments if comment)
    return "\n\n".join([preamble, *tables]) + "\n"
