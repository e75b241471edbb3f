"""What one cell of a table can hold: guarded text, a list of tags, an answer."""

import json
import re
import unicodedata
from collections.abc import Container, Iterable
from contextlib import suppress

import numpy as np

from fewtag.core.records import UNSURE
from fewtag.core.tags import tag_key

NONE_OF_THE_TAGS = "(none)"
NO_SPECIES = frozenset(
    (
        *("blank", "empty", "none", "nothing", "no animal", "no animals", "no species"),
        *("no wildlife", "false trigger", "false detection", "misfire", "ghost"),
        *("leer", "vide", "vacío", "vacio", "vazio", "vuoto", "leeg"),
    )
)
"""What people write in a column of species for a frame without one."""
UNKNOWN_SPECIES = frozenset(
    ("?", "na", "n/a", "#n/a", "unknown", "unidentified", "unclassified", "unsure", "not sure")
)
PERSON, MODEL = "person", "model"
MACHINES = frozenset(
    (MODEL, "machine", "computer vision", "ai", "auto", "automatic", "prediction", "predicted")
)
"""How tools say that no person gave a tag."""
# The prefix keeps a spreadsheet from taking a digest for a number.
DIGEST = re.compile(r"px-((?:[0-9a-f]{16}){2,3})")

ANSWER_WORDS: dict[str, bool | None] = {
    **dict.fromkeys(["1", "yes", "y", "true", "t", "x", "✓", "✔", "present"], True),
    **dict.fromkeys(["0", "no", "n", "false", "f", "absent"], False),
    # Excel writes its booleans in the language of the person who saves the file.
    **dict.fromkeys(["wahr", "vrai", "verdadero", "vero", "waar", "ja", "oui", "sí"], True),
    **dict.fromkeys(["falsch", "faux", "falso", "onwaar", "nein", "nee", "non"], False),
    **dict.fromkeys(["", "?", "-1", "unknown", "na", "n/a", "#n/a", "nan", "null"], None),
}

_DASHES = ("-", "–", "—")
"""People type these for a cell that they leave empty."""

# Apostrophes count too, so that text which looks guarded already reads back unchanged.
_FORMULA = re.compile(r"'*[=+\-@\s]")
_ZERO_DECIMALS = re.compile(r"(?<=\d)([.,]0+)?(e\+?0+)?$")
_SPECIAL = re.compile(r"[,\\'(\[\r\n]")
_QUOTED = r"""(?:'[^'\\]*'|"[^"\\]*")"""
_PRINTED_LIST = re.compile(rf"\[\s*(?:{_QUOTED}\s*(?:,\s*)?)*\]")
_VECTOR_ENTRY = re.compile(r"-?[01]|0?\.\d+(e-\d+)?|true|false")
_MISSING = ("nan", "<NA>", "NaT")
_NEEDS_ESCAPE = re.compile(
    r"""[;,]|\\(?=[;,\\(\[]|$)|^\((?=(none|unsure)\)$)|^\[(?=\s*['"\]\d-])""", re.I
)


