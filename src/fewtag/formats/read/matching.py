"""From the path that a label file spells to the image that its author meant."""

import operator
import posixpath
import re
import unicodedata
from bisect import bisect
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import islice, takewhile
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from fewtag.core.records import LabelRow, Problem
from fewtag.formats.read.bulk import collector_paused
from fewtag.images.find import raw_companions
from fewtag.images.kinds import without_extension

LOCAL_FILES = "/data/local-files/?d="
"""How Label Studio refers to a file under its document root."""

_URL = re.compile(r"[a-z][a-z0-9+.-]+://[^/]*([^?#]*)", re.I)
_ABSOLUTE = re.compile(r"/|~/|[a-z]:/", re.I)
_SPACE = re.compile(r"\s")
_UPLOAD_STORE = re.compile(r"^(?:.*/)?(?:data|media)/upload/(?:\d+/)?(?=[^/]+$)")
# Label Studio puts a random prefix before a name, and Roboflow a digest after it.
_PREFIXED = re.compile(r"([0-9a-f]{8})(?:-|__)(.+)")
_SUFFIXED = re.compile(r"(.+)_(jpe?g|png|bmp|tiff?|webp)\.rf\.\w{16,}(?:\.\w+)?", re.I)
_NEIGHBOURS = 2
_FILES_LOOKED_FOR = 20
_OUTSIDE = "lies outside the folder"


class _Fit(NamedTuple):
    found: str | Problem
    root: str | None = None
    """The start of the text that stands for the folder; None if it leaves out leading folders."""
    rivals: Sequence[str] = ()
    """The images that it fits, if several."""


