"""Which sidecars belong to which images, from the names in one folder."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from fewtag.images import kinds
from fewtag.images.find import raw_companions


class FolderListing:
    """The images and sidecars of one folder, by name."""

    def __init__(self, folder: Path, expected: Iterable[str]) -> None:
        """`expected` images count even if they have gone, so that they keep their sidecars."""
        self.folder = folder
        listed = os.listdir(folder)  # noqa: PTH208
        self.names = {name for name in listed if name[0] != "."}
        self.hidden = [name for name in listed if name[0] == "."]
        self._shots: dict[str, list[str]] = defaultdict(list)
        self._by_name: dict[str, list[str]] = defaultdict(list)
        for name in sorted(self.names.union(expected)):
            if kinds.extension(name) in kinds.IMAGES:
                self._shots[shot(name)].append(name)
                self._by_name[_folded(name)].append(name)
        self.owners: dict[str, list[str]] = {}
        """The images of each sidecar: none where its name fits several different photos."""
        self._fitting: dict[str, list[str]] = defaultdict(list)
        for name in sorted(name for name in self.names if kinds.extension(name) == "xmp"):
            candidates = self._candidates(name)
            self.owners[name] = _one_photo(candidates)
            for image in candidates:
                self._fitting[image].append(name)

    def fitting(self, image: str) -> list[str]:
        """The sidecars whose name fits the image, whoever owns them."""
        return self._fitting.get(image, [])

    def sidecars(self, image: str) -> list[str]:
        """The image's own sidecars."""
        return [name for name in self.fitting(image) if image in self.owners[name]]

    def namesakes(self, image: str) -> list[str]:
        """The images with the same stem, itself included."""
        return self._shots.get(shot(image), [])

    def would_own(self, sidecar: str) -> list[str]:
        """The images that a sidecar of that name would belong to."""
        return _one_photo(self._candidates(sidecar))

    def rivals(self, sidecar: str) -> str:
        """The images that a sidecar's name fits, for a message."""
        return " and ".join(self._candidates(sidecar))

    def _candidates(self, sidecar: str) -> list[str]:
        base = kinds.without_extension(sidecar)
        if named := self._by_name.get(_folded(base)):
            return [base] if base in named else named
        namesakes = self._shots.get(_folded(base), [])
        if len(_one_photo(namesakes)) == len(namesakes):
            return namesakes
        return [name for name in namesakes if kinds.without_extension(name) == base] or namesakes


def shot(name: str) -> str:
    """Equal for the files that can share a sidecar."""
    return _folded(kinds.without_extension(name))


def by_folder(paths: Iterable[str]) -> dict[str, list[str]]:
    """The file names under each prefix: `a/b.jpg` puts `b.jpg` under `a/`."""
    names = defaultdict(list)
    for path in paths:
        parent, slash, name = path.rpartition("/")
        names[parent + slash].append(name)
    return names


def _one_photo(namesakes: list[str]) -> list[str]:
    """Of files with one stem, those that `stem.xmp` describes: the only one, or RAW and JPEG."""
    namesakes = [name for name in namesakes if not kinds.yields_to_photos(name)] or namesakes
    if len(namesakes) < 2:
        return namesakes
    raws = [name for name in namesakes if kinds.extension(name) in kinds.RAW]
    return raws + sorted(set(raw_companions(namesakes).values()))


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
