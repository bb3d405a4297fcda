"""References and hypotheses for the commands that score text: from transcript files or a table."""

from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any, Self

import typer

from steelyard.cli.options import Shared, option, switch
from steelyard.data.tables.request import Kind, Wanted
from steelyard.support.errors import InputError

if TYPE_CHECKING:
    from steelyard.cli.evaluation import Evaluation


class Missing(StrEnum):
    ERROR = "error"
    EMPTY = "empty"


TextFiles = Annotated[
    list[str],
    typer.Argument(
        metavar="FILE",
        help="The reference and then each hypothesis, as FILE or NAME=FILE; or a table, "
        "with --truth.",
    ),
]
Truth = Annotated[str | None, option("--truth", "COL", "A table's references.")]
Pred = Annotated[
    list[str] | None, option("--pred", "COL", "A table's hypotheses. Repeat to compare models.")
]
Ids = Annotated[bool, switch("--ids", "Each line starts with an utterance id.")]
MissingOption = Annotated[
    Missing, switch("--missing", "empty scores a missing transcript as one of no words.")
]


@dataclass(frozen=True)
class Texts:
    """The texts in the reference's order, each row's name, and the run that will report on them."""

    run: "Evaluation"
    names: Any
    reference: list[str]
    hypotheses: dict[str, list[str]]

    @classmethod
    def read(
        cls,
        files: list[str],
        shared: Shared,
        truth: str | None,
        pred: list[str] | None,
        *,
        ids: bool,
        missing: Missing,
        needs_ids: bool = False,
        other_inputs: tuple[str | None, ...] = (),
        nist_notation: bool = True,
    ) -> Self:
        """`other_inputs` are more files that the command reads. No output may replace them."""
        from steelyard.cli.evaluation import Evaluation, one_column_each
        from steelyard.data.tables.paths import file_arguments
        from steelyard.data.transcripts.reading import read_transcripts

        run = Evaluation(shared, [*files, *other_inputs])
        if truth is None and not pred:
            _refuse_table_options(shared)
            first, *others = found_files = [
                argument for pattern in files for argument in file_arguments([pattern])
            ]
            for argument in found_files:
                if argument.files != (argument.path,):
                    raise InputError(
                        f"{argument.path}: this is a folder or several files, but the reference "
                        "and each hypothesis must be one file."
                    )
            if not others:
                raise InputError(
                    "name a hypothesis file after the reference, or a table's --truth and --pred."
                )
            read = read_transcripts(
                first.path,
                others,
                ids=ids,
                missing=missing.value,
                encoding=shared.encoding,
                nist_notation=nist_notation,
            )
            return cls(run, read.ids, read.reference, read.hypotheses)
        if truth is None or not pred:
            raise InputError("a table needs both --truth and --pred.")
        if (ids or needs_ids) and not shared.id_column:
            raise InputError("name the table's column of utterance ids with --id.")
        said = Wanted(truth, Kind.REFERENCE, "--truth")
        models = one_column_each(pred, Kind.HYPOTHESIS, "--pred")
        found = run.read(files, [said], models, missing_is_empty=missing is Missing.EMPTY)
        reference = run.argument("y_true", found.shared[said]).to_list()
        hypotheses = {m: text.to_list() for m, text in run.by_model("y_pred", found).items()}
        return cls(run, found.row_names(), reference, hypotheses)


def _refuse_table_options(shared: Shared) -> None:
    for flag, value in (
        *((wanted.flag, True) for wanted in shared.extra_columns().values()),
        ("--id", shared.id_column),
        ("--by-row", shared.by_row),
        ("--where", shared.where),
        ("--na", shared.na),
        ("--no-header", shared.no_header),
        ("--records", shared.records),
        ("--model", shared.model_column),
        ("--sheet", shared.sheet),
        ("--drop-missing", shared.drop_missing),
    ):
        if value:
            raise InputError(
                f"{flag} is for a table, which takes --truth and --pred. Transcript files take "
                "--ids, --missing, and --utt2spk or --speaker-pattern with --group speaker."
            )
