"""Making a command from a function, with the flags that the options' declarations give it."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from fewtag.cli.terminal import say, showing_progress
from fewtag.export.registry import FORMATS
from fewtag.project.config import CONFIG_NAME, read_config
from fewtag.project.declaration import Lifetime, Option
from fewtag.project.options import DECLARED, REMEMBERED, Request, options_of, parsed, request_for

if TYPE_CHECKING:
    from fewtag.collection import Collection

Folder = Annotated[
    Path,
    typer.Argument(
        metavar="FOLDER",
        help="The images, subfolders included. Its fewtag.toml holds standing options.",
    ),
]


@dataclass(frozen=True)
class Call:
    """One use of a command."""

    command: str
    flags: dict[str, Any]
    """The options that were typed, by name."""
    folder: Path | None = None

    @cached_property
    def request(self) -> Request:
        """The flags, on top of the command's table in fewtag.toml."""
        table = read_config(self.folder).get(self.command, {}) if self.folder else {}
        if used := [x for x in table if x not in self.flags or DECLARED[x].many]:
            say(f"From {CONFIG_NAME}: {', '.join(DECLARED[name].flag for name in used)}.")
        return request_for(self.command, table, parsed(self.flags))

    @property
    def choices(self) -> dict[str, Any]:
        """The flags that are remembered."""
        return {name: value for name, value in self.flags.items() if name in REMEMBERED}

    @contextmanager
    def opened(self, *, remember: bool = True, choose: bool = True) -> Iterator["Collection"]:
        """The collection, with its progress shown. Without `choose`, `choices` are not applied."""
        assert self.folder
        request = self.request
        with showing_progress() as progress:
            from fewtag.collection import Collection

            running = {"device": request.device, "jobs": request.jobs, "remember": remember}
            with Collection(self.folder, request.state, progress=progress, **running) as collection:  # type: ignore[arg-type]
                workspace = collection.workspace
                workspace.settings.clear(request.clear)
                workspace.settings.begin(
                    workspace.folder, self.choices if choose else {}, self.command
                )
                # The commands that take --device are there to encode; the others only if told to.
                encodes = self.command in DECLARED["device"].commands
                workspace.may_encode_again = encodes or "encoder" in self.flags
                yield collection


class _GroupedHelp(TyperCommand):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        groups: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                other = "Arguments" if parameter.param_type_name == "argument" else "Running"
                group = getattr(parameter, "rich_help_panel", None)
                groups.setdefault(group if isinstance(group, str) else other, []).append(record)
        if self.name in DECLARED["format"].commands:
            groups["Formats"] = [(name, format.title) for name, format in FORMATS.items()]
        for group, records in groups.items():
            with formatter.section(group):
                formatter.write_dl(records, col_max=24)

    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        with formatter.section("Example"):
            formatter.write(f"  {self.epilog}\n")


def add_command(app: typer.Typer, function: Callable[..., None], example: str) -> None:
    """The function takes a `Call`, and then the command's positional arguments."""
    name, options = function.__name__, options_of(function.__name__)
    _, *arguments = inspect.signature(function).parameters.values()

    def command(**values: Any) -> None:
        positional = {each.name: values.pop(each.name) for each in arguments}
        flags = {x[2:]: value for x, value in values.items() if value not in (None, [], ())}
        function(Call(name, flags, positional.get("folder")), **positional)

    parameters = [*arguments, *map(_parameter, options)]
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {each.name: each.annotation for each in parameters}
    summary = inspect.getdoc(function)
    app.command(name, cls=_GroupedHelp, help=summary, short_help=summary, epilog=example)(command)


def help_of(option: Option) -> str:
    """The option's own sentence, then its choices, its default and its lifetime."""
    parts = [option.help]
    if choices := tuple(FORMATS) if option.name == "format" else option.choices:
        parts.append(f"One of {', '.join(choices[:-1])} or {choices[-1]}.")
    if option.kind is not bool and option.default not in (None, ()):
        parts.append(f"The default is {option.default}.")
    if option.many:
        parts.append("Repeatable.")
    if option.lifetime is Lifetime.REMEMBERED:
        ends = option.cleared_by and not (option.opposite or option.default)
        parts.append(f"Remembered until {option.cleared_by}." if ends else "Remembered.")
    elif option.lifetime is Lifetime.TRIAL:
        parts.append("A trial: the folder's own tags, options and model stay as they are.")
    return " ".join(parts)


def _parameter(option: Option) -> inspect.Parameter:
    """Values arrive as text, so that flags, keys and keywords all meet the same checks."""
    flag = f"{option.flag}/--{option.opposite}" if option.opposite else option.flag
    info = typer.Option(
        *filter(None, (option.short, flag)),
        metavar=None if option.kind is bool else option.metavar or "NAME",
        help=help_of(option),
        show_default=False,
        rich_help_panel=option.group,
    )
    kind: Any = bool if option.kind is bool else list[str] if option.many else str
    # The prefix keeps an option apart from a positional argument of the same name.
    return inspect.Parameter(
        f"o_{option.name}",
        inspect.Parameter.KEYWORD_ONLY,
        default=None,
        annotation=Annotated[kind | None, info],
    )
