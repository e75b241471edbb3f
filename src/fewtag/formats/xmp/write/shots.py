"""The files of one shot: which of them an export writes to, and what they hold."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from fewtag.core.errors import InputError
from fewtag.core.records import FoundFile
from fewtag.formats.xmp.files import read_sidecar
from fewtag.formats.xmp.keyword_file import KeywordFile
from fewtag.formats.xmp.keywords import Memory
from fewtag.formats.xmp.names import FolderListing, shot
from fewtag.formats.xmp.sources import Inside, read_inside
from fewtag.images import kinds


@dataclass
class Shot:
    """Images with one stem, which can share a sidecar, and their sidecars. All by name."""

    listing: FolderListing
    prefix: str
    memory: Memory
    images: dict[str, Inside] = field(default_factory=dict)
    sidecars: dict[str, KeywordFile] = field(default_factory=dict)
    as_read: dict[str, FoundFile] = field(default_factory=dict)
    unreadable: dict[str, str] = field(default_factory=dict)
    """With the reason."""

    def read(self, names: Iterable[str]) -> None:
        """Read those of the files that exist."""
        for name in sorted(self.listing.names.intersection(names)):
            path = self.listing.folder / name
            try:
                if kinds.extension(name) == "xmp":
                    file = self.sidecars[name] = read_sidecar(path)
                else:
                    status = path.stat()
                    self.as_read[name] = FoundFile(name, status.st_size, status.st_mtime_ns)
                    self.images[name] = read_inside(path, self.memory.encoding)
                    file = self.images[name].xmp
                self.memory.find_deletions(file, self.prefix + name)
            except InputError as error:
                self.unreadable[name] = str(error)
            except OSError as error:
                self.unreadable[name] = f"cannot be read: {error.strerror}"

    def files_of(self, image: str) -> tuple[list[Inside], list[KeywordFile]]:
        """The image, if it was read, and its sidecars."""
        sidecars = [self.sidecars[n] for n in self.listing.sidecars(image) if n in self.sidecars]
        return [self.images[image]] if image in self.images else [], sidecars

    def is_readable(self, image: str) -> bool:
        """Whether nothing stood in the way of reading the image and its sidecars."""
        return self.unreadable.keys().isdisjoint([image, *self.listing.sidecars(image)])


def new_sidecar(listing: FolderListing, image: str, application: str) -> dict[str, list[str]]:
    """The sidecar to create for an image, if it needs one, with all the images that it is for."""
    existing = listing.sidecars(image)
    if application == "lightroom" and not kinds.yields_to_photos(image):
        name = kinds.without_extension(image) + ".xmp"
        if image not in (owners := listing.would_own(name)):
            raise InputError(f"Lightroom's name for its sidecar fits {listing.rivals(name)}")
        if any(shot(sidecar) == shot(image) for sidecar in existing):
            return {}
        return {kinds.without_extension(owners[0]) + ".xmp": owners}
    if existing:
        return {}
    if unowned := [name for name in listing.fitting(image) if not listing.owners[name]]:
        raise InputError(
            f"a new sidecar could hide {unowned[0]}, whose name fits "
            f"{listing.rivals(unowned[0])}: rename that after one"
        )
    return {image + ".xmp": [image]}
