"""Putting fewtag's tags into the XMP of one sidecar or image, and taking them out again."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

from fewtag.core.tags import LEVEL_SEPARATOR
from fewtag.formats.xmp import fields
from fewtag.formats.xmp.fields import FIELDS, HIERARCHY, SUBJECT, TAGS_LIST, Entries, key, keys
from fewtag.formats.xmp.packet import FRAME, NAMESPACES, Packet
from fewtag.formats.xmp.record import PROPERTIES, WHOLE_FILE, Record
from fewtag.formats.xmp.seeding import (
    copy_place,
    drop_copied_dates,
    edits_digest,
    has_last_copies,
    place_digest,
    seed,
)
from fewtag.formats.xmp.vendors import VENDOR_FIELDS, remove_vendor_keywords, vendor_keywords

_KEPT = "kept"
"""A digest that matches nothing, so that the file counts as edited."""


class Authorship(NamedTuple):
    """The keywords in all the files of one image, by who wrote them."""

    people: Entries
    strays: list[str]
    """fewtag's keywords that a program has copied to where fewtag cannot take them back."""
    deleted: list[str]
    """People's keywords that they deleted in one file, and that another still has."""
    declined: list[str]
    """fewtag's tags that somebody removed."""
    wiped: list[str]
    """Those of `declined` that a photo manager may have overwritten with its older keywords."""

    @classmethod
    def joined(cls, images: Sequence["Authorship"]) -> "Authorship":
        """For a sidecar that several images share."""
        if len(images) == 1:
            return images[0]
        people, *lists = zip(*images, strict=True)
        return cls(fields.joined(people), *(fields.distinct(chain(*each)) for each in lists))

    def with_people(self, entries: Entries) -> "Authorship":
        """With more of people's keywords."""
        return self._replace(people=fields.joined([self.people, entries]))


