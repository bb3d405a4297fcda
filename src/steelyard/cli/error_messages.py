"""The library speaks of arguments and rows; the command speaks of files, lines and flags."""

import re
from collections import ChainMap
from collections.abc import Mapping, Sequence

from steelyard.cli.options import FLAG_OF
from steelyard.data.tables.columns import Column, error_in
from steelyard.support.errors import InputError, MachineError

# The library's keywords that a command calls by another name.
_RENAMED = {
    "amounts": "--amount",
    "k": "--top-k",
    "labels": "--prob",
    "log_probs": "--log-prob",
    "n_tokens": "--tokens",
    "pos_label": "--positive",
    "y_pred": "--pred",
    "y_prob": "--prob",
    "y_true": "--truth",
}
_FLAGS = ChainMap(_RENAMED, FLAG_OF)

# Quoted text is the user's. A keyword that is also a plain word counts only in `...` or before =.
_KEYWORD = re.compile(r"""(?<!\w)'[^']*'|"[^"]*"|`(\w+)=?`|\b(\w+)=(?:True\b)?|\b([a-z]+_\w+)\b""")


def in_command_terms(error: InputError, origins: Mapping[str, Sequence[Column]]) -> InputError:
    """`origins` holds the columns behind each argument, such as "y_pred['a']"."""
    if isinstance(error, MachineError):
        return error
    argument = error.argument or ""
    problem = error.problem if argument == "require" else _KEYWORD.sub(_as_flag, error.problem)
    if argument in origins:
        return error_in(origins[argument], problem, error.row)
    keyword, bracket, model = argument.partition("[")
    place = f"{_FLAGS[keyword]} {model[:-1]}" if bracket and keyword in _FLAGS else argument
    return InputError(problem, _FLAGS.get(place, place) or None, error.row)


def _as_flag(match: re.Match[str]) -> str:
    flag = _FLAGS.get(match[1] or match[2] or match[3])
    if flag is None:
        return match[0]
    has_value = match[0].endswith("=") and re.match(r"[\w'\"<-]", match.string[match.end() :])
    return f"{flag} " if has_value else flag
