"""A report on many models, cut down to what a reader can take in. The JSON keeps everything."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from steelyard.render.content import Content, Listing, Section
from steelyard.render.verdict import COMPARISON_CODES, comparison
from steelyard.results import Finding, Result
from steelyard.support.display import plural

# A report on so few models has every table and finding.
_FEW_MODELS = 5
_MOST_OF_A_KIND = 2
_MOST_OTHER_METRICS = 4
# What a table takes besides its rows: a gap, a title, a header and notes.
_LINES_AROUND = 5

Block = Section | Listing


def best_models(content: Content, most: int) -> Sequence[str]:
    """Every model in the given order or, if they are too many, the best of them."""
    if len(content.models) <= most or not content.ranks:
        return content.models[:most]
    return [rank.model for rank in content.ranks[:most]]


def abridged(content: Content, most_rows: int, lines: int) -> Content:
    """With the tables of as many of the best models as fit in so many lines with the ranking.

    The ranking and the findings tell of the headline metric's pairs, so no table repeats them.
    """
    if not content.ranks:
        return content
    if len(content.models) <= _FEW_MODELS:
        others = [pair for pair in content.contrasts if pair[0] != content.ranks[0].label]
        return replace(content, blocks=_of_models(content, content.models), contrasts=others)
    shown: Sequence[str] = ()
    for count in range(1, len(content.models) + 1):
        more = [rank.model for rank in content.ranks[:count]]
        needed = sum(_lines(block, most_rows) for block in _of_models(content, more))
        if needed > lines - len(content.models):
            break
        shown = more
    verdict = [Finding("ranking", None, own.sentence) for own in comparison(content)]
    rest = [own for own in content.findings if own.code not in COMPARISON_CODES]
    findings = [*verdict, *_few_of_each_kind(rest, content)]
    return replace(content, blocks=_of_models(content, shown), contrasts=(), findings=findings)


def among_best(content: Content, most: int) -> Content:
    """With the tables and pairs of the best models only."""
    if len(content.models) <= most or not content.ranks:
        return content
    best = best_models(content, most)
    pairs = [pair for pair in content.contrasts if pair[1].a in best and pair[1].b in best]
    findings = list(_few_of_each_kind(content.findings, content))
    return replace(content, blocks=_of_models(content, best), contrasts=pairs, findings=findings)


def _few_of_each_kind(findings: Sequence[Finding], content: Content) -> Iterator[Finding]:
    """Where a kind of finding recurs, that of the best model stands for the others."""
    place = {rank.model: index for index, rank in enumerate(content.ranks)}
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


def models_in(block: Block) -> set[str]:
    each = [block.model] if isinstance(block, Listing) else [r.model for _, r in block.results]
    return {model for model in each if model}


def other_metrics(content: Content) -> dict[str, dict[str | None, Result]]:
    """Each model's result on the first few metrics that are compared, after the headline."""
    compared = {label: contrast for label, contrast in content.contrasts}  # noqa: C416
    compared.pop(content.ranks[0].label, None)
    whole = [b for b in content.blocks if isinstance(b, Section) and b.by is None]
    results = [result for block in whole for _, result in reversed(block.results)]
    return {
        label: {
            r.model: r for r in results if r.metric == own.metric and own.at.items() <= r.at.items()
        }
        for label, own in list(compared.items())[:_MOST_OTHER_METRICS]
    }


def _of_models(content: Content, models: Sequence[str]) -> list[Block]:
    """What the blocks say of these models, unless the ranking says it all."""
    left_out, ranked = set(content.models) - set(models), content.ranks[0]
    blocks: list[Block] = []
    for block in content.blocks:
        if isinstance(block, Listing) or block.by:
            blocks += [block] * models_in(block).isdisjoint(left_out)
            continue
        results = [pair for pair in block.results if pair[1].model not in left_out]
        is_news = any(label != ranked.label for label, _ in results)
        if is_news and (models or not models_in(block)):
            blocks.append(replace(block, results=results))
    return blocks


def _lines(block: Block, most_rows: int) -> int:
    if isinstance(block, Listing):
        return _LINES_AROUND + len(block.rows)
    columns = len({label for label, _ in block.results})
    rows = min(len(block.results) // columns, most_rows) if block.by else len(block.results)
    return _LINES_AROUND + rows
