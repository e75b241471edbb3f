"""Putting fewtag's tags into one sidecar, and taking them out again."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import replace

from fewtag.core.tags import ancestors
from fewtag.formats.xmp import fields
from fewtag.formats.xmp.fields import FIELDS, HIERARCHY, SUBJECT, TAGS_LIST, Entries, key, keys
from fewtag.formats.xmp.packet import FRAME, Packet
from fewtag.formats.xmp.record import PROPERTIES, WHOLE_FILE, Record

# A sidecar that lacks one of these can hide the image's own from a photo manager.
_SEEDED = ("xmp:Rating", "xmp:Label", "dc:title", "dc:description", "dc:creator", "dc:rights")


class Sidecar:
    """A packet, with its keywords split into fewtag's and people's as they were when read."""

    def __init__(self, packet: Packet, *, is_new: bool = False) -> None:
        self.packet = packet
        self.record = Record.read(packet)
        self.entries: Entries = {name: packet.values(name) for name in FIELDS}
        self.theirs = fields.without(self.entries, self.record.keywords, self.record.added)
        """The entries that fewtag did not put there."""
        self._is_ours = is_new or WHOLE_FILE in self.record.created
        self._last_copies = fields.spell([])

    @classmethod
    def seeded(cls, sources: Sequence[Packet]) -> "Sidecar":
        """A new sidecar with the rating, colour label and captions of the first that has each."""
        packet = Packet()
        _seed(packet, sources)
        return cls(packet, is_new=True)

    def is_ours_alone(self) -> bool:
        """Whether fewtag created the file, and nobody has edited it."""
        return self._is_ours and self.record.digest == self._digest()

    def seed_again(self, sources: Sequence[Packet]) -> None:
        """Follow a new rating or caption in the image, while this file is fewtag's alone."""
        if self.is_ours_alone():
            _seed(self.packet, sources)
            self.record = replace(self.record, digest=self._digest())

    def keep_last_copies(self) -> Entries:
        """Keywords that fewtag copied from the image's other files, which now have none.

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
        """fewtag's tags that the packet holds now, in any field."""
        present = {name: keys(self.packet.values(name)) for name in (HIERARCHY, TAGS_LIST)}
        return [
            tag
            for tag in Record.read(self.packet).keywords
            if any(key(fields.spell([tag])[name][0]) in present[name] for name in present)
        ]

    def update(
        self, tags: Sequence[str], people: Entries, strays: Sequence[str], *, undoing: bool
    ) -> bool:
        """Make `tags` fewtag's keywords here. False if the file should then be deleted.

        `people` holds all of people's keywords for the image. `strays` are fewtag's tags that an
        application has copied where fewtag cannot take them back; they stay on record as its own.
        """
        known = fields.whole_set(people)
        covered = keys(known) | fields.level_keys(known)
        covered |= keys(above for tag in known for above in ancestors(tag))
        new = [tag for tag in fields.distinct(tags) if key(tag) not in covered]
        removed = (
            [] if undoing else fields.distinct([*self.record.declined, *self._removed_since()])
        )
        declined = [tag for tag in removed if key(tag) not in covered]
        given = [tag for tag in new if key(tag) not in keys(declined)]
        if not (given or declined or strays):
            return self._restore(people)
        created = self.record.created + [n for n in (*FIELDS, *FRAME) if not self.packet.has(n)]
        record = Record(
            fields.distinct([*given, *strays]),
            declined,
            self._fill(given, people),
            list(dict.fromkeys(created + [WHOLE_FILE] * self._is_ours)),
            self.record.digest or self._digest(),
        )
        record.write(self.packet)
        return True

    def _removed_since(self) -> list[str]:
        """fewtag's tags that have gone from a field. Not every application rewrites all three."""
        gone = {name: keys(self.record.added[name]) - keys(self.entries[name]) for name in FIELDS}
        return [
            tag
            for tag in self.record.keywords
            if any(key(texts[0]) in gone[name] for name, texts in fields.spell([tag]).items())
        ]

    def _fill(self, given: Sequence[str], people: Entries) -> Entries:
        """Write the whole set to each field, and return the entries that fewtag added."""
        wanted = fields.joined([fields.spell_whole_set(people), fields.spell(given)])
        added = {}
        for name in FIELDS:
            theirs = keys(self.theirs[name])
            ours = [text for text in wanted[name] if key(text) not in theirs]
            spread = fields.spread_levels(self.entries, given) if name == SUBJECT else set()
            staying = theirs | keys(ours) | spread
            kept = [text for text in self.entries[name] if key(text) in staying or not key(text)]
            present = keys(kept)
            values = kept + [text for text in ours if key(text) not in present]
            self.packet.set_values(name, values, "rdf:Seq" if name == TAGS_LIST else "rdf:Bag")
            added[name] = ours
        return added

    def _restore(self, people: Entries) -> bool:
        self.theirs = fields.joined([self.theirs, self._last_copies])
        is_edited = self.record.digest not in ("", self._digest())
        if self._is_ours and not is_edited:
            return False
        own = keys(self.record.keywords)
        current = [text for text in self.entries[HIERARCHY] if key(text) not in own]
        copies = fields.joined([fields.spell_whole_set(people), fields.spell(current)])
        for name in FIELDS:
            staying = keys(self.theirs[name])
            # Once others have built on our copies of their keywords, those copies are theirs.
            if is_edited and (self._is_ours or staying):
                staying |= keys(copies[name])
            kept = [text for text in self.entries[name] if key(text) in staying]
            self.packet.set_values(name, kept)
            if not kept and name in self.record.created:
                self.packet.remove(name)
        for name in (*PROPERTIES, *(each for each in FRAME if each in self.record.created)):
            self.packet.remove(name)
        self.packet.undeclare("fewtag")
        return True

    def _digest(self) -> str:
        """Of others' keywords and, where the file is ours to delete, of all else in it."""
        keywords = [sorted({text.strip() for text in self.theirs[name]}) for name in FIELDS]
        rest = self.packet.texts_outside(FIELDS + PROPERTIES) if self._is_ours else []
        return hashlib.sha256(json.dumps([keywords, rest]).encode()).hexdigest()[:32]


def _seed(packet: Packet, sources: Sequence[Packet]) -> None:
    for name in _SEEDED:
        holders = [source for source in sources if source.values(name)]
        if holders:
            source = min(holders, key=lambda each: each.values(name) == ["0"])
            if source.values(name) != packet.values(name):
                packet.remove(name)
                packet.copy_from(source, name)
