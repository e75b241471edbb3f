"""Between tags and the three XMP fields in which photo managers keep keywords."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from fewtag.core.hierarchy import is_below
from fewtag.core.tags import LEVEL_SEPARATOR, ancestors, clean_tag, leaf, tag_key

SUBJECT = "dc:subject"
"""Flat. IPTC keywords and XPKeywords count as part of it."""
HIERARCHY = "lr:hierarchicalSubject"
TAGS_LIST = "digiKam:TagsList"
FIELDS = (SUBJECT, HIERARCHY, TAGS_LIST)

Entries = Mapping[str, Sequence[str]]
"""The texts in each of the `FIELDS`."""

# TagsList nests at a slash and darktable splits at a comma. Neither has a way to escape one.
SLASH_STAND_IN = "\N{DIVISION SLASH}"
COMMA_STAND_IN = "\N{SINGLE LOW-9 QUOTATION MARK}"
_PLAIN = str.maketrans({SLASH_STAND_IN: "/", COMMA_STAND_IN: ","})
_DIGIKAM_ROOT = "_Digikam_root_tag_/"
_APPLICATIONS_OWN = ("darktable|", "_digikam_internal_tags_")


@lru_cache(maxsize=100_000)
def key(text: str) -> str:
    """Equal for the spellings of one keyword."""
    return tag_key(text.translate(_PLAIN))


def keys(texts: Iterable[str]) -> set[str]:
    """The `key` of each."""
    return set(map(key, texts))


def level_keys(tags: Iterable[str]) -> set[str]:
    """The `key` of each level of each tag."""
    return {level for tag in tags for level in key(tag).split(LEVEL_SEPARATOR)}


def distinct(texts: Iterable[str]) -> list[str]:
    """The first spelling of each keyword, in order."""
    first: dict[str, str] = {}
    for text in texts:
        first.setdefault(key(text), text)
    return [text for text_key, text in first.items() if text_key]


def joined(sources: Sequence[Entries]) -> Entries:
    """The union of several files' entries."""
    return {name: distinct(text for each in sources for text in each[name]) for name in FIELDS}


def whole_set(entries: Entries) -> list[str]:
    """Every keyword once, with `|` between its levels."""
    # Where another field has the same slashes inside a name, they are not levels.
    spelled = keys(
        text.replace(LEVEL_SEPARATOR, "/") for text in (*entries[HIERARCHY], *entries[SUBJECT])
    )
    listed = [text.removeprefix(_DIGIKAM_ROOT) for text in entries[TAGS_LIST]]
    nested = [
        *entries[HIERARCHY],
        *(
            text.replace("/", LEVEL_SEPARATOR)
            for text in listed
            if "/" not in text or key(text) not in spelled
        ),
        *(text for text in entries[SUBJECT] if LEVEL_SEPARATOR in text),
    ]
    levels = level_keys(nested)
    # Windows puts the whole path in the flat field too, with slashes.
    levels |= keys(text.replace(LEVEL_SEPARATOR, "/") for text in nested)
    alone = [text for text in entries[SUBJECT] if key(text) not in levels]
    return distinct(map(clean_tag, nested + alone))


def as_tags(entries: Entries) -> list[str]:
    """The keywords that describe the picture, each only with its longest hierarchy."""
    keywords = whole_set(entries)
    lower_levels = level_keys(text.partition(LEVEL_SEPARATOR)[2] for text in keywords)
    return [
        text.translate(_PLAIN)
        for text in keywords
        if key(text) not in lower_levels and not key(text).startswith(_APPLICATIONS_OWN)
    ]


def covered(entries: Entries) -> set[str]:
    """The `key` of each tag that these keywords make needless."""
    known = whole_set(entries)
    return keys(known) | level_keys(known) | keys(up for tag in known for up in ancestors(tag))


def out_from_under(keyword: str, parent: str) -> str:
    """The tag that a keyword stands for, where guesses are filed beneath `parent`."""
    if not (parent and is_below(keyword, parent)):
        return keyword
    return keyword.split(LEVEL_SEPARATOR, parent.count(LEVEL_SEPARATOR) + 1)[-1]


def spell(tags: Sequence[str]) -> Entries:
    """How each field holds these tags."""
    return {
        SUBJECT: [leaf(tag) for tag in tags],
        HIERARCHY: list(tags),
        TAGS_LIST: [tag.replace("/", SLASH_STAND_IN).replace(LEVEL_SEPARATOR, "/") for tag in tags],
    }


def spell_whole_set(entries: Entries) -> Entries:
    """How each field holds all the keywords that are in any."""
    spelled = spell(whole_set(entries))
    flat = [clean_tag(text) for text in entries[SUBJECT] if LEVEL_SEPARATOR not in text]
    return {**spelled, SUBJECT: [*flat, *spelled[SUBJECT]]}


def spread_levels(entries: Entries, tags: Sequence[str]) -> set[str]:
    """The levels of those nested `tags` whose every level is a flat keyword.

    Lightroom and darktable can spread a tag out like that when they save.
    """
    flat = keys(entries[SUBJECT])
    return level_keys(tag for tag in tags if LEVEL_SEPARATOR in tag and level_keys([tag]) <= flat)


def without(entries: Entries, tags: Sequence[str], spelled: Entries) -> Entries:
    """`entries` less those `spelled`, and less the flat keywords that only `tags` account for."""
    gone = {name: keys(spelled[name]) for name in FIELDS}
    tag_keys = keys(tags)
    others = [text for text in entries[HIERARCHY] if key(text) not in tag_keys]
    gone[SUBJECT] |= spread_levels(entries, tags) - level_keys(others)
    return {name: [t for t in entries[name] if key(t) not in gone[name]] for name in FIELDS}
