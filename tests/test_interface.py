"""What the manual offers to programs only grows. `interface.json` holds all that was released.

To add what is new to that file: python -m tests.test_interface
"""

import inspect
import json
from pathlib import Path

import pytest
from typer.main import get_command

import fewtag
from fewtag.cli.app import app
from fewtag.export.registry import FORMATS
from fewtag.project.options import options_of

PINNED = Path(__file__).with_name("interface.json")
NOT_FOR_PROGRAMS = {"Box.clipped", "Box.part", "graphs.Representation"}
"""Reachable, but not in the manual."""


def arguments_of(function):
    """`name@place` if it can be given by position, and `name=` if it is optional."""
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    for place, parameter in enumerate(parameters):
        positional = parameter.kind is parameter.POSITIONAL_OR_KEYWORD
        yield f"{parameter.name}@{place}" if positional else parameter.name
        if parameter.default is not parameter.empty:
            yield f"{parameter.name}="


def python_names():
    public = {name: getattr(fewtag, name) for name in fewtag.__all__ if name != "graphs"}
    public |= {f"graphs.{name}": getattr(fewtag.graphs, name) for name in fewtag.graphs.__all__}
    for name, value in public.items():
        is_error = inspect.isclass(value) and issubclass(value, Exception)
        if name not in NOT_FOR_PROGRAMS:
            yield name, [] if is_error else list(arguments_of(value))
        for base in value.__mro__ if inspect.isclass(value) else ():
            for attribute, member in vars(base).items():
                full = f"{name}.{attribute}"
                ours = base.__module__.startswith("fewtag") and not attribute.startswith("_")
                if ours and full not in NOT_FOR_PROGRAMS and not full.endswith("_request"):
                    if inspect.isfunction(member):
                        yield full, list(arguments_of(getattr(value, attribute)))
                    elif isinstance(member, property):
                        yield full, []


def commands():
    """An option is followed by the values that it takes, if they are few."""
    for name, command in get_command(app).commands.items():
        facts = [flag for x in command.params for flag in (*x.opts, *x.secondary_opts)]
        facts = [flag for flag in facts if flag.startswith("-")]
        for option in options_of(name):
            choices = FORMATS if option.name == "format" else option.choices
            facts += [f"{option.flag} {choice}" for choice in choices]
        yield f"fewtag {name}", facts


def interface():
    return dict([*python_names(), *commands()])


def lacking(wanted, found):
    return [name for name in wanted if name not in found] + [
        f"{name}: {fact}"
        for name, facts in wanted.items()
        for fact in facts
        if fact not in found.get(name, facts)
    ]


@pytest.fixture(scope="module")
def both():
    return json.loads(PINNED.read_text(encoding="utf-8")), interface()


def test_nothing_that_was_released_is_gone_or_has_moved(both):
    released, current = both
    assert lacking(released, current) == []


def test_all_that_is_new_is_pinned(both):
    released, current = both
    assert lacking(current, released) == []


if __name__ == "__main__":
    released = json.loads(PINNED.read_text(encoding="utf-8"))
    for name, facts in interface().items():
        released[name] = list(dict.fromkeys([*released.get(name, ()), *facts]))
    lines = [f"  {json.dumps(name)}: {json.dumps(facts)}" for name, facts in released.items()]
    PINNED.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
