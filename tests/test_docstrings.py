"""Every public name has an example in its docstring, and every example runs."""

import doctest
import inspect
import re

import pytest

import fewtag
from tests.test_interface import NOT_FOR_PROGRAMS

PUBLIC = {name: getattr(fewtag, name) for name in fewtag.__all__ if name != "graphs"} | {
    f"graphs.{name}": getattr(fewtag.graphs, name) for name in fewtag.graphs.__all__
}
MEMBERS = {
    f"{name}.{attribute}": member
    for name, value in PUBLIC.items()
    if inspect.isclass(value)
    for base in reversed(value.__mro__)
    if base.__module__.startswith("fewtag")
    for attribute, member in vars(base).items()
    if not attribute.startswith("_") and f"{name}.{attribute}" not in NOT_FOR_PROGRAMS
    if inspect.isfunction(member) or isinstance(member, property)
}
DOCSTRINGS = {name: value.__doc__ or "" for name, value in (PUBLIC | MEMBERS).items()}


@pytest.mark.parametrize("name", [*PUBLIC, *(x for x in MEMBERS if x.startswith("Collection."))])
def test_there_is_an_example(name):
    assert re.search(r"^Examples\n-{8}\n.*>>> ", inspect.cleandoc(DOCSTRINGS[name]), re.M | re.S)


@pytest.mark.parametrize("name", [name for name, text in DOCSTRINGS.items() if ">>>" in text])
def test_the_example_runs(name, tmp_path, monkeypatch, reads):
    """A method's example goes on from that of its class."""
    monkeypatch.chdir(tmp_path)
    runner = doctest.DocTestRunner(
        False, optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    )
    names = {}
    for part in [name.rpartition(".")[0], name] if name in MEMBERS else [name]:
        example = doctest.DocTestParser().get_doctest(DOCSTRINGS[part], names, part, None, None)
        assert runner.run(example, clear_globs=False).failed == 0
        names = example.globs
