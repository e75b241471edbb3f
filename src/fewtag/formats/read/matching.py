"""From the path that a label file spells to the image that its author meant."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path

from fewtag.core.garbage_collection import collector_paused
from fewtag.core.records import LabelRow, Problem
from fewtag.formats.read.paths import ABSOLUTE, OUTSIDE, PathFit, PathIndex, path_key, spelling

# Label Studio puts a random prefix before a name, and Roboflow a digest after it.
_PREFIXED = re.compile(r"([0-9a-f]{8})(?:-|__)(.+)")
_SUFFIXED = re.compile(r"(.+)_(jpe?g|png|bmp|tiff?|webp)\.rf\.\w{16,}(?:\.\w+)?", re.I)
_FILES_LOOKED_FOR = 20


class PathMatcher(PathIndex):
    """Matches a source's rows together, since the rows that fit show how to read the others."""

    def __init__(self, paths: Sequence[str], folder: Path, gone: Iterable[str] = ()) -> None:
        super().__init__(paths, folder, gone)
        self.remarks: list[str] = []
        """Notes for the user, on folders in the paths that were taken for the collection's."""

    def match_rows(self, rows: Sequence[LabelRow], base: Path | None = None) -> list[str | Problem]:
        """Each row's image, for a source in the folder `base`. Other paths fill the gaps."""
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

    @collector_paused()
    def _match(self, texts: list[str], base: Path | None) -> list[PathFit]:
        spelled = list(map(spelling, texts))
        found = self._from_anywhere(texts, spelled, base)
        if base:
            found = self._unless_beside_the_source(texts, spelled, found, base)
        return self._by_original_names(texts, spelled, found, base)

    def _from_anywhere(
        self, texts: list[str], spelled: list[str], base: Path | None
    ) -> list[PathFit]:
        found = list(map(self._locate, texts, spelled))
        anchored = self._from_base(texts, spelled, found, base) if base else None
        found = anchored or self._from_mount_point(texts, spelled, found)
        return self._without_namesakes(texts, spelled, self._with_one_root(texts, found))

    def _from_base(
        self, texts: list[str], spelled: list[str], found: list[PathFit], base: Path
    ) -> list[PathFit] | None:
        """Try the paths as relative to the label file's folder. None if no row fits that way."""
        start, inside = path_key(base.resolve().as_posix()), f"{self._folder}/"
        prefix = f"{start}/".removeprefix(inside) if start.startswith(inside) else ""
        near: dict[int, PathFit] = {}
        for row, text in enumerate(spelled):
            if start == self._folder or ABSOLUTE.match(text):
                continue
            if (joined := path_key(f"{start}/{text}")).startswith(inside):
                located = self._locate(texts[row], joined, explain=False)
                own = [x for x in (found[row].found, *found[row].rivals) if _is_under(x, prefix)]
                if isinstance(located.found, str) or located.rivals:
                    near[row] = located
                elif prefix and len(own) == 1:
                    near[row] = PathFit(own[0], found[row].root)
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
        self, texts: list[str], spelled: list[str], found: list[PathFit]
    ) -> list[PathFit]:
        """If no path fits, try taking a folder that all paths start with for the collection's."""
        rows = [row for row, text in enumerate(spelled) if "/" in text and not ABSOLUTE.match(text)]
        if not rows or any(_is_match(found[row]) for row in rows):
            return found
        shared = posixpath.commonprefix([posixpath.dirname(spelled[r]).split("/") for r in rows])
        best: dict[int, PathFit] = {}
        for depth, name in enumerate(shared, 1):
            root = "/".join(shared[:depth])
            if path_key(name) in self._subfolders:
                break
            if name != "..":
                inside = {r: f"{self._folder}{spelled[r][len(root) :]}" for r in rows}
                located = {r: self._locate(texts[r], inside[r], explain=False) for r in rows}
                fits = {
                    r: x._replace(root=path_key(root)) for r, x in located.items() if _is_match(x)
                }
                best = max(best, fits, key=len)
        for located_row in islice(best.values(), 1):
            self.remarks.append(f"'{located_row.root}/' is taken for the folder {self._place.name}")
        return [best.get(row, located) for row, located in enumerate(found)]

    def _with_one_root(self, texts: list[str], found: list[PathFit]) -> list[PathFit]:
        """Reject paths such as `D:/north/1.jpg` and `D:/south/1.jpg`, which both fit `1.jpg`."""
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

        def checked(text: str, located: PathFit) -> PathFit:
            image, root, _ = located
            if not root or self._is_the_folder(root):
                return located
            if image in contested:
                return PathFit(
                    Problem(text, f"paths in different folders fit {image}; make them relative")
                )
            if posixpath.dirname(root) in parents:
                return PathFit(Problem(text, OUTSIDE))
            return _namesake(text, image) if root in nested else located

        return list(map(checked, texts, found)) if roots else found

    def _without_namesakes(
        self, texts: list[str], spelled: list[str], found: list[PathFit]
    ) -> list[PathFit]:
        """Reject matches by name alone in a folder whose files mostly have other rows' names."""
        loose = {row for row, x in enumerate(found) if x.root is None and _is_match(x)}
        if not loose:
            return found
        balance = Counter(posixpath.dirname(str(found[row].found)) for row in loose)
        others = {
            path_key(spelled[row]): x.found for row, x in enumerate(found) if row not in loose
        }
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
        self, texts: list[str], spelled: list[str], found: list[PathFit], base: Path
    ) -> list[PathFit]:
        """Reject the matches if the rows name different images that lie beside the label file."""
        rows = [r for r, x in enumerate(found) if _is_match(x) and not ABSOLUTE.match(spelled[r])]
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
            reason = f"{OUTSIDE}, beside the labels; {found[row].found} is another picture"
            found[row] = PathFit(Problem(texts[row], reason))
        return found

    def _by_original_names(
        self, texts: list[str], spelled: list[str], found: list[PathFit], base: Path | None
    ) -> list[PathFit]:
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
            found[row] = result if uploads[name] == 1 else PathFit(twice)
        return found


def _is_match(located: PathFit) -> bool:
    return isinstance(located.found, str)


def _is_under(found: str | Problem, prefix: str) -> bool:
    return isinstance(found, str) and path_key(found).startswith(prefix)


def _is_beside_its_file(found: str | Problem) -> bool:
    return isinstance(found, Problem) and found.reason.startswith(f"{OUTSIDE}, beside")


def _namesake(text: str, image: str | Problem) -> PathFit:
    return PathFit(
        Problem(text, f"no such image where the other rows have theirs; {image} is a namesake")
    )


def _folders_above(root: str) -> Iterable[str]:
    return (root[:end] for end, character in enumerate(root) if character == "/")


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except (OSError, ValueError):
        return 0
