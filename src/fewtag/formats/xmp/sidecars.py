"""Exporting tags to XMP sidecars, and undoing that. Images themselves are only read."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from fewtag.core.errors import InputError
from fewtag.core.progress import Progress
from fewtag.core.records import Problem, TaggedItem
from fewtag.core.tags import clean_tag
from fewtag.formats.xmp import fields
from fewtag.formats.xmp.files import read_sidecar, save_sidecar
from fewtag.formats.xmp.merge import Sidecar
from fewtag.formats.xmp.names import FolderListing, by_folder, shot
from fewtag.formats.xmp.packet import NOT_IN_XML
from fewtag.formats.xmp.record import Record
from fewtag.formats.xmp.sources import Inside, read_inside, sort_out
from fewtag.images import kinds

APPLICATIONS = ("digikam", "darktable", "immich", "lightroom")


class SidecarChange(NamedTuple):
    """A sidecar that was created, rewritten or deleted, with the tags that it gained and lost."""

    sidecar: str
    added: list[str]
    removed: list[str]


@dataclass
class SidecarReport:
    """What an export or an undo did or, in a dry run, would do."""

    changes: list[SidecarChange] = field(default_factory=list)
    unchanged: int = 0
    """Sidecars that needed no change, and images that needed no sidecar."""
    declined: int = 0
    """Keywords not written again, because somebody removed them after an earlier export."""
    problems: list[Problem] = field(default_factory=list)


def export_sidecars(
    folder: Path,
    items: Iterable[TaggedItem],
    *,
    application: str = "digikam",
    dry_run: bool = False,
    progress: Progress | None = None,
) -> SidecarReport:
    """Make fewtag's keywords in each item's sidecars be the item's tags; others' keywords stay.

    An item without tags has its earlier ones withdrawn. Images not among `items` are left alone.
    """
    if application not in APPLICATIONS:
        raise InputError(f"unknown application '{application}': choose {', '.join(APPLICATIONS)}")
    run = _Run(folder, application, dry_run)
    comma = fields.COMMA_STAND_IN if application == "darktable" else ","
    tags: dict[str, list[str]] = defaultdict(list)
    unfit: dict[str, str] = {}
    for item in items:
        names = [clean_tag(tag.name).replace(",", comma) for tag in item.tags]
        unfit |= {
            name: item.path for name in names if name not in unfit and NOT_IN_XML.search(name)
        }
        tags[item.path] += [name for name in names if name not in unfit]
    for name, path in unfit.items():
        run.note(path, f"the tag {name!r} is left out everywhere: XML cannot hold its characters")
    return run.apply(tags, progress or Progress())


def undo_sidecars(
    folder: Path, paths: Sequence[str], *, dry_run: bool = False, progress: Progress | None = None
) -> SidecarReport:
    """Take out of these images' sidecars what fewtag wrote, and keep every edit made since."""
    return _Run(folder, None, dry_run).apply({path: [] for path in paths}, progress or Progress())


