"""The images of a folder, looked up by any spelling of one path."""

import operator
import posixpath
import re
import unicodedata
from bisect import bisect
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from fewtag.core.records import Problem
from fewtag.core.sites import site_of
from fewtag.images.find import raw_companions
from fewtag.images.kinds import without_extension, yields_to_photos

LOCAL_FILES = "/data/local-files/?d="
"""How Label Studio refers to a file under its document root."""

_URL = re.compile(r"[a-z][a-z0-9+.-]+://[^/]*([^?#]*)", re.I)
ABSOLUTE = re.compile(r"/|~/|[a-z]:/", re.I)
_SPACE = re.compile(r"\s")
_UPLOAD_STORE = re.compile(r"^(?:.*/)?(?:data|media)/upload/(?:\d+/)?(?=[^/]+$)")
_NEIGHBOURS = 2
OUTSIDE = "lies outside the folder"


class PathFit(NamedTuple):
    found: str | Problem
    root: str | None = None
    """The start of the text that stands for the folder; None if it leaves out leading folders."""
    rivals: Sequence[str] = ()
    """The images that it fits, if several."""


class PathIndex:
    """Finds the one image that a text names.

    The text may use backslashes, another case or Unicode form, be absolute or a URL, and lack
    its extension, its leading folders or those of a camera's card. Folders that it does name must
    agree with the image's. `gone` are the paths of files that were there once.
    """

    def __init__(self, paths: Sequence[str], folder: Path, gone: Iterable[str] = ()) -> None:
        self._paths, self._place = paths, folder
        self._exact = set(paths)
        self._gone = {
            key for path in gone for key in (path_key(path), without_extension(path_key(path)))
        }
        self._folder = path_key(folder.absolute().as_posix())
        self._folder_parent, self._folder_name = posixpath.split(self._folder)
        self._indexes: dict[tuple[int | None, bool], dict[str, list[str]]] = {}

    def match(self, text: str) -> str | Problem:
        """The image's path, or a Problem that names the candidates or the nearest match."""
        return self._locate(text, spelling(text)).found

    def _locate(self, text: str, spelled: str, *, explain: bool = True) -> PathFit:
        if text in self._exact and spelled == _normal(text):
            return PathFit(text, "")
        key = path_key(spelled)
        for bare in (False, True):
            found, root = self._candidates(key, bare)
            if root is None and key in self._gone:
                return PathFit(Problem(text, "its file has gone"))
            if len(found) > 1:  # files that differ only in case: the text's own case decides
                found = [p for p in found if f"/{spelled}".endswith(f"/{_normal(p)}")] or found
                companions = raw_companions(found)
                found = [path for path in found if path not in companions]
                stills = {without_extension(path) for path in found if not yields_to_photos(path)}
                found = [
                    p for p in found if not (yields_to_photos(p) and without_extension(p) in stills)
                ]
            if len(found) == 1:
                return PathFit(found[0], root)
            if found:
                more = f" and {len(found) - 2:,} more" if len(found) > 2 else ""
                return PathFit(
                    Problem(text, f"fits both {found[0]} and {found[1]}{more}"), None, found
                )
        if _URL.match(text):
            reason = "no image has the name in this URL, and URLs are never fetched"
        elif key.startswith("../") or self._is_beside_the_folder(key):
            reason = OUTSIDE
        else:
            reason = "no such image"
        nearest = explain and self._nearest(key)
        return PathFit(Problem(text, f"{reason}; the nearest is {nearest}" if nearest else reason))

    def _candidates(self, key: str, bare: bool) -> tuple[list[str], str | None]:
        whole = self._index(None, bare)
        if key.startswith(f"{self._folder}/"):
            return whole.get(key[len(self._folder) + 1 :], []), ""
        if key in whole:
            return whole[key], ""
        absolute = bool(ABSOLUTE.match(key))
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
        return self._index(len(parts), bare).get(key) or self._on_cards.get(key, []), None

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
        return [path_key(path) for path in self._paths]

    @cached_property
    def _on_cards(self) -> dict[str, list[str]]:
        """Paths such as `north/DCIM/100MEDIA/a.jpg` by their site and name, `north/a.jpg`."""
        index: dict[str, list[str]] = {}
        for path in self._paths:
            folder, _, name = path.rpartition("/")
            if (site := site_of(path)) != folder:
                key = path_key(f"{site}/{name}")
                for spelled in {key, without_extension(key)}:
                    index.setdefault(spelled, []).append(path)
        return index

    @cached_property
    def _depth(self) -> int:
        return max((key.count("/") + 1 for key in self._keys), default=0)

    @cached_property
    def _subfolders(self) -> set[str]:
        return {key.partition("/")[0] for key in (*self._keys, *self._gone) if "/" in key}

    @cached_property
    def _sorted_keys(self) -> tuple[list[str], list[str]]:
        return sorted(self._keys), sorted(key[::-1] for key in self._keys)


def spelling(text: str) -> str:
    """The path in a text, without the URL or the store of uploads that a tool puts round it."""
    if LOCAL_FILES in text:
        return _normal(unquote(text.partition(LOCAL_FILES)[2]))
    url = _URL.match(text)
    path = _normal(unquote(url[1]) if url else text)
    return unquote(_UPLOAD_STORE.sub("", path)) if "/upload/" in path else path


def _normal(text: str) -> str:
    return posixpath.normpath(unicodedata.normalize("NFC", text.strip()).replace("\\", "/"))


def path_key(text: str) -> str:
    # Uploading a file, as to Label Studio, turns the spaces in its name into underscores.
    # macOS puts a no-break space in a screenshot's name, where people type a plain one.
    return _SPACE.sub("_", _normal(text).casefold())


def _around(keys: list[str], key: str) -> list[str]:
    position = bisect(keys, key)
    return keys[max(position - _NEIGHBOURS, 0) : position + _NEIGHBOURS]


def _likeness(a: str, b: str) -> int:
    """How many characters two texts share at their start, and at their end."""
    runs = map(operator.eq, a, b), map(operator.eq, reversed(a), reversed(b))
    return sum(sum(takewhile(bool, run)) for run in runs)
