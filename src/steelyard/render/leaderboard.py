"""A report on many models, cut down to what a reader can take in. The JSON keeps everything."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from steelyard.content.content import Block, Content
from steelyard.content.findings import VERDICTS, Finding
from steelyard.content.rows import ComparisonRow, Result
from steelyard.render.verdict import comparison
from steelyard.support.display import plural

# A report on so few models has every table and finding.
_FEW_MODELS = 5
_MOST_OF_A_KIND = 2
_MOST_OTHER_METRICS = 4
# What a table takes besides its rows: a gap, a title, a header and notes.
_LINES_AROUND = 5


def best_models(content: Content, most: int) -> Sequence[str]:
    """Every model in the given order or, if they are too many, the best of them."""
    if len(content.models) <= most or not content.results.ranks:
        return content.models[:most]
    return [rank.model for rank in content.results.ranks[:most]]


def abridged(content: Content, most_rows: int, lines: int) -> Content:
    """With the tables of as many of the best models as fit in so many lines with the ranking.

    The ranking and the findings tell of the headline metric's pairs, so no table repeats them.
    """
    if not content.results.ranks:
        return content
    if len(content.models) <= _FEW_MODELS:
        others = [
            row for row in content.results.comparisons if row.key.estimand != content.headline
        ]
        return _cut(content, content.models, others, content.findings)
    shown: Sequence[str] = ()
    for count in range(1, len(content.models) + 1):
        more = [rank.model for rank in content.results.ranks[:count]]
        needed = sum(_lines(content, block, most_rows) for block in _of_models(content, more))
        if needed > lines - len(content.models):
            break
        shown = more
    verdict = [Finding("ranking", None, own.sentence) for own in comparison(content)]
    rest = [own for own in content.findings if own.code not in VERDICTS]
    findings = [*verdict, *_few_of_each_kind(rest, content)]
    return _cut(content, shown, (), findings)


def among_best(content: Content, most: int) -> Content:
    """With the tables and pairs of the best models only."""
    if len(content.models) <= most or not content.results.ranks:
        return content
    best = best_models(content, most)
    pairs = [row for row in content.results.comparisons if row.a in best and row.b in best]
    findings = list(_few_of_each_kind(content.findings, content))
    return _cut(content, best, pairs, findings)


def _cut(
    content: Content,
    models: Sequence[str],
    comparisons: Sequence[ComparisonRow],
    findings: Sequence[Finding],
) -> Content:
    results = replace(content.results, comparisons=comparisons)
    return replace(content, layout=_of_models(content, models), results=results, findings=findings)


def _few_of_each_kind(findings: Sequence[Finding], content: Content) -> Iterator[Finding]:
    """Where a kind of finding recurs, that of the best model stands for the others."""
    place = {rank.model: index for index, rank in enumerate(content.results.ranks)}
    kinds: dict[str, list[Finding]] = {}
    for finding in findings:
        kinds.setdefault(finding.code, []).append(finding)
    for alike in kinds.values():
        if len(alike) <= _MOST_OF_A_KIND:
            yield from alike
            continue
        first = min(alike, key=lambda finding: place.get(str(finding.model), -1))
        more = f"The JSON has {plural(len(alike) - 1, 'more finding')} of this kind."
        yield replace(first, message=f"{first.message} {more}")


def other_metrics(content: Content) -> dict[str, dict[str | None, Result]]:
    """Each model's result on the first few metrics that are compared, after the headline."""
    results = content.results
    compared = dict.fromkeys(row.key.estimand for row in results.comparisons)
    return {
        results.label(key): {
            model: result
            for model in content.models
            if (result := results.get(key._replace(model=model)))
        }
        for key in [key for key in compared if key != content.headline][:_MOST_OTHER_METRICS]
    }


def _of_models(content: Content, models: Sequence[str]) -> list[Block]:
    """What the blocks say of these models, unless the ranking says it all."""
    left_out, blocks = set(content.models) - set(models), list[Block]()
    for block in content.layout:
        if block.case is not None or block.by:
            blocks += [block] * content.models_in(block).isdisjoint(left_out)
            continue
        cells = [cell for cell in block.cells if cell[1].model not in left_out]
        is_news = any(key.estimand != content.headline for _, key in cells)
        if is_news and (models or not content.models_in(block)):
            blocks.append(replace(block, cells=cells))
    return blocks


def _lines(content: Content, block: Block, most_rows: int) -> int:
    if listing := content.listing(block):
        return _LINES_AROUND + len(listing.rows)
    columns = len({label for label, _ in block.cells})
    rows = min(len(block.cells) // columns, most_rows) if block.by else len(block.cells)
    return _LINES_AROUND + rows
