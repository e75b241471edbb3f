"""One pass of an export or an undo over a folder's files, a shot at a time."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from fewtag.core.errors import InputError
from fewtag.core.progress import Progress
from fewtag.core.records import FoundFile, GivenTag, Problem
from fewtag.core.tags import LEVEL_SEPARATOR
from fewtag.formats.xmp import fields
from fewtag.formats.xmp.changes import SidecarChange, SidecarReport
from fewtag.formats.xmp.embed.batches import Batches
from fewtag.formats.xmp.embed.drafts import plan_rewrite
from fewtag.formats.xmp.embed.exiftool import find_exiftool
from fewtag.formats.xmp.embed.leftovers import remove_drafts, remove_work_folders
from fewtag.formats.xmp.embed.rewriting import can_embed_in
from fewtag.formats.xmp.fields import key
from fewtag.formats.xmp.files import check_writable, save_sidecar
from fewtag.formats.xmp.keyword_file import Authorship, KeywordFile
from fewtag.formats.xmp.keywords import Memory
from fewtag.formats.xmp.names import FolderListing, by_folder, shot
from fewtag.formats.xmp.sources import sort_out
from fewtag.formats.xmp.write.shots import Shot, new_sidecar

Tags = Mapping[str, list[GivenTag]]
"""By image."""


@dataclass(frozen=True)
class RunOptions:
    application: str | None
    """None for an undo."""
    dry_run: bool = False
    embed: bool = False
    under: str = ""
    memory: Memory = field(default_factory=Memory)
    may_embed: Callable[[str], bool] | None = None
    """Whether the image at a path may be rewritten. One that may not gets a sidecar."""


class KeywordRun:
    """One export, or one undo."""

    def __init__(self, folder: Path, options: RunOptions) -> None:
        self._folder, self._options = folder.resolve(), options
        self._memory, self._is_undo = options.memory, options.application is None
        self._report = SidecarReport()
        self._batches = Batches(self._folder)
        self._can_embed_in = lru_cache(64)(lambda path: can_embed_in(self._folder / path))

    def note(self, path: str, reason: str) -> None:
        self._report.problems.append(Problem(path, reason))

    def apply(self, tags: Tags, progress: Progress) -> SidecarReport:
        progress.start("Updating keywords", len(tags))
        if not self._options.dry_run:
            remove_work_folders()
        with self._batches:
            for prefix, names in by_folder(sorted(tags)).items():
                try:
                    listing = self._list(prefix, names)
                except (InputError, OSError) as error:
                    self.note(prefix or ".", getattr(error, "strerror", None) or str(error))
                    progress.advance(len(names))
                    continue
                shots: dict[str, dict[str, list[GivenTag]]] = defaultdict(dict)
                for name in names:
                    shots[shot(name)][name] = tags[prefix + name]
                for namesakes in shots.values():
                    self._update_shot(Shot(listing, prefix, self._memory), prefix, namesakes)
                    progress.advance(len(namesakes))
        self._report.changes.sort()
        return self._report

    def _list(self, prefix: str, names: Sequence[str]) -> FolderListing:
        if not (self._folder / prefix).resolve().is_relative_to(self._folder):
            raise InputError("leads out of the folder, so nothing is written there")
        listing = FolderListing(self._folder / prefix, names)
        if not self._options.dry_run:
            remove_drafts(listing.folder, listing.hidden)
        return listing

    def _update_shot(self, files: Shot, prefix: str, tags: Tags) -> None:
        listing, images = files.listing, []
        targets: dict[str, list[str]] = {}
        for image in tags:
            try:
                its = self._sidecars_to_update(listing, prefix, image, bool(tags[image]))
            except InputError as error:
                self.note(prefix + image, str(error))
                continue
            targets |= its
            if its or self._may_rewrite(prefix + image) or self._memory.guessed(prefix + image):
                images.append(image)
            self._report.unchanged += not (its or self._embeds_in(prefix + image))
        images = sorted({*images, *(image for owners in targets.values() for image in owners)})
        # All is read and sorted out before anything changes, so that a dry run sees the same.
        files.read([*images, *targets, *(n for image in images for n in listing.sidecars(image))])
        for name, inside in files.images.items():
            if inside.damage and not self._is_undo:
                if self._embeds_in(prefix + name):
                    files.unreadable[name] = inside.damage
                elif not listing.sidecars(name):
                    files.unreadable[name] = (
                        f"a new sidecar could hide its keywords ({inside.damage})"
                    )
        for name, reason in files.unreadable.items():
            self.note(prefix + name, f"left as it is: {reason}")
        found = {n: sort_out(*files.files_of(n), self._memory.guessed(prefix + n)) for n in images}
        for name in images:
            if lost := fields.keys(self._memory.lost.get(prefix + name, ())):
                declined = [tag for tag in found[name].declined if key(tag) not in lost]
                found[name] = found[name]._replace(declined=declined)
        image_alone = {
            name: sort_out(
                [inside], [], [*self._memory.guessed(prefix + name), *found[name].strays]
            )
            for name, inside in files.images.items()
            if self._may_rewrite(prefix + name) and any(x.outranks for x in files.files_of(name)[1])
        }
        for name in filter(files.is_readable, images):
            self._report.holding[prefix + name] = list(found[name].strays)
        for name, owners in targets.items():
            # Writing a whole set that lacks the unreadable file's keywords would hide those.
            if name not in files.unreadable and (
                self._is_undo or all(map(files.is_readable, owners))
            ):
                self._update_sidecar(files, prefix, name, owners, tags, found)
        for name in images:
            if name in files.images and files.is_readable(name):
                self._update_image(files, prefix, name, tags, found[name], image_alone.get(name))

    def _embeds_in(self, path: str) -> bool:
        return not self._is_undo and self._may_rewrite(path)

    def _may_rewrite(self, path: str) -> bool:
        embed, may_embed = self._options.embed or self._is_undo, self._options.may_embed
        return embed and (not may_embed or may_embed(path)) and self._can_embed_in(path)

    def _sidecars_to_update(
        self, listing: FolderListing, prefix: str, image: str, has_tags: bool
    ) -> dict[str, list[str]]:
        """Existing or new, each with all its images."""
        if self._options.application is None:
            return {name: listing.owners[name] for name in listing.fitting(image)}
        if image not in listing.names:
            raise InputError("the image is missing, so its sidecar is left as it is")
        targets = {name: listing.owners[name] for name in listing.sidecars(image)}
        if has_tags and not self._embeds_in(prefix + image):
            targets |= new_sidecar(listing, image, self._options.application)
        return targets

    def _keywords(self, tags: Sequence[GivenTag], found: Authorship) -> list[str]:
        """No guess brings back a keyword that its owner deleted."""
        deleted, under = fields.keys(found.deleted), self._options.under
        parent = under + LEVEL_SEPARATOR if under else ""
        return [
            tag.name if tag.by_person else parent + tag.name
            for tag in tags
            if tag.by_person or key(tag.name) not in deleted
        ]

    def _update_sidecar(
        self,
        files: Shot,
        prefix: str,
        name: str,
        owners: Sequence[str],
        tags: Tags,
        by_image: Mapping[str, Authorship],
    ) -> None:
        existing = files.sidecars.get(name)
        old_bytes = existing and existing.packet.to_bytes()
        images = [files.images[image] for image in owners if image in files.images]
        if self._options.embed and not existing and images and images[0].xmp.record.is_embedded:
            return  # An image that may not be rewritten now keeps the keywords that it has.
        others = [x for image in owners for x in files.files_of(image)[1] if x is not existing]
        seeds = [each.packet for each in others if not each.is_ours_alone()]
        seeds += [packet for each in images for packet in each.packets]
        copies = [each.packet for each in others]
        sidecar = existing or KeywordFile.seeded(seeds, copies)
        found = Authorship.joined([by_image[x] for x in owners] or [sort_out([], [sidecar])])
        is_last = all(image not in files.listing.names for image in owners) and bool(owners)
        if existing and (images or is_last):
            if not any(sort_out(images, others).people.values()):
                found = found.with_people(sidecar.keep_last_copies())
            sidecar.keep_last_captions(seeds)
        if existing and images and not any(each.damage for each in images):
            sidecar.seed_again(seeds, copies)
            sidecar.drop_copied_dates(images[0].xmp.packet, seeds)
        # Strays that the image's own record lists need no place in the sidecar's.
        in_images = fields.keys(text for each in images for text in each.xmp.recorded)
        recorded = fields.keys(sidecar.recorded) - in_images
        found = found._replace(strays=[text for text in found.strays if key(text) in recorded])
        wanted = [tag for image in owners for tag in tags.get(image, [])]
        old = sidecar.given()
        is_kept = self._update(sidecar, wanted, found)
        new_bytes, new = (sidecar.packet.to_bytes(), sidecar.given()) if is_kept else (None, [])
        change = _change(prefix + name, old, new)
        try:
            if new_bytes == old_bytes:
                self._report.unchanged += 1
            else:
                save_sidecar(files.listing.folder / name, new_bytes, dry_run=self._options.dry_run)
                self._report.changes.append(change)
                if is_last and is_kept:
                    reason = "kept without fewtag's keywords: its image is gone, and it holds yours"
                    self._report.remaining.append(Problem(prefix + name, reason))
        except InputError as error:
            self._fail(prefix + name, str(error))
            new = old
        for image in owners:
            self._report.holding.get(prefix + image, []).extend(new)

    def _update_image(
        self,
        files: Shot,
        prefix: str,
        name: str,
        tags: Tags,
        found: Authorship,
        image_alone: Authorship | None,
    ) -> None:
        """`image_alone` is what the image holds by itself, if a sidecar outranks it."""
        inside, path = files.images[name], prefix + name
        image, holding = inside.xmp, self._report.holding[path]
        old = image.given()
        is_undone = self._is_undo and self._may_rewrite(path) and image.has_record
        is_undone &= (self._options.embed or image.record.is_embedded) and not inside.damage
        if not (is_undone or (self._embeds_in(path) and name in tags)):
            holding += old
            if self._is_undo:
                self._name_what_remains(path, [*found.strays, *old])
            return
        if self._is_undo:
            self._name_what_remains(path, found.strays)
        wanted = tags.get(name, [])
        if image_alone:
            found = found.with_people(image_alone.people)
        has_other_keywords = image.in_vendor_fields or any(inside.legacy_keywords().values())
        if not (files.listing.sidecars(name) or has_other_keywords):
            found = found.with_people(image.keep_last_copies())
        before = image.packet.to_block() if inside.embedded.packets else None
        recorded = fields.keys(image.recorded)
        own = found._replace(strays=[text for text in found.strays if key(text) in recorded])
        packet = image.packet if self._update(image, wanted, own) else None
        new = image.given() if packet else []
        if (packet and packet.to_block()) == before:
            self._report.unchanged += 1
            holding += new
            return
        as_read = files.as_read[name]._replace(path=path)

        def done(result: FoundFile | str) -> None:
            if isinstance(result, str):
                self._fail(path, result)
            else:
                self._report.changes.append(_change(path, old, new))
                self._report.rewritten += [] if self._options.dry_run else [(as_read, result)]
            holding.extend(old if isinstance(result, str) else new)

        try:
            check_writable(self._folder / path)
            find_exiftool()
        except (InputError, OSError) as error:
            done(getattr(error, "strerror", None) or str(error))
        else:
            if self._options.dry_run:
                done(as_read)
            else:
                self._batches.add(plan_rewrite(as_read, inside, packet, found.people), done)

    def _update(self, file: KeywordFile, tags: Sequence[GivenTag], found: Authorship) -> bool:
        if self._is_undo:
            return file.update([], found._replace(declined=[]))
        is_kept = file.update(self._keywords(tags, found), found, self._options.under)
        declined = fields.keys(file.record.declined if is_kept else ())
        self._report.declined += sum(key(tag.name) in declined for tag in tags if declined)
        return is_kept

    def _fail(self, path: str, reason: str) -> None:
        self.note(path, f"not written: {reason}")
        self._report.failed += 1

    def _name_what_remains(self, path: str, keywords: Sequence[str]) -> None:
        if keywords:
            listed = ", ".join(fields.distinct(keywords))
            reason = f"{listed}: copied by another program, so remove that there"
            self._report.remaining.append(Problem(path, reason))


def _change(path: str, old: Sequence[str], new: Sequence[str]) -> SidecarChange:
    old_keys, new_keys = fields.keys(old), fields.keys(new)
    added = [text for text in new if key(text) not in old_keys]
    return SidecarChange(path, added, [text for text in old if key(text) not in new_keys])
