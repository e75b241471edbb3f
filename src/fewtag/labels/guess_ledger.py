"""Which keywords in a picture's files are fewtag's guesses, whatever became of their record."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from fewtag.core.tags import LEVEL_SEPARATOR
from fewtag.formats.xmp.fields import distinct, key, keys
from fewtag.formats.xmp.keywords import Memory
from fewtag.project.workspace import Workspace
from fewtag.store.catalogue import FileEntry
from fewtag.store.guesses import SharedEntries, WrittenGuesses, read_guesses, save_guesses

_PARENTS, _ENCODING, _EXPORTS = "guess_parents", "keyword_encoding", "keyword_exports"
_DOUBTFUL, _LOST = "doubtful_removals", "lost_guesses"


class GuessLedger:
    """The state's account of exported guesses. It follows a picture through copies and renames."""

    def __init__(self, workspace: Workspace, files: Sequence[FileEntry] | None = None) -> None:
        """`files` are the ones to be asked about; by default all."""
        self._database = workspace.database
        self._entries: dict[bytes, dict[str, WrittenGuesses]] = defaultdict(dict)
        self._parents: list[str] = []
        self.pixels: dict[str, bytes] = {}
        """Of each file that has been read. A RAW file has those of its JPEG."""
        self.doubtful: dict[str, list[str]] = {}
        """By path, the removed tags that are not taken for noes."""
        self.lost: dict[str, list[str]] = {}
        """Those of them that the next export writes again."""
        self.memory = Memory(self.guessed)
        self._shared_entries = SharedEntries(self._database)
        if workspace.exists:
            self.doubtful, self.lost = (self._database.setting(x) or {} for x in (_DOUBTFUL, _LOST))
            encoding = self._database.setting(_ENCODING)
            self.memory = Memory(self.guessed, self._shared_entries, self.lost, encoding)
            among = None if files is None else {file.pixels for file in files if file.pixels}
            files = workspace.catalogue.files() if files is None else files
            of_photo = {file.photo: file.pixels for file in files if file.pixels}
            self.pixels = {f.path: of_photo[f.photo] for f in files if f.photo in of_photo}
            self._parents = self._database.setting(_PARENTS, [])
            for entry in read_guesses(self._database, among):
                self._entries[entry.pixels][entry.path] = entry

    def guessed(self, path: str) -> list[str]:
        """The guesses that a file at this path can hold. `Parent|` stands for all beneath it.

        A guess that fewtag withdrew from this file is left out: if it is back, a person added it.
        """
        entries = self._entries.get(self.pixels.get(path, b""), {})
        taken_out = keys(entries[path].withdrawn) if path in entries else set()
        written = [text for x in entries.values() for text in (*x.held, *x.withdrawn)]
        branches = [parent + LEVEL_SEPARATOR for parent in self._parents]
        return [text for text in written if key(text) not in taken_out] + branches

    def entry(self, path: str) -> WrittenGuesses | None:
        """What has been written for the picture that is at this path, at this path."""
        return self._entries.get(self.pixels.get(path, b""), {}).get(path)

    def by_picture(self) -> dict[bytes, list[str]]:
        """All the guesses ever written for each picture."""
        return {
            pixels: distinct(text for x in entries.values() for text in (*x.held, *x.withdrawn))
            for pixels, entries in self._entries.items()
        }

    def orphans(self) -> list[WrittenGuesses]:
        """What was written for the pictures that no file shows any more."""
        gone = self._entries.keys() - self.pixels.values()
        return [entry for pixels in gone for entry in self._entries[pixels].values()]

    def add_parent(self, parent: str) -> None:
        """Treat every keyword beneath this one as a guess, from now on."""
        if key(parent) not in keys(self._parents):
            self._parents.append(parent)
            self._database.remember(_PARENTS, self._parents)

    def record(
        self, holding: Mapping[str, Iterable[str]], answered: Mapping[str, Collection[str]]
    ) -> None:
        """Note the guesses in each image's files: fewtag's keywords, less those in `answered`."""
        changed, export = [], self._database.setting(_EXPORTS, 0) + 1
        for path, keywords in holding.items():
            if (pixels := self.pixels.get(path)) is None:
                continue
            old = self._entries[pixels].get(path, WrittenGuesses(path, pixels, [], []))
            answers = set(answered.get(path, ())) - keys(old.held)
            held = [text for text in distinct(keywords) if key(text) not in answers]
            if (held_keys := keys(held)) != keys(old.held):
                gone = [text for text in (*old.withdrawn, *old.held) if key(text) not in held_keys]
                latest = export if held_keys - keys(old.held) else old.export
                changed.append(WrittenGuesses(path, pixels, held, gone, latest))
                self._entries[pixels][path] = changed[-1]
        if changed:
            save_guesses(self._database, changed)
            self._database.remember(_EXPORTS, export)

    def forget_lost(self, holding: Mapping[str, Iterable[str]]) -> None:
        """Forget the doubtful removals in images that have been exported to again."""
        for path in self.lost.keys() & holding.keys():
            del self.lost[path]
            self.doubtful.pop(path, None)

    def save(self) -> None:
        """Keep the `memory`, and the doubtful removals."""
        self._shared_entries.save()
        values = {_DOUBTFUL: self.doubtful, _LOST: self.lost, _ENCODING: self.memory.encoding}
        for name, value in values.items():
            if (value or None) != self._database.setting(name):
                self._database.remember(name, value or None)
