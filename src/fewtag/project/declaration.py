"""What an option's declaration holds, and how a value is checked against it.

An option is a dataclass field made by `option`. Its flag, its key in fewtag.toml, the checks of
its Python keyword and its line in `status` all follow from that. Only the standard library is
imported here, so that `--help` is quick.
"""

import difflib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from enum import StrEnum
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

from fewtag.core.errors import InputError

_EXPECTED = {bool: "true or false", int: "a whole number", float: "a number"}


class Lifetime(StrEnum):
    RUN = "this run"
    REMEMBERED = "remembered"
    TRIAL = "trial"


@dataclass(frozen=True)
class Option:
    help: str
    commands: tuple[str, ...]
    group: str
    """The heading in `--help`."""
    lifetime: Lifetime
    metavar: str = ""
    key: str = ""
    """The flag without its dashes, which is also the key in fewtag.toml."""
    short: str = ""
    opposite: str = ""
    """The key that turns a switch off."""
    cleared_by: str = ""
    """The flag that ends it. For a field of `Options`, that is `--clear KEY`."""
    check: Callable[[Any], Any] | None = None
    """Raises InputError for a wrong value, and returns the value in its normal form."""
    least: float | None = None
    keyed: bool = False
    """Its entries are KEY=VALUE, and a new one replaces that of the same key."""
    shapes_model: bool = False
    """Whether a change makes the fitted model stale."""
    is_path: bool = False
    """In fewtag.toml, a path is relative to the folder."""
    words: tuple[str, ...] = ()
    """Values that are not paths."""
    in_config: bool = True
    variants: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """Where a command has its own `help` or `default`."""
    # The rest is read from the field.
    name: str = ""
    default: Any = None
    kind: type = str
    choices: tuple[str, ...] = ()
    many: bool = False

    @property
    def flag(self) -> str:
        return f"--{self.key}" if len(self.key) > 1 else f"-{self.key}"

    def of(self, command: str) -> "Option":
        return replace(self, **self.variants.get(command, {}))

    def parse(self, value: Any) -> Any:
        """The value in the option's own type, from a flag's text, fewtag.toml or Python."""
        if value is None:
            return None
        if not self.many:
            return self._parse_one(value)
        if isinstance(value, str) or not isinstance(value, Iterable):
            raise InputError(f"give a list for {self.name}, not one {type(value).__name__}")
        values = tuple(dict.fromkeys(map(self._parse_one, value)))
        if "" in values:
            raise InputError(f"{self.flag} was given an empty {self.metavar}")
        return values

    def joined(self, first: Iterable[str], second: Iterable[str]) -> tuple[str, ...]:
        """The entries of a list, with more added."""
        entries = {x.rpartition("=")[0] if self.keyed else x: x for x in (*first, *second)}
        return tuple(entries.values())

    def as_flags(self, value: Any) -> list[str]:
        """The words of a command line that give this value."""
        if self.kind is bool:
            return [self.flag if value else f"--{self.opposite}"]
        values = value if self.many else [f"{value:g}" if self.kind is float else value]
        return [word for each in values for word in (self.flag, str(each))]

    def _parse_one(self, given: Any) -> Any:
        try:
            value = self.kind(given)
            # Converting must not change a value, as it would "no" to True or 2.5 to 2.
            if self.kind in (bool, int) and value != (
                int(given) if self.kind is int and isinstance(given, str) else given
            ):
                raise ValueError
        except (TypeError, ValueError, OverflowError):
            expected = _EXPECTED.get(self.kind, "a path")
            raise InputError(f"{self.flag} takes {expected}, not '{given}'") from None
        if self.choices and value not in self.choices:
            raise InputError(f"there is no {self.key} '{value}': use {', '.join(self.choices)}")
        if self.least is not None and not self.least <= value < float("inf"):
            raise InputError(f"{self.flag} must be at least {self.least:g}, not {value}")
        return self.check(value) if self.check else value


def option(default: Any, help: str, commands: str, group: str, **details: Any) -> Any:
    """Declare a field as an option of these commands, which are parted by spaces."""
    declared = {"help": help, "commands": tuple(commands.split()), "group": group, **details}
    return field(default=default, metadata={"option": declared})


def declared_in(record: type, lifetime: Lifetime) -> dict[str, Option]:
    """The options among a dataclass's fields. They have this lifetime unless they state another."""
    found = {}
    for each in fields(record):
        if "option" not in each.metadata:
            continue
        kind: Any = each.type
        if get_origin(kind) in (Union, UnionType):
            (kind,) = set(get_args(kind)) - {NoneType}
        many, choices = get_origin(kind) is tuple, get_origin(kind) is Literal
        derived = {
            "name": each.name,
            "default": each.default,
            "key": each.name.replace("_", "-"),
            "lifetime": lifetime,
            "kind": str if many or choices else kind,
            "many": many,
            "choices": get_args(kind) if choices else (),
            "is_path": kind is Path,
        } | each.metadata["option"]
        if lifetime is Lifetime.REMEMBERED:
            derived["cleared_by"] = f"--clear {derived['key']}"
        found[each.name] = Option(**derived)
    return found


def did_you_mean(name: str, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(name, list(known), n=1)
    return f"; did you mean {close[0]}?" if close else ""
