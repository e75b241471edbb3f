"""How tags are spelled and compared, and how they nest."""

import unicodedata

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


def leaf(tag: str) -> str:
    """`a|b|c` gives `c`."""
    return tag.rpartition(LEVEL_SEPARATOR)[2]
