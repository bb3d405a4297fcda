"""The tables of the short report."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

from steelyard.content.content import Block, Content
from steelyard.content.keys import Key
from steelyard.render import tables
from steelyard.support.display import percent

_RIVALS = 3


def main_tables(
    content: Content, metrics: Sequence[Key], most_models: int, most_groups: int
) -> list[tables.Table]:
    """These metrics of the best models, their paired differences and their changes."""
    results, level = content.results, percent(content.settings["level"])
    places = {rank.result.key: rank.places for rank in results.ranks}
    models = ([rank.model for rank in results.ranks] or content.models)[:most_models]
    keys = [key._replace(model=model) for key in metrics for model in models]
    shown = [(results.label(key), result) for key in keys if (result := results.get(key))]
    if not shown:
        return tables.tables(replace(content, layout=content.layout[:1]), most_models)[:1]
    # Each training run has a threshold of its own.
    tag = "" if content.settings.get("runs") else "threshold"
    more = {
        "ranks": [places.get(result.key, "") for _, result in shown],
        "threshold": [str(result.tags.get(tag, "")) for _, result in shown],
    }
    title = "Leaderboard, best first" if places else "Results"
    made = [tables.results_table(Block(title), shown, level, len(content.models) > 1, **more)]
    # Among three or more, the best model is set against its nearest rivals on the headline.
    compared, near = (metrics[:1], models[: _RIVALS + 1]) if places else (metrics, content.models)
    pairs = [
        (results.label(row.key), row)
        for row in results.comparisons
        if row.a in near and row.b in near and row.key.estimand in compared
        if not places or models[0] in (row.a, row.b)
    ]
    if pairs:
        table = tables.comparisons_table(pairs, level)
        adjusted = ["Paired on the same rows, with p adjusted for every pair."] * bool(places)
        made.append(replace(table, notes=[*adjusted, tables.flips_note(content), *table.notes[1:]]))
    if most_groups:
        made += islice(tables.differences_by_group(content, level, most_groups), 1)
    return [*made, *tables.changes_table(content, level, lambda key: key.versus(None) in keys)]
