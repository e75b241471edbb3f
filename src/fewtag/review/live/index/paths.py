"""Searching the paths of a collection, best fit first, with no loop over them in Python."""

import re
import unicodedata
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, chain
from urllib.parse import unquote

import numpy as np

_LAST_LETTER = chr(0x10FFFF)
_QUOTED = re.compile(r"[\"'\u201c\u2018](.*)[\"'\u201d\u2019]")
_ESCAPED = re.compile(r"\\(\W)")


def as_path(query: str) -> str:
    """A path as file managers and terminals paste it: in quotes, with escapes, or as an address."""
    query = query.strip()
    if quoted := _QUOTED.fullmatch(query):
        query = quoted[1].replace("'\\''", "'")
    elif query.startswith("/"):
        query = _ESCAPED.sub(r"\1", query)
    return unquote(query[len("file:") :]) if query.lower().startswith("file:/") else query


def fold_path(path: str) -> str:
    """A path as it is searched: without case or accents, with forward slashes, on one line."""
    if not path.isascii():
        decomposed = unicodedata.normalize("NFKD", path.casefold())
        path = "".join(letter for letter in decomposed if not unicodedata.combining(letter))
    return " ".join(path.casefold().replace("\\", "/").split())


class PathSearch:
    def __init__(self, paths: Sequence[str]) -> None:
        folded = list(map(fold_path, paths))
        names = [path.rpartition("/")[2] for path in folded]
        self._as_written, self._paths, self._names = paths, _Lines(folded), _Lines(names)
        self._folders = "\n".join({path.rpartition("/")[0] for path in folded})
        self._by_name = np.array(sorted(range(len(names)), key=names.__getitem__), int)

    def matching(self, query: str) -> Iterator[int]:
        """The places of the paths that fit: by the whole name, its start, a part, then the folder.

        A place may come more than once.
        """
        key = fold_path(query := as_path(query))
        yield from sorted(
            self._whole(key), key=lambda x: (not self._as_written[x].endswith(query), x)
        )
        if "/" not in key:
            yield from map(int, np.sort(self._named(key, key + _LAST_LETTER)))
            yield from self._names.containing(key)
        if "/" in key or key in self._folders:
            yield from self._paths.containing(key)

    def _whole(self, key: str) -> Iterator[int]:
        """Paths that end in the key, with or without their extension."""
        name = key.rpartition("/")[2]
        alike = chain(self._named(name, name), self._named(f"{name}.", f"{name}.{_LAST_LETTER}"))
        for place in map(int, alike):
            path = f"/{self._paths[place]}"
            is_whole = path.endswith(f"/{key}") or path.rpartition(".")[0].endswith(f"/{key}")
            # A path pasted from a file manager starts above the folder.
            if is_whole or key.endswith(path):
                yield place

    def _named(self, first: str, last: str) -> np.ndarray:
        """The places of the names that sort from `first` to `last`."""
        order, name = self._by_name, self._names.__getitem__
        return order[bisect_left(order, first, key=name) : bisect_right(order, last, key=name)]


class _Lines:
    """Many short texts in one string, which `str.find` searches at the speed of memory."""

    def __init__(self, lines: Sequence[str]) -> None:
        self._text = "\n".join(lines)
        self._starts = array("q", accumulate((len(line) + 1 for line in lines), initial=0))

    def __getitem__(self, line: int) -> str:
        return self._text[self._starts[line] : self._starts[line + 1] - 1]

    def containing(self, part: str) -> Iterator[int]:
        start = 0
        while (found := self._text.find(part, start)) >= 0:
            line = bisect_right(self._starts, found) - 1
            yield line
            start = self._starts[line + 1]
