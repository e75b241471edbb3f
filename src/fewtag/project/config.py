"""Reading `FOLDER/fewtag.toml`: a table of options for each command."""

import tomllib
from pathlib import Path
from typing import Any

from fewtag.core.errors import InputError
from fewtag.project.declaration import did_you_mean
from fewtag.project.options import COMMANDS, options_of

CONFIG_NAME = "fewtag.toml"
Config = dict[str, dict[str, Any]]
"""For each command that has a table, its checked values by the options' names."""


def read_config(folder: Path) -> Config:
    path = folder / CONFIG_NAME
    if not path.is_file():
        return {}
    from fewtag.formats.read.text import decode_text, read_bytes

    try:
        text = decode_text(read_bytes(path))
    except InputError as error:
        cause = "save it as UTF-8" if "--encoding" in str(error) else error
        raise InputError(f"{path} cannot be read: {cause}") from None
    try:
        return {name: _table(name, table, folder) for name, table in tomllib.loads(text).items()}
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except RecursionError:
        raise InputError(f"{path} is nested too deeply") from None
    except ValueError as error:
        advice = "; put a Windows path in 'single quotes'" if "\\" in text else ""
        raise InputError(f"{path} is not valid TOML: {error}{advice}") from None


def _table(command: str, table: Any, folder: Path) -> dict[str, Any]:
    if not isinstance(table, dict):
        raise InputError(f"'{command}' belongs under a command's heading, such as [tag]")
    if command not in COMMANDS:
        raise InputError(f"there is no table [{command}]{did_you_mean(command, COMMANDS)}")
    return dict(_entry(command, key, value, folder) for key, value in table.items())


def _entry(command: str, key: str, value: Any, folder: Path) -> tuple[str, Any]:
    known = {name: x for x in options_of(command) for name in (x.key, x.opposite) if name}
    where, key = f"[{command}] {key}", key.replace("_", "-").removeprefix("--")
    if key not in known:
        raise InputError(f"{where} is no option of that command{did_you_mean(key, known)}")
    option = known[key]
    if not option.in_config:
        raise InputError(f"{where} can only be given on the command line")
    if option.kind is bool:
        if not isinstance(value, bool):
            raise InputError(f"{where} takes true or false, without quotes")
        return option.name, value != (key == option.opposite)
    if isinstance(value, list) and "," in option.metavar:
        value = ",".join(map(str, value))
    elif isinstance(value, dict) and option.keyed:
        value = [f"{name}={each}" for name, each in value.items()]
    values = value if isinstance(value, list) and option.many else [value]
    if any(isinstance(each, bool | list | dict) for each in values):
        raise InputError(f"{where} takes {'a list of values' if option.many else 'one value'}")
    texts = list(map(str, values))
    if option.is_path:
        texts = [x if x in option.words else str(folder / Path(x).expanduser()) for x in texts]
    try:
        return option.name, option.parse(texts if option.many else texts[0])
    except InputError as error:
        raise InputError(f"{where}: {error}") from None
