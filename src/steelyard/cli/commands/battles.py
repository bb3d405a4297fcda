"""steelyard battles"""

from steelyard.cli.options import PAIRING_FLAGS, CommandOptions, Files, option
from steelyard.data.tables.request import Field, Kind, LetterCase
from steelyard.support.errors import InputError


def battles(
    files: Files,
    shared: CommandOptions,
    a: str = option("--a", "COL", "The model whose answer was shown first.", default="model_a"),
    b: str = option("--b", "COL", "The other model.", default="model_b"),
    winner: str = option(
        "--winner", "COL", "a, b, model_a, model_b, the winner's name, or tie.", default="winner"
    ),
) -> None:
    """Ratings of models from votes between two answers, with a row for each battle.

    \b
    Examples:
      steelyard battles votes.csv
      steelyard battles votes.csv --a left --b right --winner choice --cluster prompt
    """
    from steelyard.cli.invocation import Invocation, refuse_repeats
    from steelyard.data.tables.labels import group_names
    from steelyard.tasks.battles import battle_report

    for flag in shared.given(*PAIRING_FLAGS):
        raise InputError(f"{flag}: each row is a battle that names its models. Leave it out.")
    refuse_repeats([a, b, winner], "--a, --b and --winner")
    named = {"a": a, "b": b, "winner": winner}
    wanted = {name: Field(column, Kind.LABEL, f"--{name}") for name, column in named.items()}
    run = Invocation(shared, files)
    # Gates must know of a battle that lacks any cell, since it may be one that a model lost.
    (votes,) = run.read(files, [], {"the battles": list(wanted.values())}).models.values()
    columns = list(votes.values())
    # A model has one spelling in all columns. Tie and tie may stand side by side.
    alike = 3 if shared.letter_case is LetterCase.IGNORE else 2
    columns[:alike] = group_names(columns[:alike], shared.letter_case)
    run.report(battle_report, *map(run.argument, wanted, columns))
