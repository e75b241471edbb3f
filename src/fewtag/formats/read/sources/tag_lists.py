"""The list of tags that `--tags` names."""

from pathlib import Path
from unicodedata import normalize

from fewtag.core.errors import InputError
from fewtag.core.records import Tag
from fewtag.core.tags import LEVEL_SEPARATOR, leaf
from fewtag.formats.read.builder import Spellings
from fewtag.formats.read.refusals import naming
from fewtag.formats.read.sources.keyword_lists import listed_keywords
from fewtag.formats.read.tabular.cells import unguard
from fewtag.formats.read.text import decode_text, read_bytes


def read_tags(path: Path, *, encoding: str | None = None) -> list[Tag]:
    """One tag a line, or a keyword list from Lightroom or Bridge. A repeated tag counts once."""
    spellings = Spellings()
    descriptions: dict[str, str] = {}
    with naming(path):
        for listed in listed_keywords(decode_text(read_bytes(path), encoding)):
            text = LEVEL_SEPARATOR.join(unguard(_unquoted(level)) for level in listed.levels)
            if name := spellings.spell(text, f"line {listed.line}"):
                other_words = listed.synonyms and ", ".join([leaf(name), *listed.synonyms])
                description = _unquoted(listed.description) or other_words or ""
                description = " ".join(normalize("NFC", description).split())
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
