"""Bringing the folders in step with the tags. Only what the record lists is ever removed."""

import filecmp
import os
import shutil
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath

from fewtag.core.progress import Progress
from fewtag.core.records import Problem
from fewtag.formats.write.folders.record import (
    Made,
    add_to_record,
    link_state,
    read_record,
    state_of,
    write_record,
)

_DRAFT = ".fewtag-copy.part"
_TAKEN = "another file has this name, and is left alone"
_EDITED = "it is no longer as fewtag made it, and is left alone"
_LAST_COPY = "its original is missing, so this copy is kept"


class FolderTree:
    """One export from the images in `collection` to `output`."""

    def __init__(self, collection: Path, output: Path, *, copy: bool, dry_run: bool) -> None:
        self._collection, self._output = collection.resolve(), output.resolve()
        self._copy, self._dry_run = copy, dry_run
        self._is_inside = self._output.is_relative_to(self._collection)
        self._real_folders: set[str] = {"."}
        self.counts = Counter[str]()
        """How many files were "linked", "copied", "removed" and "kept"."""
        self.problems: list[Problem] = []

    def update(
        self, wanted: Mapping[str, str], is_lost: Callable[[str], bool], progress: Progress
    ) -> None:
        """`wanted` has the original of each path, and `is_lost` tells an original that has gone."""
        own, folders = self._own_files()
        stale = [made for made in own.values() if not self._is_current(made, wanted)]
        for made in stale:
            if made.original_state and is_lost(made.original):
                self.problems.append(Problem(made.path, _LAST_COPY))
            elif self._remove(made):
                del own[made.path]
                self.counts["removed"] += made.path not in wanted
        if not self._dry_run:
            # Before new ones are made, as a tag may have changed only in the case of its name.
            folders = self._remove_empty(folders)
            self._output.mkdir(exist_ok=True)
            (self._output / _DRAFT).unlink(missing_ok=True)
            write_record(self._output, self._collection, [*folders, *own.values()])
        missing = {path: original for path, original in wanted.items() if path not in own}
        self.counts["kept"] = len(wanted) - len(missing)
        progress.start("Filling the folders", len(missing))
        for path, original in missing.items():
            try:
                if self._dry_run:
                    self.counts["copied" if self._copy else "linked"] += 1
                else:
                    self._add(path, original)
            except OSError as error:
                self.problems.append(Problem(path, error.strerror or str(error)))
            progress.advance(1)

    def _own_files(self) -> tuple[dict[str, Made], list[Made]]:
        """The recorded files that are still as they were made, and the recorded folders."""
        own, folders, edited = {}, {}, set()
        for made in read_record(self._output)[1]:
            if not self._is_real(str(PurePosixPath(made.path).parent)):
                continue
            if not made.original:
                folders[made.path] = made
            elif (state := state_of(self._output / made.path)) == made.state != "":
                own[made.path] = made
            elif state:
                edited.add(made.path)
        self.problems += [Problem(path, _EDITED) for path in sorted(edited - own.keys())]
        return own, list(folders.values())

    def _is_real(self, folder: str) -> bool:
        """Whether no link on the way to this folder leads elsewhere."""
        if folder not in self._real_folders:
            place = self._output / folder
            if not (place.is_dir() and place.resolve() == place):
                return False
            self._real_folders.add(folder)
        return True

    def _is_current(self, made: Made, wanted: Mapping[str, str]) -> bool:
        if wanted.get(made.path) != made.original:
            return False
        if made.original_state:
            now = state_of(self._collection / made.original, follow=True)
            return now in (made.original_state, "")
        return not self._copy and made.state == link_state(self._target(made.path, made.original))

    def _target(self, path: str, original: str) -> str:
        """Relative inside the collection, so that the two can be moved together."""
        file = self._collection / original
        return os.path.relpath(file, (self._output / path).parent) if self._is_inside else str(file)

    def _remove(self, made: Made) -> bool:
        try:
            if not self._dry_run:
                (self._output / made.path).unlink()
        except OSError as error:
            self.problems.append(Problem(made.path, f"cannot be removed: {error.strerror}"))
            return False
        return True

    def _remove_empty(self, folders: list[Made]) -> list[Made]:
        for made in sorted(folders, reverse=True):
            with suppress(OSError):
                (self._output / made.path).rmdir()
        self._real_folders = {"."}
        return [made for made in folders if (self._output / made.path).is_dir()]

    def _add(self, path: str, original: str) -> None:
        file, source = self._output / path, self._collection / original
        self._make_folder(PurePosixPath(path).parent)
        source.stat()  # It may have gone since the scan, and a link to nothing would not show that.
        if os.path.lexists(file):
            if file.is_file() and filecmp.cmp(file, source, shallow=False):
                self.counts["kept"] += 1
            else:
                self.problems.append(Problem(path, _TAKEN))
            return
        if not self._copy:
            target = self._target(path, original)
            add_to_record(self._output, Made(path, original, link_state(target)))
            # Windows without its developer mode, memory cards and many shares have no links.
            with suppress(OSError, NotImplementedError):
                file.symlink_to(target)
                self.counts["linked"] += 1
                return
        draft, status = self._output / _DRAFT, source.stat()
        try:
            before = state_of(source, follow=True)
            shutil.copyfile(source, draft)
            with suppress(OSError):
                os.utime(draft, ns=(status.st_atime_ns, status.st_mtime_ns))
            add_to_record(self._output, Made(path, original, state_of(draft), before))
            draft.rename(file)
        finally:
            draft.unlink(missing_ok=True)
        self.counts["copied"] += 1

    def _make_folder(self, folder: PurePosixPath) -> None:
        if self._is_real(str(folder)):
            return
        self._make_folder(folder.parent)
        if os.path.lexists(self._output / folder):
            raise OSError(f"{folder} is a file or a link, and not a folder of its own")
        add_to_record(self._output, Made(str(folder)))
        (self._output / folder).mkdir()
