"""MkDocs hooks that fill in the parts of the manual that come from the code.

`<!-- options: COMMAND -->` becomes the table of a command's options, and `<!-- api: NAME... -->`
the docstrings of those public names.
"""

import html
import inspect
import re
from operator import attrgetter
from pathlib import Path

from pygments.formatters import HtmlFormatter
from typer.main import get_command

import fewtag
from fewtag.cli.app import app

COMMANDS = get_command(app).commands
CHANGELOG = Path(__file__).parents[2] / "CHANGELOG.md"


def on_files(files, config):
    # Imported here because the tests use this module without MkDocs.
    from mkdocs.structure.files import File

    text = CHANGELOG.read_text(encoding="utf-8").replace("](docs/", "](")
    files.append(File.generated(config, "changelog.md", content=text))
    colours = HtmlFormatter().get_style_defs(".highlight")
    files.append(File.generated(config, "pygments.css", content=colours))


def on_page_markdown(markdown, **_context):
    markdown = re.sub(r"<!-- options: (\w+) -->", lambda m: options_table(m[1]), markdown)
    return re.sub(r"<!-- api: (.+) -->", lambda m: "\n".join(map(entry, m[1].split())), markdown)


def options_table(name):
    command = COMMANDS[name]
    context = command.context_class(command, info_name=f"fewtag {name}")
    rows = ["| Option | Meaning |", "|---|---|"]
    for parameter in command.params:
        if record := parameter.get_help_record(context):
            flags, meaning = record
            spellings = " ".join(f"`{flag}`" for flag in re.split(", | / ", flags))
            rows.append(f"| {spellings} | {plain_text(meaning)} |")
    return "\n".join(rows)


def plain_text(text):
    """Help is not Markdown, so its `*` and `|` must stay as they are."""
    escaped = re.sub(r"[\\*_|\[\]]", r"\\\g<0>", html.escape(" ".join(text.split()), quote=False))
    return re.sub(r"(?<![\w-])--[a-z][a-z-]*", r"`\g<0>`", escaped)


def entry(name):
    """mkdocstrings cannot follow the lazy imports of `fewtag`, so it gets the defining module."""
    value = attrgetter(name)(fewtag)
    return (
        f"::: {value.__module__}.{value.__qualname__}\n    options: {{members: {members(value)}}}\n"
    )


def members(value):
    """The public methods and properties that fewtag defines, in the order of the source."""
    bases = value.__mro__ if inspect.isclass(value) else ()
    names = [
        name
        for base in bases
        if base.__module__.startswith("fewtag")
        for name, member in vars(base).items()
        if not name.startswith("_") and not name.endswith("_request")
        if inspect.isfunction(member) or isinstance(member, property | classmethod)
    ]
    if value is fewtag.Collection:  # Its methods without an example serve the commands.
        names = [name for name in names if ">>>" in (getattr(value, name).__doc__ or "")]
    return list(dict.fromkeys(names))
