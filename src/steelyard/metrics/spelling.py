"""The names of metrics as people type them."""

import re
from collections.abc import Collection
from functools import lru_cache


@lru_cache(4096)
def spelling(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def split_cutoff(name: str) -> tuple[str, str] | None:
    """The metric and the k of a name such as nDCG@10, or trec_eval's ndcg_cut_10."""
    form = re.fullmatch(r"(.+?)(?:\s*@\s*|(?:_cut|_at)?_)(\d+)", name)
    return form and (form[1], form[2])


def with_cutoff(title: str, k: object) -> str:
    return title.removesuffix("@k") + ("" if k is None else f"@{k}")


def _is_slip(typed: str, meant: str) -> bool:
    """Whether two letters are swapped or, in a word, one is wrong, missing or added.

    One letter turns an acronym into another metric, such as MAPE into MAP or SMAPE.
    """
    pairs = enumerate(zip(typed, meant, strict=False))
    start = next((at for at, (a, b) in pairs if a != b), min(len(typed), len(meant)))
    a, b = typed[start:], meant[start:]
    if a == b[:2][::-1] + b[2:]:
        return len(meant) > 3
    return len(meant) > 5 and (a[1:] in (b, b[1:]) or a == b[1:])


def metric_hint(name: str, known: Collection[str]) -> str:
    """A sentence that offers the known name that this one misspells or is scikit-learn's for."""

    def core(text: str) -> str:
        return spelling(text).removeprefix("neg").removesuffix("score")

    if core(name) == "auc":
        return " Say ROC AUC or average precision."
    same = [each for each in known if core(each) == core(name)]
    near = same or [each for each in known if _is_slip(core(name), core(each))]
    return f" Did you mean {near[0]!r}?" if near else ""
