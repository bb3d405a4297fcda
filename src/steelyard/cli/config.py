"""--config: a command's options from a TOML file, keyed by the long names of their flags."""

import tomllib
from collections.abc import Sequence
from typing import Any

import typer

from steelyard.support.errors import InputError, suggestion


def _read(path: str) -> dict[str, Any]:
    from steelyard.data.text import read_bytes

    try:
        return tomllib.loads(read_bytes(path).decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"--config: {path} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"--config: {path} is not valid TOML: {error}.") from None


def _by_key(parameters: Sequence[Any]) -> dict[str, Any]:
    """Flags by their long names, and positional arguments by theirs, such as `files`."""
    keys = {each.name: each for each in parameters if each.param_type_name == "argument"}
    keys |= {flag[2:]: each for each in parameters for flag in each.opts if flag.startswith("--")}
    return {key: each for key, each in keys.items() if not each.is_eager}


def _as_typed(value: Any, parameter: Any, place: str) -> Any:
    """The value as it would come from the command line, so that it is checked in the same way."""
    if getattr(parameter, "is_flag", False):
        if not isinstance(value, bool):
            raise InputError(f"{place} is a switch. Write true or false, without quotes.")
        return value
    takes_several = parameter.multiple or parameter.nargs == -1
    values = value if takes_several and isinstance(value, list) else [value]
    if any(isinstance(each, list | dict) for each in values):
        raise InputError(f"{place} takes one value{', or a list of values' * takes_several}.")
    texts = [str(each).lower() if isinstance(each, bool) else str(each) for each in values]
    return texts if takes_several else texts[0]


def _use_as_defaults(ctx: typer.Context, path: str | None) -> None:
    if path is None or ctx.resilient_parsing:
        return
    parameters, defaults = _by_key(ctx.command.params), {}
    for key, value in _read(path).items():
        place = f"--config: in {path}, {key!r}"
        if key not in parameters:
            hint = suggestion(key, parameters) or " The keys are the long flags, without the --."
            raise InputError(f"{place} is not an option of {ctx.info_name}.{hint}")
        defaults[parameters[key].name] = _as_typed(value, parameters[key], place)
    ctx.default_map = defaults


CONFIG = typer.Option(
    None,
    "--config",
    metavar="FILE",
    help='Read options from TOML, as in truth = "label". Flags win.',
    callback=_use_as_defaults,
    is_eager=True,
)
