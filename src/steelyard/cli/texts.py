"""References and hypotheses for the commands that score text: from transcript files or a table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Annotated, Any, Literal

import typer

from steelyard.cli.options import PAIRING_FLAGS, CommandOptions, choice, option, switch
from steelyard.content.findings import Finding
from steelyard.data.tables.request import Field, Kind
from steelyard.support.errors import InputError

_TABLE_FLAGS = "--where", "--na", "--no-header", "--records", "--sheet", "--drop-missing"
_ONE_REFERENCE = "An error rate needs one reference for each text."
_UNCUT = (
    "The files do not all have cues with the same times, so each is scored whole, as one "
    "utterance. That gives an error rate, but no interval and no test."
)


TextFiles = Annotated[
    list[str],
    typer.Argument(
        metavar="FILE",
        help="The reference and then each hypothesis, as FILE or NAME=FILE; or a table, "
        "with --truth.",
    ),
]


@dataclass(frozen=True)
class TextOptions:
    truth: str | None = option("--truth", "COL", "A table's references.")
    pred: list[str] | None = option(
        "--pred", "COL", "A table's hypotheses. Repeat to compare models."
    )
    ids: bool = switch("--ids", "Each line starts with an id.")
    missing: Literal["error", "empty"] = choice(
        "--missing", "empty scores a missing hypothesis as one of no words.", default="error"
    )


@dataclass(frozen=True)
class Clusters:
    """Speakers or documents, which a file lists or a pattern finds in the ids."""

    noun: str
    flags: tuple[str, str]
    file: str | None
    pattern: str | None
    # Whether the file has a line for each text where the texts have no ids.
    by_line: bool = False
    # What the texts' own file calls them.
    named: list[str] | None = None

    @property
    def given(self) -> bool:
        return not (self.file is None and self.pattern is None and self.named is None)

    def taken_from(self, shared: CommandOptions) -> CommandOptions:
        """The options without --cluster and --group, where these clusters take their place."""
        if not self.given:
            return shared
        if self.file is not None and self.pattern is not None:
            raise InputError(f"{' and '.join(self.flags)} both give the {self.noun}s. Pass one.")
        if shared.report["clusters"] not in (None, self.noun):
            raise InputError(f"--cluster: the {self.noun}s are already the clusters. Leave it out.")
        columns = [name for name in shared.groups if name != self.noun]
        return shared.but(clusters=None, groups=columns)

    def keywords(
        self, shared: CommandOptions, names: Any, *, has_ids: bool = True
    ) -> dict[str, Any]:
        """The report's `clusters`, and its `groups` if they are the same."""
        from steelyard.data.transcripts import speakers

        if self.pattern is not None:
            clusters = speakers.speakers_from_pattern(self.pattern, names, self.noun)
        elif self.file is None and self.named is not None:
            clusters = self.named
        elif self.file is None:
            return {}
        elif self.by_line and not has_ids:
            clusters = speakers.speakers_by_line(self.file, len(names), shared.encoding, self.noun)
        else:
            clusters = speakers.speakers_from_file(self.file, names, shared.encoding, self.noun)
        groups = {"groups": {self.noun: clusters}} if self.noun in shared.groups else {}
        return {"clusters": clusters, **groups}


def report_on_texts(
    make_report: Callable[..., Any],
    files: list[str],
    shared: CommandOptions,
    asked: TextOptions,
    clusters: Clusters,
    more_references: Sequence[str] = (),
    verbatim: bool = False,
) -> None:
    """`more_references` are files or, in a table, columns. For `verbatim`, see the reader."""
    from steelyard.cli.invocation import Invocation, one_column_each, refuse_repeats
    from steelyard.data.transcripts.cells import reference_columns, single_texts
    from steelyard.data.transcripts.pairing import filled_in
    from steelyard.data.transcripts.reading import read_transcripts

    truth, is_table = asked.truth, asked.truth is not None or bool(asked.pred)
    inputs = [*files, clusters.file, *(() if is_table else more_references)]
    run = Invocation(clusters.taken_from(shared), inputs)
    refuse_repeats([truth or files[0], *more_references], "--reference")
    if not is_table:
        # Only the file can tell whether it names the documents, which may then be groups.
        groups = [name for name in run.shared.groups if name != clusters.noun]
        _refuse_table_options(run.shared.but(groups=groups), clusters)
        read = read_transcripts(
            files, asked.ids, asked.missing, shared.encoding, more_references, verbatim
        )
        if read.more_references and not verbatim:
            raise InputError(f"it holds several references. {_ONE_REFERENCE}", files[0])
        if len(set(read.documents or ())) > 1:
            clusters = replace(clusters, named=read.documents)
            run.shared = clusters.taken_from(shared)
        _refuse_table_options(run.shared, clusters)
        keywords = clusters.keywords(shared, read.ids, has_ids=read.has_ids)
        run.record_filled({model: given.count(None) for model, given in read.hypotheses.items()})
        run.name_rows(read.ids)
        run.findings += [Finding("few-rows", None, _UNCUT)] * read.is_uncut
        hypotheses = {model: filled_in(texts) for model, texts in read.hypotheses.items()}
        reference, further = read.reference, read.more_references
    else:
        if truth is None or not asked.pred:
            raise InputError("a table needs both --truth and --pred.")
        if (asked.ids or clusters.given) and not shared.id_column:
            raise InputError("name the table's column of ids with --id.")
        said = Field(truth, Kind.REFERENCE, "--truth")
        models = one_column_each(asked.pred, Kind.HYPOTHESIS, "--pred")
        # A row may have fewer references than the others, so these cells may be empty.
        more = [Field(name, Kind.HYPOTHESIS, "--reference") for name in more_references]
        table = run.read(files, [said, *more], models, missing_is_empty=asked.missing == "empty")
        hypotheses = {
            model: single_texts(column, "Keep the one that is to be scored.")
            for model, column in table.of_kind(Kind.HYPOTHESIS).items()
        }
        # These let an error in the report name its file and line.
        run.argument("y_true", table.shared[said])
        run.by_model("y_pred", table)
        if verbatim:
            some = next(iter(hypotheses.values()))
            each = (reference_columns(table.shared[want], some) for want in (said, *more))
            listed, *others = chain(*each)
            reference, further = filled_in(listed), [[t or None for t in texts] for texts in others]
        else:
            reference, further = single_texts(table.shared[said], _ONE_REFERENCE), []
        keywords = clusters.keywords(shared, table.row_names())
    truths = list(zip(reference, *further, strict=True)) if further else reference
    run.report(make_report, truths, hypotheses, **keywords)


def _refuse_table_options(shared: CommandOptions, clusters: Clusters) -> None:
    columns = [want.flag for want in shared.extra_columns().values()]
    for flag in (*columns, *shared.given(*PAIRING_FLAGS, *_TABLE_FLAGS)):
        raise InputError(
            f"{flag} is for a table, which takes --truth and --pred. Text files take "
            f"--ids, --missing, and {' or '.join(clusters.flags)} with --group {clusters.noun}."
        )
