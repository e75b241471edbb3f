"""The metadata of an image file and its sidecars, with people's keywords apart from fewtag's."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from fewtag.core.errors import InputError
from fewtag.core.hierarchy import is_below
from fewtag.core.tags import LEVEL_SEPARATOR
from fewtag.formats.xmp import fields
from fewtag.formats.xmp.fields import FIELDS, HIERARCHY, SUBJECT, TAGS_LIST, Entries, key, keys
from fewtag.formats.xmp.keyword_file import Authorship, KeywordFile
from fewtag.formats.xmp.legacy import iptc_keywords, legacy_packet
from fewtag.formats.xmp.packet import NOT_IN_XML, Packet
from fewtag.formats.xmp.seeding import without_what_outranks_exif
from fewtag.formats.xmp.vendors import nested_at_slashes
from fewtag.images.metadata import IPTC_KEYWORDS, Embedded, read_embedded


@dataclass(frozen=True, slots=True)
class Inside:
    """The metadata in an image file."""

    xmp: KeywordFile
    """All its packets, as one."""
    embedded: Embedded
    iptc: dict[str, list[str]]
    windows: dict[str, list[str]]
    """Each entry of IPTC and of XPKeywords, with the keywords that it stands for."""
    damage: str
    """Which of its metadata could not be read, and why."""

    @property
    def packets(self) -> list[Packet]:
        """What a sidecar takes over: its XMP, then its EXIF and IPTC as XMP."""
        xmp = without_what_outranks_exif(self.xmp.packet, self.embedded)
        return [xmp, legacy_packet(self.embedded)]

    def legacy_keywords(self) -> Entries:
        """The keywords outside its XMP."""
        texts = [text for each in (*self.iptc.values(), *self.windows.values()) for text in each]
        nested = [text for text in texts if LEVEL_SEPARATOR in text]
        return {SUBJECT: texts, HIERARCHY: nested, TAGS_LIST: []}


def read_inside(path: Path, encoding: str | None = None) -> Inside:
    """`encoding` is that of its IPTC and EXIF. Raises `InputError` with the reason."""
    try:
        embedded = read_embedded(path, encoding)
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}") from None
    packets, damage = [], ""
    for data in embedded.packets:
        try:
            if data.strip(b"\0 \t\r\n"):
                packets.append(Packet(data))
        except InputError as error:
            damage = f"the XMP inside it is left out: {error}"
    packet = packets[0] if packets else Packet()
    for other in packets[1:]:
        packet.absorb(other)
    xmp = KeywordFile(packet, is_new=not packets, is_image=True)
    iptc = {}
    if entries := embedded.iptc.get(IPTC_KEYWORDS):
        nested = [*xmp.entries[HIERARCHY], *xmp.record.keywords]
        levels = [level for text in nested for level in text.split(LEVEL_SEPARATOR)]
        iptc = iptc_keywords(entries, [*levels, *xmp.entries[SUBJECT]])
        known = keys([*levels, *xmp.entries[SUBJECT]])
        for entry in embedded.misread.intersection(iptc):
            if not keys(iptc[entry]) <= known:
                iptc[entry] = []
                damage = damage or (
                    "its IPTC keywords are neither UTF-8 nor cp1252: name their encoding, "
                    "as in fewtag tag --labels keywords --encoding cp1251"
                )
    windows = {
        text: nested_at_slashes([NOT_IN_XML.sub("", text)], packet)
        for text in embedded.windows_keywords
    }
    return Inside(xmp, embedded, iptc, windows, damage)


def sort_out(
    inside: Sequence[Inside], sidecars: Sequence[KeywordFile], guessed: Sequence[str] = ()
) -> Authorship:
    """Tell who wrote each keyword of one image.

    A photo manager that saves what it read can copy fewtag's keywords into the image or into a
    second sidecar, without the record of whose they are. Records in the other files, and the
    keywords known to be `guessed`, still tell them from people's. A guess that ends in `|` stands
    for that whole branch.
    """
    images = [each.xmp for each in inside]
    files = [*sidecars, *images]
    in_xmp = [file.others for file in files]
    legacy = [each.legacy_keywords() for each in inside]
    everything = fields.joined([*in_xmp, *legacy])
    is_outranked = any(sidecar.outranks for sidecar in sidecars)
    ranking = fields.joined(in_xmp[: len(sidecars)]) if is_outranked else everything

    recorded = [text for file in files for text in file.record.keywords]
    parents = [file.record.under for file in files if file.record.under]
    parents += [text[:-1] for text in guessed if text.endswith(LEVEL_SEPARATOR)]
    keywords = fields.whole_set(everything)
    beneath = [text for text in keywords if any(is_below(text, parent) for parent in parents)]
    own = fields.distinct([*recorded, *parents, *guessed, *beneath])
    nested = [text for file in files for text in file.entries[HIERARCHY]]

    deleted = [text for file in (sidecars if is_outranked else files) for text in file.deleted]
    people = _without(ranking, [*own, *deleted], nested)
    strays = []
    if own or deleted or is_outranked:
        written = _without(everything, own, nested)
        lost = keys(fields.whole_set(written)) - fields.covered(people)
        deleted = [text for text in fields.whole_set(written) if key(text) in lost]
        # What an image's own record lists is no stray in its IPTC: an undo clears that too.
        in_images = keys(text for file in images for text in file.record.keywords)
        strays = _present(own, fields.joined(in_xmp), written)
        strays += [t for t in _present(own, everything, written) if key(t) not in in_images]
    declined = fields.distinct(tag for file in files for tag in file.declined)
    wiped = [tag for file in files for tag in file.wiped]
    return Authorship(people, fields.distinct(strays), deleted, declined, wiped)


def _without(entries: Entries, keywords: Sequence[str], nested: Sequence[str]) -> Entries:
    """`entries` less these keywords. An entry that they share with any other keyword stays."""
    if not keywords:
        return entries
    gone = keys(keywords)
    others = fields.spell([t for t in (*entries[HIERARCHY], *nested) if key(t) not in gone])
    shared = {name: keys(others[name]) for name in FIELDS}
    shared[SUBJECT] |= fields.level_keys(others[HIERARCHY])
    shared[TAGS_LIST] |= shared[SUBJECT]
    spelled = fields.spell(keywords)
    rest = fields.without(entries, keywords, {**spelled, SUBJECT: [*spelled[SUBJECT], *keywords]})
    staying = {name: keys(rest[name]) | shared[name] for name in FIELDS}
    return {name: [t for t in entries[name] if key(t) in staying[name]] for name in FIELDS}


def _present(keywords: Sequence[str], entries: Entries, peoples: Entries) -> list[str]:
    """Those of the keywords that have an entry among `entries` which is not one of `peoples`."""
    left = {name: keys(entries[name]) - keys(peoples[name]) for name in FIELDS}
    if not any(left.values()):
        return []
    return [
        text
        for text in keywords
        if any(key(texts[0]) in left[name] for name, texts in fields.spell([text]).items())
    ]
