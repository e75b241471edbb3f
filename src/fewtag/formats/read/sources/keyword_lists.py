"""Keyword lists as Lightroom and Bridge export them, and as people type them."""

import re
from dataclasses import dataclass, field

_COMMENT = re.compile(r"#+(?!\d)|//|[-=_*]{3,}$")
"""`#1` is a name."""
_WORDS_FOR_A_LIST = r"(tag|keyword|label|class|vocabulary)(s|es)?([ _](list|names?))?"
_TITLE = re.compile(
    rf"((my|our|all|photo|image|lightroom|bridge|the) )*{_WORDS_FOR_A_LIST}( (for|of|from) .*)?:?"
    r"|.*\b(keywords|keyword list|tag list|vocabulary)\b.*"
    r"|(name|tag|keyword|label|class)s?\tdescriptions?",
    re.IGNORECASE,
)
_UNDERLINE = re.compile(r"[-=]{3,}")


@dataclass
class ListedKeyword:
    line: int
    levels: list[str]
    """Its parents' names, then its own."""
    description: str
    synonyms: list[str] = field(default_factory=list)


def listed_keywords(text: str) -> list[ListedKeyword]:
    """The keywords of a list with one a line, and an optional description after a tab.

    An indented line is below the last that is indented less. A `[category]` or `Heading:` is no
    keyword, but a level of those below it, as it is in the photos. A `{synonym}` is another word
    for the keyword above it. A title and comments are passed over.
    """
    lines = [(number, line) for number, line in enumerate(text.splitlines(), 1) if line.strip()]
    keywords: list[ListedKeyword] = []
    above: list[tuple[int, ListedKeyword]] = []
    for number, line in _without_title(lines):
        name, _, description = line.strip().partition("\t")
        if _COMMENT.match(name := name.strip()):
            continue
        margin = line[: len(line) - len(line.lstrip())]
        indent = 0 if margin == " " else len(margin.expandtabs(4))  # One space is a slip.
        if name[0] + name[-1] == "{}":
            owners = [keyword for depth, keyword in above if depth < indent] or keywords
            if owners:
                owners[-1].synonyms.append(name[1:-1].strip())
            continue
        bare = name[1:-1] if name[0] + name[-1] == "[]" else name.removesuffix(":")
        above = [entry for entry in above if entry[0] < indent]
        parents = above[-1][1].levels if above else []
        above.append((indent, ListedKeyword(number, [*parents, bare], description)))
        if bare == name:
            keywords.append(above[-1][1])
    return keywords


def _without_title(lines: list[tuple[int, str]]) -> list[tuple[int, str]]:
    """A first line that names the list is a title, unless a program has put keywords below it."""
    start = next((i for i, (_, line) in enumerate(lines) if not _COMMENT.match(line.strip())), 0)
    if len(lines := lines[start:]) < 2:
        return lines
    first, second = lines[0][1].strip(), lines[1][1]
    is_named = _TITLE.fullmatch(first) and (first.endswith(":") or not second.startswith("\t"))
    return lines[1:] if is_named or _UNDERLINE.fullmatch(second.strip()) else lines
