"""How tags are spelled and compared, and how they nest."""

import unicodedata
from collections.abc import Sequence

LEVEL_SEPARATOR = "|"
MAX_TAGS = 20_000


def clean_tag(text: str) -> str:
    """The spelling that is shown: composed Unicode, single spaces, no NUL, no empty level."""
    levels = unicodedata.normalize("NFC", text.replace("\0", " ")).split(LEVEL_SEPARATOR)
    return LEVEL_SEPARATOR.join(filter(None, (" ".join(level.split()) for level in levels)))


def tag_key(text: str) -> str:
    """Equal for tags that differ only in case, spacing or Unicode form."""
    return unicodedata.normalize("NFC", clean_tag(text).casefold())


def ancestors(tag: str) -> list[str]:
    """`a|b|c` gives `a` and `a|b`."""
    levels = tag.split(LEVEL_SEPARATOR)
    return [LEVEL_SEPARATOR.join(levels[:depth]) for depth in range(1, len(levels))]


def most_specific(tags: Sequence[str]) -> list[str]:
    """`a`, `a|b` and `c` give `a|b` and `c`."""
    above = {tag_key(ancestor) for tag in tags for ancestor in ancestors(tag)}
    return [tag for tag in tags if tag_key(tag) not in above]


def leaf(tag: str) -> str:
    """`a|b|c` gives `c`."""
    return tag.rpartition(LEVEL_SEPARATOR)[2]
