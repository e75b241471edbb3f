"""From a path as a label file spells it to an image of the folder, without touching the disk."""

import operator
import posixpath
import re
import unicodedata
from bisect import bisect
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import starmap, takewhile
from pathlib import Path
from urllib.parse import unquote

from fewtag.core.records import Problem
from fewtag.formats.read.bulk import collector_paused
from fewtag.images.find import raw_companions
from fewtag.images.kinds import without_extension

_URL = re.compile(r"[a-z][a-z0-9+.-]+://[^/]*([^?#]*)", re.I)
_ABSOLUTE = re.compile(r"/|~/|[a-z]:/")
_SPACE = re.compile(r"\s")
_NEIGHBOURS = 2


class PathMatcher:
    """Finds the one image that a text names.

    The text may use backslashes, another case or Unicode form, be absolute or a URL, and lack
    its extension or its leading folders. Folders that it does name must agree with the image's.
    """

    def __init__(self, paths: Sequence[str], folder: Path) -> None:
        self._paths = paths
        self._exact = set(paths)
        self._folder = _key(folder.absolute().as_posix())
        self._folder_parent, self._folder_name = posixpath.split(self._folder)
        self._indexes: dict[tuple[int | None, bool], dict[str, list[str]]] = {}

    def match(self, text: str) -> str | Problem:
        """The image's path, or a Problem that names the candidates or the nearest match."""
        return self._locate(text)[0]

    @collector_paused()
    def match_all(self, texts: Iterable[str]) -> list[str | Problem]:
        """`match` for all the rows of a source, refusing those that conflict with each other.

        `D:/north/1.jpg` and `D:/south/1.jpg` each fit `1.jpg`, but they are not both that image.
        """
        located = [(text, *self._locate(text)) for text in texts]
        roots: dict[str | Problem, str] = {}
        contested = {
            found
            for _, found, root in located
            if root is not None and roots.setdefault(found, root) != root
        }
        # Cameras reuse file names: a path in a sibling of the folder is another camera's image.
        parents = {
            posixpath.dirname(r) for r in {x[2] for x in located} if r and self._is_the_folder(r)
        }

        def checked(text: str, found: str | Problem, root: str | None) -> str | Problem:
            if not root or self._is_the_folder(root):
                return found
            if found in contested:
                return Problem(text, f"paths in different folders fit {found}; make them relative")
            is_beside = posixpath.dirname(root) in parents
            return Problem(text, "lies outside the folder") if is_beside else found

        return list(starmap(checked, located))

    def _locate(self, text: str) -> tuple[str | Problem, str | None]:
        """The match, and the leading part of the text that stands for the folder, if known."""
        if text in self._exact:
            return text, ""
        url = _URL.match(text)
        spelled = _spelling(unquote(url[1]) if url else text)
        key = _key(spelled)
        for bare in (False, True):
            found, root = self._candidates(key, bare)
            if len(found) > 1:  # files that differ only in case: the text's own case decides
                found = [p for p in found if f"/{spelled}".endswith(f"/{_spelling(p)}")] or found
                companions = raw_companions(found)
                found = [path for path in found if path not in companions]
            if len(found) == 1:
                return found[0], root
            if found:
                more = f" and {len(found) - 2:,} more" if len(found) > 2 else ""
                return Problem(text, f"fits both {found[0]} and {found[1]}{more}"), None
        if url:
            reason = "no image has the name in this URL, and URLs are never fetched"
        elif key.startswith("../") or self._is_beside_the_folder(key):
            reason = "lies outside the folder"
        else:
            reason = "no such image"
        nearest = self._nearest(key)
        return Problem(text, f"{reason}; the nearest is {nearest}" if nearest else reason), None

    def _candidates(self, key: str, bare: bool) -> tuple[list[str], str | None]:
        whole = self._index(None, bare)
        if key.startswith(f"{self._folder}/"):
            return whole.get(key[len(self._folder) + 1 :], []), ""
        if key in whole:
            return whole[key], ""
        absolute = bool(_ABSOLUTE.match(key))
        from_elsewhere = absolute and not self._is_beside_the_folder(key)
        parts = key.split("/")
        for cut in range(max(1, len(parts) - self._depth), len(parts)):
            if found := whole.get("/".join(parts[cut:])):
                root = "/".join(parts[:cut])
                if self._is_the_folder(root) or (
                    from_elsewhere and parts[cut - 1] not in self._subfolders
                ):
                    return found, root
        if absolute or len(parts) >= self._depth:
            return [], None
        return self._index(len(parts), bare).get(key, []), None

    def _is_the_folder(self, root: str) -> bool:
        return root.rpartition("/")[2] == self._folder_name

    def _is_beside_the_folder(self, key: str) -> bool:
        return key.startswith(f"{self._folder_parent}/") and not key.startswith(f"{self._folder}/")

    def _index(self, parts: int | None, bare: bool) -> dict[str, list[str]]:
        """Paths by their last `parts` parts (None: all), without the extension if `bare`."""
        if (parts, bare) not in self._indexes:
            index = self._indexes[parts, bare] = {}
            for path, key in zip(self._paths, self._keys, strict=True):
                tail = key if parts is None else "/".join(key.split("/")[-parts:])
                index.setdefault(without_extension(tail) if bare else tail, []).append(path)
        return self._indexes[parts, bare]

    def _nearest(self, key: str) -> str | None:
        """Among the neighbours in sorted order, the path that starts and ends most like `key`."""
        name = posixpath.basename(key)
        same_name = self._index(1, True).get(without_extension(name) or name, [])
        if len(same_name) == 1:
            return same_name[0]
        forwards, backwards = self._sorted_keys
        near = _around(forwards, key) + [k[::-1] for k in _around(backwards, key[::-1])]
        shared, best = max(((_likeness(key, other), other) for other in near), default=(0, ""))
        extension = len(posixpath.splitext(name)[1])
        return self._index(None, False)[best][0] if shared > extension else None

    @cached_property
    def _keys(self) -> list[str]:
        return [_key(path) for path in self._paths]

    @cached_property
    def _depth(self) -> int:
        return max((key.count("/") + 1 for key in self._keys), default=0)

    @cached_property
    def _subfolders(self) -> set[str]:
        return {key.partition("/")[0] for key in self._keys if "/" in key}

    @cached_property
    def _sorted_keys(self) -> tuple[list[str], list[str]]:
        return sorted(self._keys), sorted(key[::-1] for key in self._keys)


def _spelling(text: str) -> str:
    return posixpath.normpath(unicodedata.normalize("NFC", text.strip()).replace("\\", "/"))


def _key(text: str) -> str:
    # Uploading a file, as to Label Studio, turns the spaces in its name into underscores.
    # macOS puts a no-break space in a screenshot's name, where people type a plain one.
    return _SPACE.sub("_", _spelling(text).casefold())


def _around(keys: list[str], key: str) -> list[str]:
    position = bisect(keys, key)
    return keys[max(position - _NEIGHBOURS, 0) : position + _NEIGHBOURS]


def _likeness(a: str, b: str) -> int:
    """How many characters two texts share at their start, and at their end."""
    runs = map(operator.eq, a, b), map(operator.eq, reversed(a), reversed(b))
    return sum(sum(takewhile(bool, run)) for run in runs)
