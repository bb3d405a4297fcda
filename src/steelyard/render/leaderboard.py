"""A report on many models, cut down to what a reader can take in. The JSON keeps everything."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from steelyard.content.content import Block, Content
from steelyard.content.findings import UNMET, Finding
from steelyard.content.rows import Result
from steelyard.support.display import plural

_MOST_OF_A_KIND = 2
_MOST_OTHER_METRICS = 4


def best_models(content: Content, most: int) -> Sequence[str]:
    """Every model in the given order or, if they are too many, the best of them."""
    if len(content.models) <= most or not content.results.ranks:
        return content.models[:most]
    return [rank.model for rank in content.results.ranks[:most]]


def among_best(content: Content, most: int) -> Content:
    """With the tables and pairs of the best models only."""
    if len(content.models) <= most or not content.results.ranks:
        return content
    best = best_models(content, most)
    pairs = [row for row in content.results.comparisons if row.a in best and row.b in best]
    return replace(
        content,
        layout=_of_models(content, best),
        results=replace(content.results, comparisons=pairs),
        findings=list(_few_of_each_kind(content.findings, content)),
    )


def _few_of_each_kind(findings: Sequence[Finding], content: Content) -> Iterator[Finding]:
    """Where a kind of finding recurs, that of the best model stands for the others."""
    place = {rank.model: index for index, rank in enumerate(content.results.ranks)}
    kinds: dict[str, list[Finding]] = {}
    for finding in findings:
        kinds.setdefault(finding.code, []).append(finding)
    for alike in kinds.values():
        if len(alike) <= _MOST_OF_A_KIND or alike[0].code == UNMET:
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
        if any(key.estimand != content.headline for _, key in cells):
            blocks.append(replace(block, cells=cells))
    return blocks
