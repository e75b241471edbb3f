"""Walking a folder for image files, opening only those that have no extension."""

import errno
import fnmatch
import os
import re
import stat
import unicodedata
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate
from operator import attrgetter
from pathlib import Path

from fewtag.core.errors import InputError
from fewtag.core.records import FoundFile, Problem
from fewtag.images import kinds

EXPORT_RECORD = ".fewtag-folders.jsonl"
"""It marks the output of `export --format folders`, whose links and copies are no new photos."""

# Thumbnails, bins and snapshots that storage boxes, systems and photo managers keep among photos.
_HOUSEKEEPING = re.compile(
    r"@eaDir|#recycle|#snapshot|@Recycle|@Recently-Snapshot|\$RECYCLE\.BIN|RECYCLER|__MACOSX"
    r"|System Volume Information|lost\+found",
    re.IGNORECASE,
)
# Folders that an application manages. Their images are mostly previews, and a file that is added
# to one can damage it.
_PACKAGES = {
    **dict.fromkeys(("photoslibrary", "photolibrary", "migratedphotolibrary"), "Apple Photos"),
    **dict.fromkeys(("aplibrary", "migratedaplibrary", "apvault"), "Aperture"),
    **dict.fromkeys(("lrdata", "lrcat-data", "lrlibrary"), "Lightroom"),
    **dict.fromkeys(("app", "bundle", "framework"), "a program"),
    "cocatalog": "Capture One",
    "imovielibrary": "iMovie",
    "fcpbundle": "Final Cut Pro",
}
_PACKAGE_NAMES = {
    "captureone": "Capture One",
    "iphoto library": "iPhoto",
    "photo booth library": "Photo Booth",
}


def find_images(
    folder: Path,
    exclude: Sequence[str] = (),
    leave_out: Sequence[Path] = (),
    matches: list[str] | None = None,
) -> tuple[list[FoundFile], list[Problem]]:
    """Every image file under `folder`, sorted by path, and what could not be looked at.

    `exclude` holds glob patterns for files or folders at any depth; `leave_out` holds folders.
    The paths that the patterns match are added to `matches`.
    """
    try:
        os.scandir(folder).close()
    except OSError as error:
        raise InputError(f"cannot read the folder {folder}: {error.strerror}") from None
    walk = _Walk(exclude, leave_out)
    walk.descend(folder.resolve(), "")
    # Links come last, so that whatever can be reached both ways is listed under its real name.
    while walk.links:
        walk.follow(*walk.links.popleft())
    if matches is not None:
        matches += walk.matches
    return sorted(walk.files), sorted(walk.problems)


def raw_companions(paths: Iterable[str]) -> dict[str, str]:
    """For each RAW file with a JPEG (or else a HEIC) of the same name beside it, that file."""
    paths = list(paths)
    raws = [path for path in paths if kinds.extension(path) in kinds.RAW]
    if not raws:
        return {}
    developed = {
        _shot(path): path
        for kind in (kinds.HEIF, kinds.JPEG)
        for path in sorted(paths, reverse=True)
        if kinds.extension(path) in kind
    }
    return {raw: developed[_shot(raw)] for raw in raws if _shot(raw) in developed}


def excluder(globs: Sequence[str]) -> Callable[[str], bool]:
    """Tells whether a path, or a folder on its way, is one that these patterns leave out."""
    if (pattern := _compile_globs(globs)) is None:
        return lambda _: False

    def is_excluded(path: str) -> bool:
        parts = unicodedata.normalize("NFC", path).replace("\\", "/").split("/")
        return any(map(pattern.match, accumulate(parts, "{}/{}".format)))

    return is_excluded


def is_passed_over(path: str) -> bool:
    """Whether the walk never reaches this path: it is hidden, or in a bin or a package."""
    *folders, name = path.split("/")
    return name[0] == "." or any(
        part[0] == "." or _package_owner(part) or _HOUSEKEEPING.fullmatch(part) for part in folders
    )


def is_in_export(folder: Path, path: str) -> bool:
    """Whether the walk never reaches this path, because an export of folders holds it."""
    above = accumulate(path.split("/")[:-1], "{}/{}".format)
    return any(os.path.lexists(folder / name / EXPORT_RECORD) for name in above)


def _package_owner(name: str) -> str | None:
    return _PACKAGES.get(kinds.extension(name)) or _PACKAGE_NAMES.get(name.casefold())


def _shot(path: str) -> tuple[str, str]:
    parent, _, name = path.rpartition("/")
    return parent, kinds.without_extension(name).casefold()


