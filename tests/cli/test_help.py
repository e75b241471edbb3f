import shlex

import pytest
from typer.main import get_command

from fewtag.cli.app import app

COMMANDS = get_command(app).commands


@pytest.fixture(autouse=True)
def narrow_terminal(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")


@pytest.mark.parametrize("name", COMMANDS)
def test_every_option_is_named_in_full_and_a_switch_asks_for_no_value(cli, name):
    words = cli(name, "--help").out.replace(",", " ").split()
    names = {x for option in COMMANDS[name].params for x in option.opts + option.secondary_opts}
    assert {x for x in names if x.startswith("-")} <= set(words)
    assert "<bool>" not in words


@pytest.mark.parametrize("name", COMMANDS)
def test_options_are_grouped_and_the_example_parses(cli, name):
    text = cli(name, "--help").out
    assert "\nRunning:\n" in text and "\nOptions:\n" not in text
    program, command, *arguments = shlex.split(text.split("\nExample:\n")[1])
    assert (program, command) == ("fewtag", name)
    COMMANDS[name].make_context(name, arguments)


def test_every_command_is_described_in_full(cli):
    text = " ".join(cli("--help").out.split())
    for name, command in COMMANDS.items():
        assert f"{name} {command.help}" in text
