"""The list of tags that `--tags` names."""

from pathlib import Path
from unicodedata import normalize

from fewtag.core.errors import InputError
from fewtag.core.records import Tag
from fewtag.formats.read.builder import Spellings
from fewtag.formats.read.refusals import naming
from fewtag.formats.read.tabular.cells import unguard
from fewtag.formats.read.text import decode_text, read_bytes


def read_tags(path: Path, *, encoding: str | None = None) -> list[Tag]:
    """One tag a line, with an optional description after a tab. A repeated tag counts once."""
    spellings = Spellings()
    descriptions: dict[str, str] = {}
    with naming(path):
        for number, line in enumerate(decode_text(read_bytes(path), encoding).splitlines(), 1):
            text, _, description = line.strip().partition("\t")
            if name := spellings.spell(unguard(_unquoted(text)), f"line {number}"):
                description = " ".join(normalize("NFC", _unquoted(description)).split())
                descriptions[name] = descriptions.get(name) or description
        if not descriptions:
            raise InputError("there is no tag in it; write one tag a line")
    return [Tag(name, description) for name, description in descriptions.items()]


def _unquoted(text: str) -> str:
    """Without the quotes that a spreadsheet puts round text with a comma in it."""
    text = text.strip()
    inside = text[1:-1]
    if len(text) > 1 and text[0] == text[-1] == '"' and '"' not in inside.replace('""', ""):
        return inside.replace('""', '"')
    return text