class PathMatcher:
    """Finds the one image that a text names.

    The text may use backslashes, another case or Unicode form, be absolute or a URL, and lack
    its extension or its leading folders. Folders that it does name must agree with the image's.
    `gone` are the paths of files that were there once. No file is ever opened.
    """

    def __init__(self, paths: Sequence[str], folder: Path, gone: Iterable[str] = ()) -> None:
        self._paths, self._place = paths, folder
        self._exact = set(paths)
        self._gone = {key for path in gone for key in (_key(path), without_extension(_key(path)))}
        self._folder = _key(folder.absolute().as_posix())
        self._folder_parent, self._folder_name = posixpath.split(self._folder)
        self._indexes: dict[tuple[int | None, bool], dict[str, list[str]]] = {}
        self.remarks: list[str] = []
        """Where paths were not taken as they stand."""

    def match(self, text: str) -> str | Problem:
        """The image's path, or a Problem that names the candidates or the nearest match."""
        return self._locate(text, _spelling(text)).found

    def match_rows(self, rows: Sequence[LabelRow], base: Path | None = None) -> list[str | Problem]:
        """`match_all` for rows, with their other paths where those prove as good as the first."""
        found = self._match([row.path for row in rows], base)
        for turn in range(max((len(row.other_paths) for row in rows), default=0)):
            done = {x.found for x in found if isinstance(x.found, str)}
            if len(done) == len(rows) or any(_is_beside_its_file(x.found) for x in found):
                break
            texts = [(row.other_paths[turn:] or (row.path,))[0] for row in rows]
            pairs = list(zip(found, self._match(texts, base), strict=True))
            if all(new.found == old.found for old, new in pairs if old.found in done):
                # A bare name that fits one image is a namesake if other rows need their folders.
                by_name = not any(x.root is not None for x in found if x.found in done)
                found = [
                    new
                    if isinstance(new.found, str) and not {old.found, new.found} & done
                    and (by_name or new.root is not None or new.found in old.rivals)
                    else old
                    for old, new in pairs
                ]  # fmt: skip
        return [located.found for located in found]

    def match_all(self, texts: Iterable[str], base: Path | None = None) -> list[str | Problem]:
        """`match` for all the rows of a source that lies in the folder `base`.

        A source spells its paths in one way, so its rows show how to read each other.
        """
        return [located.found for located in self._match(list(texts), base)]

    @collector_paused()
    def _match(self, texts: list[str], base: Path | None) -> list[_Fit]:
        spelled = list(map(_spelling, texts))
        found = self._from_anywhere(texts, spelled, base)
        if base:
            found = self._unless_beside_the_source(texts, spelled, found, base)
        return self._by_original_names(texts, spelled, found, base)

    def _from_anywhere(self, texts: list[str], spelled: list[str], base: Path | None) -> list[_Fit]:
        found = list(map(self._locate, texts, spelled))
        anchored = self._from_base(texts, spelled, found, base) if base else None
        found = anchored or self._from_mount_point(texts, spelled, found)
        return self._without_namesakes(texts, spelled, self._with_one_root(texts, found))

    def _from_base(
        self, texts: list[str], spelled: list[str], found: list[_Fit], base: Path
    ) -> list[_Fit] | None:
        """Paths are first relative to their source. None if no row is."""
        start, inside = _key(base.resolve().as_posix()), f"{self._folder}/"
        prefix = f"{start}/".removeprefix(inside) if start.startswith(inside) else ""
        near: dict[int, _Fit] = {}
        for row, text in enumerate(spelled):
            if start == self._folder or _ABSOLUTE.match(text):
                continue
            if (joined := _key(f"{start}/{text}")).startswith(inside):
                located = self._locate(texts[row], joined, explain=False)
                own = [x for x in (found[row].found, *found[row].rivals) if _is_under(x, prefix)]
                if isinstance(located.found, str) or located.rivals:
                    near[row] = located
                elif prefix and len(own) == 1:
                    near[row] = _Fit(own[0], found[row].root)
        if not near:
            return None
        elsewhere = [row for row, x in enumerate(found) if row not in near and _is_match(x)]
        found = found.copy()
        if len(near) < len(elsewhere):
            # As when a list of the whole folder is kept in one of its subfolders.
            near = {row: located for row, located in near.items() if found[row].root != ""}
        elif prefix:
            for row in elsewhere:
                if "/" not in spelled[row] or found[row].root is None:
                    found[row] = _namesake(texts[row], found[row].found)
        for row, located in near.items():
            found[row] = located
        return found

    def _from_mount_point(
        self, texts: list[str], spelled: list[str], found: list[_Fit]
    ) -> list[_Fit]:
        """Folders that start every path, and lead nowhere here, stand for the folder itself."""
        rows = [
            row for row, text in enumerate(spelled) if "/" in text and not _ABSOLUTE.match(text)
        ]
        if not rows or any(_is_match(found[row]) for row in rows):
            return found
        shared = posixpath.commonprefix([posixpath.dirname(spelled[r]).split("/") for r in rows])
        best: dict[int, _Fit] = {}
        for depth, name in enumerate(shared, 1):
            root = "/".join(shared[:depth])
            if _key(name) in self._subfolders:
                break
            if name != "..":
                inside = {r: f"{self._folder}{spelled[r][len(root) :]}" for r in rows}
                located = {r: self._locate(texts[r], inside[r], explain=False) for r in rows}
                fits = {r: x._replace(root=_key(root)) for r, x in located.items() if _is_match(x)}
                best = max(best, fits, key=len)
        for located_row in islice(best.values(), 1):
            self.remarks.append(f"'{located_row.root}/' is taken for the folder {self._place.name}")
        return [best.get(row, located) for row, located in enumerate(found)]

    def _with_one_root(self, texts: list[str], found: list[_Fit]) -> list[_Fit]:
        """`D:/north/1.jpg` and `D:/south/1.jpg` each fit `1.jpg`, but they are not both that."""
        roots = {located.root for located in found if located.root}
        first: dict[str | Problem, str] = {}
        contested = {
            image
            for image, root, _ in found
            if root is not None and first.setdefault(image, root) != root
        }
        # Cameras reuse file names: a path in a sibling of the folder is another camera's image.
        parents = {posixpath.dirname(root) for root in roots if self._is_the_folder(root)}
        nested = {root for root in roots if not roots.isdisjoint(_folders_above(root))}

        def checked(text: str, located: _Fit) -> _Fit:
            image, root, _ = located
            if not root or self._is_the_folder(root):
                return located
            if image in contested:
                return _Fit(
                    Problem(text, f"paths in different folders fit {image}; make them relative")
                )
            if posixpath.dirname(root) in parents:
                return _Fit(Problem(text, _OUTSIDE))
            return _namesake(text, image) if root in nested else located

        return list(map(checked, texts, found)) if roots else found

    def _without_namesakes(
        self, texts: list[str], spelled: list[str], found: list[_Fit]
    ) -> list[_Fit]:
        """A bare name is not trusted in a folder that mostly repeats the names of other rows."""
        loose = {row for row, x in enumerate(found) if x.root is None and _is_match(x)}
        if not loose:
            return found
        balance = Counter(posixpath.dirname(str(found[row].found)) for row in loose)
        others = {_key(spelled[row]): x.found for row, x in enumerate(found) if row not in loose}
        for key, own in others.items():
            parts = key.count("/") + 1
            if parts < self._depth:
                fitting = self._index(parts, False).get(key) or self._index(parts, True).get(
                    key, []
                )
                balance.subtract({posixpath.dirname(path) for path in fitting if path != own})
        return [
            _namesake(texts[row], x.found)
            if row in loose and balance[posixpath.dirname(str(x.found))] < 0
            else x
            for row, x in enumerate(found)
        ]

    def _unless_beside_the_source(
        self, texts: list[str], spelled: list[str], found: list[_Fit], base: Path
    ) -> list[_Fit]:
        """Rows are about the images beside their source, if those differ from what they fit."""
        rows = [r for r, x in enumerate(found) if _is_match(x) and not _ABSOLUTE.match(spelled[r])]
        balance = 0
        for row in rows[:: max(len(rows) // _FILES_LOOKED_FOR, 1)]:
            image, text = self._place / str(found[row].found), spelled[row]
            if not text.casefold().endswith(image.suffix.casefold()):
                text += image.suffix
            places = [base, self._place.parent] if "/" in text else [base]
            sizes = [size for place in places if (size := _size(place / text))]
            if sizes and not (base / text).resolve().is_relative_to(self._place):
                balance += 1 if _size(image) in sizes else -1
        if balance >= 0:
            return found
        found = found.copy()
        for row in rows:
            reason = f"{_OUTSIDE}, beside the labels; {found[row].found} is another picture"
            found[row] = _Fit(Problem(texts[row], reason))
        return found

    def _by_original_names(
        self, texts: list[str], spelled: list[str], found: list[_Fit], base: Path | None
    ) -> list[_Fit]:
        """Try names without what a tool added to them, unless the folder has such names too."""
        renamed: dict[int, tuple[str, str]] = {}
        is_prefix = False
        for row, text in enumerate(spelled):
            name = text.rpartition("/")[2]
            if prefixed := _PREFIXED.fullmatch(name):
                renamed[row] = prefixed[2], prefixed[1]
                # Eight digits alone can be a date.
                is_prefix |= not prefixed[1].isdecimal() or "upload" in texts[row]
            elif suffixed := _SUFFIXED.fullmatch(name):
                renamed[row], is_prefix = (f"{suffixed[1]}.{suffixed[2]}", ""), True
        if not is_prefix or any(_is_match(found[row]) for row in renamed):
            return found
        names = [name for name, _ in renamed.values()]
        located = self._from_anywhere([texts[row] for row in renamed], names, base)
        uploads = Counter(name for name, _ in set(renamed.values()))
        found = found.copy()
        for row, name, result in zip(renamed, names, located, strict=True):
            twice = Problem(texts[row], f"several uploads were called {name}")
            found[row] = result if uploads[name] == 1 else _Fit(twice)
        return found

    def _locate(self, text: str, spelled: str, *, explain: bool = True) -> _Fit:
        if text in self._exact and spelled == _normal(text):
            return _Fit(text, "")
        key = _key(spelled)
        for bare in (False, True):
            found, root = self._candidates(key, bare)
            if root is None and key in self._gone:
                return _Fit(Problem(text, "its file has gone"))
            if len(found) > 1:  # files that differ only in case: the text's own case decides
                found = [p for p in found if f"/{spelled}".endswith(f"/{_normal(p)}")] or found
                companions = raw_companions(found)
                found = [path for path in found if path not in companions]
            if len(found) == 1:
                return _Fit(found[0], root)
            if found:
                more = f" and {len(found) - 2:,} more" if len(found) > 2 else ""
                return _Fit(
                    Problem(text, f"fits both {found[0]} and {found[1]}{more}"), None, found
                )
        if _URL.match(text):
            reason = "no image has the name in this URL, and URLs are never fetched"
        elif key.startswith("../") or self._is_beside_the_folder(key):
            reason = _OUTSIDE
        else:
            reason = "no such image"
        nearest = explain and self._nearest(key)
        return _Fit(Problem(text, f"{reason}; the nearest is {nearest}" if nearest else reason))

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
        return {key.partition("/")[0] for key in (*self._keys, *self._gone) if "/" in key}

    @cached_property
    def _sorted_keys(self) -> tuple[list[str], list[str]]:
        return sorted(self._keys), sorted(key[::-1] for key in self._keys)


def _is_match(located: _Fit) -> bool:
    return isinstance(located.found, str)


def _is_under(found: str | Problem, prefix: str) -> bool:
    return isinstance(found, str) and _key(found).startswith(prefix)


def _is_beside_its_file(found: str | Problem) -> bool:
    return isinstance(found, Problem) and found.reason.startswith(f"{_OUTSIDE}, beside")


def _namesake(text: str, image: str | Problem) -> _Fit:
    return _Fit(
        Problem(text, f"no such image where the other rows have theirs; {image} is a namesake")
    )


def _folders_above(root: str) -> Iterable[str]:
    return (root[:end] for end, character in enumerate(root) if character == "/")


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except (OSError, ValueError):
        return 0


def _spelling(text: str) -> str:
    """The path in a text, without the URL or the store of uploads that a tool puts round it."""
    if LOCAL_FILES in text:
        return _normal(unquote(text.partition(LOCAL_FILES)[2]))
    url = _URL.match(text)
    path = _normal(unquote(url[1]) if url else text)
    return unquote(_UPLOAD_STORE.sub("", path)) if "/upload/" in path else path


def _normal(text: str) -> str:
    return posixpath.normpath(unicodedata.normalize("NFC", text.strip()).replace("\\", "/"))


def _key(text: str) -> str:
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