class KeywordFile:
    """A file's XMP, with its keywords split into fewtag's and people's as they were when read."""

    def __init__(self, packet: Packet, *, is_new: bool = False, is_image: bool = False) -> None:
        self.packet, self.is_image = packet, is_image
        self.record = record = Record.read(packet)
        self.has_record = bool(record.digest)
        if self.has_record and record.is_embedded != is_image:
            self.record = record = record.inherited()
        self.recorded = record.keywords
        """fewtag's keywords, according to the record as it was read."""
        self.entries: Entries = {name: packet.values(name) for name in FIELDS}
        self._foreign_entries = fields.without(self.entries, record.keywords, record.added)
        self._is_ours = is_new or WHOLE_FILE in record.created
        self._last_copies = fields.spell([])
        self._must_stay = False

        own = keys(record.keywords)
        self.in_vendor_fields = [text for text in vendor_keywords(packet) if key(text) not in own]
        self.others = {
            **self._foreign_entries,
            HIERARCHY: [*self._foreign_entries[HIERARCHY], *self.in_vendor_fields],
        }
        """The keywords that others put there, in any field."""
        self._gone = {name: keys(record.added[name]) - keys(self.entries[name]) for name in FIELDS}
        removed = [text for text in record.keywords if self._has_left(text, FIELDS)]
        tags = [fields.out_from_under(text, record.under) for text in removed]
        self.declined = fields.distinct([*record.declined, *tags])
        """fewtag's tags that somebody removed. Not every program rewrites all three fields."""
        latest = keys(record.latest) or own & keys(record.added[HIERARCHY])
        self.wiped = [*record.wiped, *(tags if latest <= keys(removed) else ())]
        self.deleted = self._deleted_among(record.added)
        """People's keywords that somebody removed from some of the fields."""
        self.outranks = not (is_image or self._is_ours) and self._speaks_of_keywords()
        """Whether this is a sidecar whose keywords stand in place of its image's."""

    @classmethod
    def seeded(cls, sources: Sequence[Packet], copies: Sequence[Packet]) -> "KeywordFile":
        """A new sidecar, with all but the keywords of the sources: see `seed`."""
        packet = Packet()
        seed(packet, sources, copies)
        sidecar = cls(packet, is_new=True)
        sidecar.record = replace(sidecar.record, place=place_digest(packet))
        return sidecar

    def find_deletions(self, earlier: Entries) -> Entries:
        """Add to `deleted` what has left a field since `earlier`. Gives the next call's `earlier`.

        Immich edits only TagsList, and Lightroom only the other two fields. The file alone cannot
        show whether one of them deleted a keyword, or the other added it.
        """
        if not (earlier or self._foreign_entries[TAGS_LIST]):
            return {}
        earlier = {name: earlier.get(name, []) for name in FIELDS}
        # A program drops a field with its last keyword, but also if it does not know the field.
        earlier |= {n: [] for n in FIELDS if len(earlier[n]) > 1 and not self.packet.has(n)}
        gone = {name: keys(earlier[name]) - keys(self.entries[name]) for name in FIELDS}
        self._gone = {name: self._gone[name] | gone[name] for name in FIELDS}
        keywords, left = fields.whole_set(self._foreign_entries), keys(self._deleted_among(earlier))
        self.deleted = fields.distinct([*self.deleted, *(t for t in keywords if key(t) in left)])
        known = {name: keys(self._foreign_entries[name]) | gone[name] for name in FIELDS}
        spelled = fields.spell(keywords)
        entries: dict[str, list[str]] = {name: [] for name in FIELDS}
        for number in range(len(keywords)):
            holders = [name for name in FIELDS if key(spelled[name][number]) in known[name]]
            if TAGS_LIST in holders and len(holders) > 1:
                for name in holders:
                    entries[name].append(spelled[name][number])
        return entries if entries[TAGS_LIST] else {}

    def has_other_edits(self) -> bool:
        """Whether more than keywords has been edited since fewtag last added any."""
        return self.has_record and self.record.edits != edits_digest(self.packet)

    def is_ours_alone(self) -> bool:
        """Whether fewtag created the packet, and nobody has edited it."""
        return self._is_ours and self.record.digest == self._digest()

    def seed_again(self, sources: Sequence[Packet], copies: Sequence[Packet]) -> None:
        """Copy the image's metadata again. After an edit, copy only a place that is unedited."""
        if self.is_ours_alone():
            seed(self.packet, sources, copies)
            # A file with the last copy of a caption counts as edited, so that undo keeps it.
            self.record = replace(self.record, digest=_KEPT if self._must_stay else self._digest())
        elif self.record.place and self.record.place == place_digest(self.packet):
            copy_place(self.packet, sources)
        elif not (self._is_ours and place_digest(self.packet) in map(place_digest, sources)):
            return  # Otherwise the place is a copy from before there was a record of that.
        self.record = replace(self.record, place=place_digest(self.packet))

    def drop_copied_dates(self, image: Packet, sources: Sequence[Packet]) -> None:
        """For a sidecar of fewtag's that `seed_again` leaves alone, since it has been edited."""
        if self._is_ours and not self.is_ours_alone():
            drop_copied_dates(self.packet, image, sources)

    def keep_last_captions(self, sources: Sequence[Packet]) -> None:
        """Do not delete this sidecar if it has people's words that the sources have lost."""
        self._must_stay = self._is_ours and has_last_copies(self.packet, sources)

    def keep_last_copies(self) -> Entries:
        """Keep, and return, the keywords that fewtag copied from files that have now lost them.

        They stay on record as copies, and so are no labels, for as long as there is a record.
        """
        ours = {name: keys(self.record.added[name]) & keys(self.entries[name]) for name in FIELDS}
        own = keys(self.record.keywords)
        copies = [
            text
            for text in self.record.added[HIERARCHY]
            if key(text) not in own
            and all(key(texts[0]) in ours[name] for name, texts in fields.spell([text]).items())
        ]
        self._last_copies = fields.spell(copies)
        return self._last_copies

    def given(self) -> list[str]:
        """fewtag's keywords that the packet holds now, in any field."""
        if not (keywords := self.record.keywords):
            return []
        present = {name: keys(self.packet.values(name)) for name in (HIERARCHY, TAGS_LIST)}
        listed = fields.spell(keywords)[TAGS_LIST]
        return [
            text
            for text, in_list in zip(keywords, listed, strict=True)
            if key(text) in present[HIERARCHY] or key(in_list) in present[TAGS_LIST]
        ]

    def update(self, keywords: Sequence[str], found: Authorship, under: str = "") -> bool:
        """Make these be fewtag's keywords here. False if the packet should then be deleted.

        The strays stay on record as fewtag's own, and the declined tags are not written.
        """
        covered = fields.covered(found.people)
        declined = [tag for tag in found.declined if key(tag) not in covered]
        needless = covered | keys(declined)
        given = [
            text
            for text in fields.distinct(keywords)
            if key(fields.out_from_under(text, under)) not in needless
        ]
        staying = keys(given) | keys(fields.whole_set(found.people))
        withdrawn = [text for text in self.record.keywords if key(text) not in staying]
        remove_vendor_keywords(self.packet, withdrawn)
        if not (given or declined or found.strays):
            return self._restore(found)
        created = self.record.created + [n for n in (*FIELDS, *FRAME) if not self.packet.has(n)]
        older = keys(self.record.keywords)
        latest = [text for text in given if key(text) not in older]
        # Until a removal has been judged, it matters what else had changed with it.
        edits = edits_digest(self.packet) if latest and not found.wiped else self.record.edits
        latest = latest or [text for text in given if key(text) in keys(self.record.latest)]
        self.record = Record(
            fields.distinct([*given, *found.strays]),
            declined,
            self._fill(given, found),
            list(dict.fromkeys(created + [WHOLE_FILE] * self._is_ours)),
            self.record.digest or self._digest(),
            under,
            self.is_image,
            self.outranks,
            self.record.place,
            latest if len(latest) < len(given) else [],
            [tag for tag in declined if key(tag) in keys(found.wiped)],
            edits,
        )
        self.record.write(self.packet)
        return True

    def _has_left(self, keyword: str, names: Sequence[str]) -> bool:
        if not any(self._gone.values()):
            return False
        spelled = fields.spell([keyword])
        return any(key(spelled[name][0]) in self._gone[name] for name in names)

    def _deleted_among(self, entries: Entries) -> list[str]:
        if not any(self._gone.values()):
            return []
        own = keys(self.record.keywords)
        # Lightroom can leave a keyword without a parent out of the nested field.
        return [
            text
            for text in fields.whole_set(entries)
            if key(text) not in own
            and self._has_left(text, FIELDS if LEVEL_SEPARATOR in text else (SUBJECT, TAGS_LIST))
        ]

    def _speaks_of_keywords(self) -> bool:
        """Whether the file had a keyword field before fewtag wrote to it."""
        record = self.record
        if record.digest:
            return record.outranks or any(name not in record.created for name in FIELDS)
        return self._has_keyword_field()

    def _has_keyword_field(self) -> bool:
        """digiKam drops the fields with the last keyword, so any property of its own counts."""
        return any(map(self.packet.has, (*FIELDS, *VENDOR_FIELDS))) or any(
            name.startswith("{" + NAMESPACES["digiKam"]) for name in self.packet.properties()
        )

    def _fill(self, given: Sequence[str], found: Authorship) -> Entries:
        """Write the whole set to each field, and return the entries that fewtag added."""
        wanted = fields.joined([fields.spell_whole_set(found.people), fields.spell(given)])
        deleted = fields.spell(found.deleted)
        added = {}
        for name in FIELDS:
            theirs = keys(self._foreign_entries[name])
            ours = [text for text in wanted[name] if key(text) not in theirs]
            spread = fields.spread_levels(self.entries, given) if name == SUBJECT else set()
            staying = theirs | keys(ours) | spread
            kept = [text for text in self.entries[name] if key(text) in staying or not key(text)]
            respelled = set(self.record.added[name]).difference(ours)
            if respelled:
                kept = [t for t in kept if t not in respelled or key(t) not in keys(ours)]
            present = keys(kept)
            values = kept + [text for text in ours if key(text) not in present]
            self.packet.set_values(name, values, "rdf:Seq" if name == TAGS_LIST else "rdf:Bag")
            # A deleted entry stays on record, so that later exports know of the deletion.
            added[name] = ours + [t for t in deleted[name] if key(t) in self._gone[name] - staying]
        return added

    def _restore(self, found: Authorship) -> bool:
        self._foreign_entries = fields.joined([self._foreign_entries, self._last_copies])
        has_deletions = bool(keys(self.deleted) & keys(found.deleted))
        is_edited = self.record.digest not in ("", self._digest())
        is_edited |= has_deletions or self._must_stay
        if self._is_ours and not is_edited:
            return False
        own = keys(self.record.keywords)
        current = [text for text in self.entries[HIERARCHY] if key(text) not in own]
        current = [text for text in current if key(text) not in keys(found.deleted)]
        copies = fields.joined([fields.spell_whole_set(found.people), fields.spell(current)])
        for name in FIELDS:
            staying = keys(self._foreign_entries[name])
            # After an edit, fewtag's copies of people's keywords stay: the edit may rest on them.
            if is_edited and (self._is_ours or staying or has_deletions):
                staying |= keys(copies[name])
            kept = [text for text in self.entries[name] if key(text) in staying]
            self.packet.set_values(name, kept)
            if not kept and name in self.record.created:
                self.packet.remove(name)
        is_final = has_deletions or (self.outranks and bool(found.deleted))
        if is_final and not (self.is_image or self._has_keyword_field()):
            # An empty field says that the photo has no keywords, whatever its image holds.
            self.packet.add_array(SUBJECT)
        for name in (*PROPERTIES, *(each for each in FRAME if each in self.record.created)):
            self.packet.remove(name)
        self.packet.undeclare("fewtag")
        self.record = Record.read(self.packet)
        return True

    def _digest(self) -> str:
        """Of others' keywords and, where the packet is ours to delete, of all else in it."""
        keywords = [
            sorted({text.strip() for text in self._foreign_entries[name]}) for name in FIELDS
        ]
        rest = self.packet.texts_outside(FIELDS + PROPERTIES) if self._is_ours else []
        return hashlib.sha256(json.dumps([keywords, rest]).encode()).hexdigest()[:32]
