"""The options in force: what the state remembers, then fewtag.toml, then what was just given.

A value holds until it is changed or cleared, wherever it came from. So a key that leaves
fewtag.toml changes nothing, and a list only grows, unless it is cleared or an entry is taken out
of that list in fewtag.toml.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

from fewtag.core.errors import InputError
from fewtag.project.config import CONFIG_NAME, Config, read_config
from fewtag.project.options import (
    ENCODER,
    LOADED,
    REMEMBERED,
    Options,
    Request,
    parsed,
    remembered_named,
    request_for,
)
from fewtag.store.database import Database

EXCLUDED = "excluded_paths"
"""What `--exclude` matched at the last scan."""
_OPTIONS, _CONFIG = "options", "config"
_LAST_EXPORT = "last_export"
"""Where version 0.1 kept the options of keyword exports."""
_NO_MODEL = {"model_folder": None, "fixed_model": False, "earlier_model": None, "model_file": None}
_RELOADED = [
    name
    for name, option in REMEMBERED.items()
    if option.group != ENCODER and name not in ("bands", "window")
]
_RELOADED.remove("method")
"""A process that is running keeps its encoder, its bands and window, and its method."""


class Settings:
    def __init__(self, database: Database) -> None:
        self.database = database
        self.remembers = True
        """Whether `remember` stores anything."""
        self.given: dict[str, Any] = {}
        """The remembered options that were named for this process."""
        self._folder: Path | None = None
        self._config: Config = {}
        self._config_seen: Config = self._stored(_CONFIG, {})
        """The remembered options in fewtag.toml, as they were when last applied."""
        self._trial: dict[str, Any] = {}
        self._own = self._kept = self.options = self._stored_options()
        """`options` are those in force: the collection's own, and a trial's on top."""

    def begin(self, folder: Path, given: Mapping[str, Any], command: str = "") -> None:
        """Apply what is new in the folder's fewtag.toml, all of a command's table, and `given`."""
        self._folder, self.given = folder, parsed(given)
        self._read_config(REMEMBERED)
        self.choose(**self.preview(given, command))

    def reload(self) -> None:
        """Take up what fewtag.toml, or another process, has changed in the meantime."""
        if self.database.path.exists():
            stored = self._stored_options()
            stored = replace(self._kept, **{name: getattr(stored, name) for name in _RELOADED})
            if stored != self._kept:
                self._set(_with_changes(self._own, self._kept, stored))
                self._kept = stored
        self._read_config(_RELOADED)

    def table(self, command: str) -> dict[str, Any]:
        """The remembered options in a command's table of fewtag.toml."""
        return {name: x for name, x in self._config.get(command, {}).items() if name in REMEMBERED}

    def request(self, command: str) -> Request:
        """What fewtag.toml asks of a command."""
        return request_for(command, self._config.get(command, {}))

    def preview(self, given: Mapping[str, Any], command: str = "") -> dict[str, Any]:
        """The values that a command's table and these would lead to.

        None leaves an option as it is. A list adds to the one that holds, and an empty list
        clears it.
        """
        values = {name: x for name, x in self.table(command).items() if not REMEMBERED[name].many}
        for name, value in parsed(given).items():
            option, held = REMEMBERED[name], getattr(self._own, name)
            values[name] = option.joined(held, value) if option.many and value else value
        return values

    def give(self, **given: Any) -> None:
        """Take options from a person, by the rules of `preview`."""
        self.choose(**self.preview(given))

    def clear(self, keys: Sequence[str]) -> None:
        """Set options back to their defaults."""
        for option in (remembered_named(x) for x in keys if x.removeprefix("--") not in LOADED):
            for command, table in self._config_seen.items():
                if table.get(option.name):
                    raise InputError(
                        f"{CONFIG_NAME} sets {option.key} under [{command}]: remove it there first"
                    )
            self.given.pop(option.name, None)
            self.choose(**{option.name: option.default})
        if "exclude-check" in keys and self._stored(EXCLUDED, None):
            self.database.remember(EXCLUDED, {})

    def choose(self, **options: Any) -> None:
        """Set these very values. A model from a file goes with the encoder that it was made for."""
        if options.get("encoder", self._own.encoder) != self._own.encoder:
            options = _NO_MODEL | {"layers": self._own.layers is not False} | options
        self._set(replace(self._own, **options))

    def try_out(self, **options: Any) -> None:
        """Set options that are never remembered, until `end_trial`."""
        self._trial |= options
        self._set(self._own)

    def end_trial(self, *names: str) -> None:
        """Drop these of the trial's options, or all."""
        self._trial = {name: x for name, x in self._trial.items() if names and name not in names}
        self._set(self._own)

    @property
    def trial(self) -> Mapping[str, Any]:
        return self._trial

    def remember(self) -> None:
        """Store what this process has changed, and keep what others have changed meanwhile."""
        if not self.remembers:
            return
        with self.database.transaction():
            options = _with_changes(self._stored_options(), self._kept, self._own)
            self.database.remember(_OPTIONS, asdict(options))
            self.database.remember(_CONFIG, self._config_seen)
        self._kept = self._own

    def remember_exclusions(self) -> None:
        """Store the globs that were added to `exclude`, and no other change."""
        with self.database.transaction():
            stored = self._stored_options()
            exclude = REMEMBERED["exclude"].joined(stored.exclude, self._own.exclude)
            self.database.remember(_OPTIONS, asdict(replace(stored, exclude=exclude)))

    def _set(self, own: Options) -> None:
        self._own, self.options = own, replace(own, **self._trial)

    def _stored(self, name: str, default: Any) -> Any:
        return self.database.setting(name, default) if self.database.path.exists() else default

    def _stored_options(self) -> Options:
        if not (stored := self._stored(_OPTIONS, None)):
            return Options()
        stored = {
            "detail": None,
            "layers": None,
            **self._stored(_LAST_EXPORT, {}),
            **stored,
            "limit": None,
        }
        known = {each.name: stored[each.name] for each in fields(Options) if each.name in stored}
        known |= {name: tuple(x) for name, x in known.items() if isinstance(x, list)}
        return Options(**known)

    def _read_config(self, names: Iterable[str]) -> None:
        if self._folder is None:
            return
        self._config, seen = read_config(self._folder), self._config_seen
        # The options of [search] are never remembered. Where the others disagree, [tag] wins.
        commands = sorted(set(self._config) - {"search"}, key=lambda name: (name == "tag", name))
        self._config_seen = {command: self.table(command) for command in commands}
        changes: dict[str, Any] = {}
        for command, table in self._config_seen.items():
            before = seen.get(command, {})
            for name in set(table).intersection(names):
                if REMEMBERED[name].many:
                    now = changes.get(name, getattr(self._own, name))
                    dropped = set(before.get(name, ())) - set(table[name])
                    kept = [x for x in now if x not in dropped]
                    changes[name] = REMEMBERED[name].joined(kept, table[name])
                elif name not in self.given and before.get(name, ...) != table[name]:
                    changes[name] = table[name]
        # The page reloads in one thread while another may choose, so only real changes are set.
        if changes := {name: x for name, x in changes.items() if x != getattr(self._own, name)}:
            self.choose(**changes)


def _with_changes(target: Options, old: Options, new: Options) -> Options:
    """`target`, changed as `old` was changed into `new`."""
    changes = {}
    for name, value in vars(new).items():
        if value != (was := getattr(old, name)):
            if isinstance(value, tuple):
                others = [x for x in getattr(target, name) if x not in was]
                value = REMEMBERED[name].joined(others, value)
            changes[name] = value
    return replace(target, **changes)
