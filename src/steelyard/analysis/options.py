"""What every task takes. An option is declared here once, for Python, the command and a file."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Literal, NamedTuple

from steelyard.content.findings import Finding
from steelyard.content.keys import UNNAMED
from steelyard.inference.settings import LEVEL, REPS, SEED, Settings
from steelyard.inputs.frames import by_column, named_columns
from steelyard.support.arrays import Column, Label
from steelyard.support.errors import InputError


class Flag(NamedTuple):
    """How the command spells an option, and what it is for. Without a name, only Python has it."""

    name: str
    metavar: str
    help: str
    # The type of the flag's value, which is a list if the flag may be repeated.
    kind: Any = str
    # In Python such an option is an array, and in the command the name of a column of this kind.
    column: Literal["label", "key", "number", "feature"] | None = None

    @property
    def meaning(self) -> tuple[str, str]:
        """The type and the text of its entry in a docstring."""
        if self.column == "feature":
            return "data frame, or a mapping from names to array-like, optional", self.help
        several = " or a frame or mapping of such" if self.kind == list[str] else ""
        return f"array-like{several}, optional" if self.column else "optional", self.help


def _option(default: Any, *flag: Any, **more: Any) -> Any:
    return field(default=default, metadata={"flag": Flag(*flag, **more)})


@dataclass(frozen=True)
class Provenance:
    """What the command knows of the rows, and did to them before they were scored."""

    settings: Mapping[str, Any] = field(default_factory=dict)
    findings: Sequence[Finding] = ()


@dataclass(frozen=True)
class Options:
    metrics: Any = _option(
        None,
        "--metric",
        "NAME",
        "Also report this metric, such as 'f_beta[beta=2]'. The first is the headline.",
        list[str],
    )
    groups: Column = _option(
        None, "--group", "COL", "Also report each group of rows.", list[str], column="label"
    )
    cross: bool = _option(
        False, "--cross", "", "Also report the combinations of several columns of groups.", bool
    )
    reference_group: Label = _option(
        None, "--reference-group", "NAME", "Measure gaps from this group, not from the rest."
    )
    slices: Any = _option(
        None,
        "--slice",
        "COL",
        "Search these features for rows on which a model does badly.",
        list[str],
        column="feature",
    )
    folds: Column = _option(
        None, "--fold", "COL", "The test fold of each cross-validation prediction.", column="label"
    )
    repeats: Column = _option(
        None, "--repeat", "COL", "The repeat of the cross-validation.", column="label"
    )
    clusters: Column = _option(
        None,
        "--cluster",
        "COL",
        "Rows that share this value, such as a patient, are sampled together.",
        column="key",
    )
    time: Column = _option(
        None,
        "--time",
        "COL",
        "Each row's date or time. Allow for serial correlation, and report each period.",
        column="key",
    )
    period: str | None = _option(
        None, "--period", "UNIT", "hour, day, week or month. The default suits the span of time."
    )
    sample_weight: Column = _option(None, "--weight", "COL", "Each row's weight.", column="number")
    counts: Column = _option(
        None, "--count", "COL", "How many identical rows each row stands for.", column="number"
    )
    row_names: Column = _option(
        None, "", "", "Each row's id. The default is its position from 0.", column="key"
    )
    reps: int = _option(REPS, "--reps", "N", "The number of resamples, where any are drawn.", int)
    seed: int = _option(SEED, "--seed", "N", "The seed of the resamples.", int)
    level: float = _option(LEVEL, "--level", "P", "The intervals' confidence level.", float)
    require: str | Iterable[str] = _option(
        (),
        "--require",
        "TEST",
        "A gate that must hold: 'recall.low >= 0.6', or for a difference "
        "'roc_auc[model=new, against=old] not worse'.",
        list[str],
    )
    against: Any = _option(None, "--against", "FILE", "Say what changed since this stored report.")
    flips: Any = _option(
        None, "--flips", "FILE", "Save the rows on which the models differ, as a .csv file."
    )
    # Only the command gives this. Its columns are its own, so they need no copy.
    provenance: Provenance | None = None

    def __post_init__(self) -> None:
        if self.slices is not None:
            object.__setattr__(self, "slices", named_columns(self.slices, "slices"))
        for keyword, flag in FLAGS.items():
            if flag.column and flag.kind == list[str]:
                object.__setattr__(self, keyword, by_column(getattr(self, keyword), keyword))

    @property
    def settings(self) -> Settings:
        return Settings(self.reps, self.seed, self.level)

    def arguments(self, keyword: str) -> dict[str, str]:
        """Of an option that takes several columns: each one's argument in errors, by its name."""
        given = getattr(self, keyword)
        if not isinstance(given, Mapping):
            return {} if given is None else {UNNAMED: keyword}
        if len({str(name) for name in given}) < len(given):
            raise InputError("give each column a name of its own.", keyword)
        return {str(name): f"{keyword}[{name!r}]" for name in given}

    @property
    def columns(self) -> dict[str, Column]:
        """The options that have an entry for each row, by argument."""
        columns: dict[str, Column] = {}
        for keyword, flag in FLAGS.items():
            given = getattr(self, keyword)
            if flag.column and flag.kind == list[str] and isinstance(given, Mapping):
                columns |= zip(self.arguments(keyword).values(), given.values(), strict=True)
            elif flag.column:
                columns[keyword] = given
        return columns


FLAGS: dict[str, Flag] = {f.name: f.metadata["flag"] for f in fields(Options) if f.metadata}
