"""`FOLDER/fewtag.toml`: defaults for each command's options, which flags override."""

import difflib
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal, get_args, get_origin, get_type_hints

import typer

from fewtag.cli.terminal import say
from fewtag.core.errors import InputError

CONFIG_NAME = "fewtag.toml"
_SOURCES_BY_WORD = ("keywords", "folders")
_ONE_OFF = ("undo", "forget", "help")
"""Options that would take something back in every run."""


def take_defaults(context: typer.Context, folder: Path) -> Path:
    """The callback of the FOLDER argument, which is parsed before any option."""
    if defaults := read_config(context, folder).get(context.command.name or ""):
        context.default_map = defaults
        flags = {each.name: each.opts[-1] for each in context.command.params}
        say(f"From {CONFIG_NAME}: {', '.join(flags[name] for name in defaults)}.")
    return folder


def given_by(context: typer.Context, name: str) -> Literal["flag", "file"] | None:
    """Where an option's value came from, unless it is the built-in default."""
    source = getattr(context.get_parameter_source(name), "name", None)
    return "flag" if source == "COMMANDLINE" else "file" if source == "DEFAULT_MAP" else None


def read_config(context: typer.Context, folder: Path) -> dict[str, dict[str, Any]]:
    """For each command that has a table, its values by the names of its parameters."""
    path = folder / CONFIG_NAME
    if not path.is_file():
        return {}
    commands = getattr(context.find_root().command, "commands", {})
    try:
        tables = tomllib.loads(_text_of(path))
        config = {}
        for name, table in tables.items():
            if not isinstance(table, dict):
                raise InputError(f"'{name}' belongs under a command's heading, such as [tag]")
            if name not in commands:
                raise InputError(f"there is no command [{name}]{_hint(name, commands)}")
            config[name] = dict(_entry(commands[name], *each, folder) for each in table.items())
    except tomllib.TOMLDecodeError as error:
        advice = "; put a Windows path in 'single quotes'" if "\\" in _text_of(path) else ""
        raise InputError(f"{path} is not valid TOML: {error}{advice}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return config


def _text_of(path: Path) -> str:
    from fewtag.formats.read.text import decode_text, read_bytes

    return decode_text(read_bytes(path), None)


def _entry(command: Any, key: str, value: Any, folder: Path) -> tuple[str, Any]:
    """The parameter that a key names, with its value as the command line would give it."""
    options = {
        flag.removeprefix("--"): (option, flag in option.secondary_opts)
        for option in command.params
        for flag in (*option.opts, *option.secondary_opts)
        if flag.startswith("--")
    }
    where, name = f"[{command.name}] {key}", key.replace("_", "-").removeprefix("--")
    if name in _ONE_OFF:
        raise InputError(f"{where} can only be given on the command line")
    if name not in options:
        raise InputError(f"{where} is no option of that command{_hint(name, options)}")
    option, is_negation = options[name]
    if option.is_flag:
        if not isinstance(value, bool):
            raise InputError(f"{where} takes true or false, without quotes")
        return option.name, value != is_negation
    values = value if isinstance(value, list) and option.multiple else [value]
    if any(isinstance(each, bool | list | dict) for each in values):
        raise InputError(f"{where} takes {'a list of values' if option.multiple else 'one value'}")
    texts = [str(each) for each in values]
    kind = get_type_hints(command.callback)[option.name]
    if get_origin(kind) is Literal and texts[0] not in get_args(kind):
        raise InputError(f"{where} is one of {', '.join(get_args(kind))}, not '{texts[0]}'")
    if Path in (kind, *get_args(kind)) or name == "labels":
        words = _SOURCES_BY_WORD if name == "labels" else ()
        texts = [text if text in words else str(folder / Path(text).expanduser()) for text in texts]
    return option.name, texts if option.multiple else texts[0]


def _hint(name: str, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(name, list(known), n=1)
    return f"; did you mean {close[0]}?" if close else ""