class _Run:
    """One export for an application or, with none, one undo."""

    def __init__(self, folder: Path, application: str | None, dry_run: bool) -> None:
        self._folder = folder.resolve()
        self._application = application
        self._dry_run = dry_run
        self._report = SidecarReport()

    def note(self, path: str, reason: str) -> None:
        self._report.problems.append(Problem(path, reason))

    def apply(self, tags: Mapping[str, list[str]], progress: Progress) -> SidecarReport:
        progress.start("Updating sidecars", len(tags))
        for prefix, names in by_folder(sorted(tags)).items():
            try:
                if not (self._folder / prefix).resolve().is_relative_to(self._folder):
                    raise InputError("leads out of the folder, so nothing is written there")
                listing = FolderListing(self._folder / prefix, names)
            except (InputError, OSError) as error:
                self.note(prefix or ".", getattr(error, "strerror", None) or str(error))
                progress.advance(len(names))
                continue
            shots: dict[str, dict[str, list[str]]] = defaultdict(dict)
            for name in names:
                shots[shot(name)][name] = tags[prefix + name]
            for namesakes in shots.values():
                self._update_shot(listing, prefix, namesakes)
                progress.advance(len(namesakes))
        return self._report

    def _update_shot(
        self, listing: FolderListing, prefix: str, tags: Mapping[str, list[str]]
    ) -> None:
        """Files with one stem go together, as they can share a sidecar."""
        targets: dict[str, list[str]] = {}
        for image in tags:
            try:
                targets |= self._targets(listing, image, bool(tags[image]))
            except InputError as error:
                self.note(prefix + image, str(error))
        images = sorted({image for owners in targets.values() for image in owners})
        beside = {name for image in images for name in listing.sidecars(image)} | set(targets)
        # Everything is read before anything is written, so that a dry run sees the same.
        inside: dict[str, Inside] = {}
        sidecars: dict[str, Sidecar] = {}
        unreadable = set()
        for name in sorted(listing.names.intersection([*images, *beside])):
            try:
                if name in beside:
                    sidecars[name] = read_sidecar(listing.folder / name)
                else:
                    inside[name] = read_inside(listing.folder / name)
                    if inside[name].damage and self._application and not listing.sidecars(name):
                        raise InputError(
                            f"a new sidecar could hide its XMP ({inside[name].damage})"
                        )
            except InputError as error:
                self.note(prefix + name, f"left as it is: {error}")
                unreadable.add(name)
        for name, owners in targets.items():
            sources = [[image, *listing.sidecars(image)] for image in owners]
            # Writing a whole set that lacks the unreadable file's keywords would hide those.
            if name in unreadable or (
                self._application and any(map(unreadable.intersection, sources))
            ):
                continue
            views = [
                (
                    [inside[n] for n in each if n in inside],
                    [sidecars[n] for n in each if n in sidecars],
                )
                for each in sources
            ]
            wanted = [tag for image in owners for tag in tags.get(image, [])]
            self._update(listing.folder / name, prefix + name, sidecars.get(name), views, wanted)

    def _targets(self, listing: FolderListing, image: str, has_tags: bool) -> dict[str, list[str]]:
        """The sidecars to update for an image, existing or new, each with all its images."""
        if self._application is None:
            targets = {name: listing.owners[name] for name in listing.fitting(image)}
        elif image not in listing.names:
            raise InputError("the image is missing, so its sidecar is left as it is")
        else:
            targets = {name: listing.owners[name] for name in listing.sidecars(image)}
        if has_tags and self._application == "lightroom":
            name = kinds.without_extension(image) + ".xmp"
            if image not in listing.would_own(name):
                raise InputError(f"Lightroom's name for its sidecar fits {listing.rivals(name)}")
            if not any(shot(existing) == shot(image) for existing in targets):
                owners = listing.would_own(name)
                targets[kinds.without_extension(owners[0]) + ".xmp"] = owners
        elif has_tags and not targets:
            if unowned := [name for name in listing.fitting(image) if not listing.owners[name]]:
                raise InputError(
                    f"a new sidecar could hide {unowned[0]}, whose name fits "
                    f"{listing.rivals(unowned[0])}: rename that after one"
                )
            targets[image + ".xmp"] = [image]
        self._report.unchanged += not targets
        return targets

    def _update(
        self,
        path: Path,
        shown: str,
        existing: Sidecar | None,
        views: Sequence[tuple[list[Inside], list[Sidecar]]],
        tags: Sequence[str],
    ) -> None:
        old_bytes = existing and existing.packet.to_bytes()
        images = [each for inside, _ in views for each in inside]
        others = [each for _, sidecars in views for each in sidecars if each is not existing]
        seeds = [each.packet for each in others if not each.is_ours_alone()]
        seeds += [packet for each in images for packet in each.packets]
        seeds += [each.packet for each in others]
        sidecar = existing or Sidecar.seeded(seeds)
        sorted_out = [sort_out(*view) for view in views] or [sort_out([], [sidecar])]
        people = fields.joined([entries for entries, _ in sorted_out])
        if images and not any(sort_out(images, others)[0].values()):
            people = fields.joined([people, sidecar.keep_last_copies()])
        if existing and self._application:
            sidecar.seed_again(seeds)
        recorded = fields.keys(sidecar.record.keywords)
        strays = [tag for _, found in sorted_out for tag in found if fields.key(tag) in recorded]
        old_tags = sidecar.given()
        is_kept = sidecar.update(tags, people, strays, undoing=self._application is None)
        new_bytes, new_tags = (
            (sidecar.packet.to_bytes(), sidecar.given()) if is_kept else (None, [])
        )
        self._report.declined += len(
            fields.keys(Record.read(sidecar.packet).declined) & fields.keys(tags)
        )
        if new_bytes == old_bytes:
            self._report.unchanged += 1
            return
        try:
            save_sidecar(path, new_bytes, dry_run=self._dry_run)
        except InputError as error:
            self.note(shown, f"not written: {error}")
        else:
            change = SidecarChange(
                shown, _lacking(new_tags, old_tags), _lacking(old_tags, new_tags)
            )
            self._report.changes.append(change)


def _lacking(tags: Sequence[str], others: Sequence[str]) -> list[str]:
    known = fields.keys(others)
    return [tag for tag in tags if fields.key(tag) not in known]