class _Walk:
    def __init__(self, exclude: Sequence[str], leave_out: Sequence[Path]) -> None:
        self.files: list[FoundFile] = []
        self.problems: list[Problem] = []
        self.matches: list[str] = []
        self.links: deque[tuple[Path, str]] = deque()
        self._excluded = _compile_globs(exclude)
        self._left_out = {path.resolve() for path in leave_out}
        self._prefixes: dict[Path, str] = {}
        """Each folder walked, by its real place: what the paths of its files start with."""

    def descend(self, top: Path, top_prefix: str) -> None:
        """List everything under `top`, a path with no link in it, and set links aside."""
        pending = [(top, top_prefix)]
        links = []
        while pending:
            folder, prefix = pending.pop()
            if folder in self._prefixes or (prefix and folder in self._left_out):
                continue
            self._prefixes[folder] = prefix
            try:
                # In order, so that sorting all the files at the end takes linear time.
                with os.scandir(folder) as listing:
                    entries = sorted(listing, key=attrgetter("name"))
            except OSError as error:
                self._report(prefix.rstrip("/"), f"cannot read the folder: {error.strerror}")
                continue
            if prefix and any(entry.name == EXPORT_RECORD for entry in entries):
                continue
            inner = []
            for entry in entries:
                name = entry.name
                path = prefix + name
                if name[0] == ".":
                    continue
                if self._excluded and self._is_excluded(path):
                    self.matches.append(path)
                    continue
                try:
                    if entry.is_symlink():
                        links.append((folder / name, path))
                    elif entry.is_dir():
                        if self._wants_folder(name, path):
                            # Resolved for Windows' junctions, which pass for plain folders.
                            inner.append(((folder / name).resolve(), path + "/"))
                    elif kinds.extension(name) in kinds.IMAGES or kinds.is_image(entry.path):
                        self._add(path, entry.stat())
                    elif reason := kinds.why_no_image(entry.path):
                        self._report(path, reason)
                except OSError as error:
                    self._report(path, f"cannot be read: {error.strerror}")
            pending += reversed(inner)
        self.links.extend(sorted(links))

    def follow(self, link: Path, path: str) -> None:
        try:
            status = link.stat()
        except OSError as error:
            reasons = {errno.ENOENT: "a broken link", errno.ELOOP: "a link loop"}
            self._report(path, reasons.get(error.errno or 0, f"cannot be read: {error.strerror}"))
            return
        target = link.resolve()
        if stat.S_ISDIR(status.st_mode):
            if link.is_relative_to(target) or next(iter(self._prefixes)).is_relative_to(target):
                self._report(path, "a link loop")
            elif target in self._prefixes:
                self._report(path, f"a link to {self._prefixes[target]}, which is listed already")
            elif self._wants_folder(link.name, path):
                self.descend(target, path + "/")
        elif kinds.is_image(link):
            if listed := self._listed_as(target):
                self._report(path, f"a link to {listed}, which is listed already")
            else:
                self._add(path, status)
        elif reason := kinds.why_no_image(link):
            self._report(path, reason)

    def _listed_as(self, file: Path) -> str | None:
        prefix = self._prefixes.get(file.parent)
        if prefix is None or file.name[0] == "." or not kinds.is_image(file):
            return None
        return None if self._is_excluded(prefix + file.name) else prefix + file.name

    def _is_excluded(self, path: str) -> bool:
        return bool(self._excluded and self._excluded.match(unicodedata.normalize("NFC", path)))

    def _wants_folder(self, name: str, path: str) -> bool:
        if owner := _package_owner(name):
            self._report(path, f"it belongs to {owner}, and is left alone")
            return False
        if kinds.extension(name) == "zarr":  # One image, in a folder of many small files.
            self._report(path, str(kinds.why_unread(name)))
            return False
        return not _HOUSEKEEPING.fullmatch(name) and self._check_name(path)

    def _add(self, path: str, status: os.stat_result) -> None:
        if not stat.S_ISREG(status.st_mode):
            self._report(path, "not a regular file")
        elif not status.st_size:
            self._report(path, "the file is empty")
        elif path.isascii() or self._check_name(path):
            self.files.append(FoundFile(path, status.st_size, status.st_mtime_ns))

    def _check_name(self, path: str) -> bool:
        """Whether the path can be written in a table; reports it if not."""
        if _printable(path) != path:
            self._report(path, "the name is not valid UTF-8: rename it")
            return False
        return True

    def _report(self, path: str, reason: str) -> None:
        self.problems.append(Problem(_printable(path), _printable(reason)))


def _printable(path: str) -> str:
    return os.fsencode(path).decode("utf-8", "backslashreplace")


def _compile_globs(globs: Sequence[str]) -> re.Pattern[str] | None:
    patterns = []
    for glob in globs:
        glob = unicodedata.normalize("NFC", glob).replace("\\", "/").rstrip("/")
        glob = glob.removeprefix("**/")
        depth = "" if glob.startswith("./") else "(?s:.*/)?"
        patterns.append(depth + fnmatch.translate(glob.removeprefix("./")))
    return re.compile("|".join(patterns), re.IGNORECASE) if patterns else None