def guard(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def unguard(cell: str) -> str:
    """The text of a cell, without padding and without the apostrophe that `guard` adds."""
    cell = cell.strip()
    return cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell


def answer_word(cell: str) -> str:
    """The form in which a cell is looked up in ANSWER_WORDS."""
    if cell in ANSWER_WORDS:
        return cell
    word = _ZERO_DECIMALS.sub("", unicodedata.normalize("NFKC", unguard(cell)).casefold())
    return "" if word in _DASHES else word


def as_answer(word: str) -> bool | None:
    """What an `answer_word` says. A count above 0 is a yes."""
    return bool(word.strip("0")) if word.isdecimal() else ANSWER_WORDS.get(word)


def as_vector(text: str) -> list[str]:
    """The entries of a cell such as `1,0,0`, `[1. 0. 0.]` or `0100`; none for any other cell."""
    if re.fullmatch("[01]{3,}", text):
        return list(text)
    words = [answer_word(word.rstrip(".")) for word in re.findall(r"""[^\s,;|()[\]'"]+""", text)]
    return words if len(words) > 1 and all(map(_VECTOR_ENTRY.fullmatch, words)) else []


def is_epithet(text: str) -> bool:
    """Whether a name starts in lower case, as the second half of a species' name does."""
    return text[:1].islower()


def digest_cell(digest: bytes | None) -> str:
    return f"px-{digest.hex()}" if digest else ""


def parse_digest(cell: str) -> bytes | None:
    found = DIGEST.fullmatch(cell.strip())
    return bytes.fromhex(found[1]) if found else None


def cell_text(value: object) -> str:
    """A value of a program's own, such as a number, a list or None, as a file would hold it."""
    if isinstance(value, list | tuple | set | np.ndarray):
        items = [text for item in value if (text := cell_text(item)).strip()]
        # Splitting an empty cell gives [""], which is still an empty cell.
        return json.dumps(items, ensure_ascii=False) if items or not len(value) else ""
    if value is None or (not isinstance(value, str) and str(value) in _MISSING):
        return ""
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))
    # JSON can spell half a surrogate pair, which nothing downstream could store or print.
    return str(value).encode(errors="backslashreplace").decode()


def join_tags(tags: Iterable[str]) -> str:
    """One cell that `TagSplitter` splits into the same tags."""
    # Each tag is guarded, as a spreadsheet set to semicolons gives each a cell of its own.
    return ";".join(guard(_NEEDS_ESCAPE.sub(r"\\\g<0>", tag)) for tag in tags)


def without_markers(names: Iterable[str]) -> tuple[list[str], bool]:
    """The names other than `(none)` and `(unsure)`, and whether `(none)` is among them."""
    keys = {name: name.strip().casefold() for name in names}
    tags = [name for name, key in keys.items() if key not in (NONE_OF_THE_TAGS, UNSURE)]
    return tags, NONE_OF_THE_TAGS in keys.values()


class TagSplitter:
    """Splits a cell at `;`, `,` and line ends, or at `separator` alone.

    A backslash keeps a separator inside its tag, and so does being one of the `known` tag keys.
    """

    def __init__(self, separator: str | None = None, known: Container[str] = ()) -> None:
        self._separator = separator or ";"
        self._commas_split = not separator
        self._known = known
        ends = rf"{re.escape(self._separator)}|[\r\n]"
        self._escape = re.compile(rf"\\([;,\\(\[]|{re.escape(self._separator)})")
        self._parts = re.compile(rf"(?:\\[^\r\n]|(?!{ends}).)+|{ends}")
        self._comma_parts = re.compile(r"(?:\\.|[^,])+")

    def split(self, cell: str) -> tuple[list[str], bool]:
        """The tags in a cell, and whether it says `(none)`."""
        if self._commas_split and not _SPECIAL.search(cell):
            return [tag for piece in cell.split(";") if (tag := piece.strip())], False
        cell = cell.strip()
        if cell[:1] == "[" and (items := _list_items(cell)) is not None:
            tags, says_none = without_markers(items)
            return tags, says_none or not items
        tags, says_none = without_markers(filter(None, map(unguard, self._pieces(cell))))
        return [self._escape.sub(r"\1", tag) for tag in tags], says_none

    def _pieces(self, cell: str) -> Iterable[str]:
        for part in self._parts.findall(cell):
            if self._commas_split and "," in part and tag_key(part) not in self._known:
                yield from self._comma_parts.findall(part)
            elif part != self._separator:
                yield part


def _list_items(cell: str) -> list[str] | None:
    """The items of a list as JSON, pandas or NumPy writes it; None if the cell is no such list."""
    if _PRINTED_LIST.fullmatch(cell):
        return [item[1:-1] for item in re.findall(_QUOTED, cell)]
    with suppress(ValueError, RecursionError):
        items = json.loads(cell)
        if all(isinstance(item, str | int | float) for item in items):
            return list(map(cell_text, items))
    return None
