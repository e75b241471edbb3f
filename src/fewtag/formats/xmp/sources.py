"""The metadata of an image file and its sidecars, with people's keywords apart from fewtag's."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from fewtag.core.errors import InputError
from fewtag.formats.xmp import fields
from fewtag.formats.xmp.fields import FIELDS, SUBJECT, Entries
from fewtag.formats.xmp.merge import Sidecar
from fewtag.formats.xmp.packet import NOT_IN_XML, Packet
from fewtag.formats.xmp.record import Record
from fewtag.images.metadata import IPTC_KEYWORD_BYTES, read_embedded


@dataclass(frozen=True, slots=True)
class Inside:
    """The metadata in an image file."""

    packets: list[Packet]
    entries: Entries
    own: list[str]
    """fewtag's tags, where an application has saved a sidecar's record into the image."""
    damage: str
    """Why a packet was left out, if one was."""


def read_inside(path: Path) -> Inside:
    """Raises `InputError` with the reason."""
    try:
        embedded = read_embedded(path)
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}") from None
    packets, damage = [], ""
    for data in embedded.packets:
        try:
            if data.strip(b"\0 \t\r\n"):
                packets.append(Packet(data))
        except InputError as error:
            damage = f"the XMP inside it is left out: {error}"
    entries = {name: [text for each in packets for text in each.values(name)] for name in FIELDS}
    older = [NOT_IN_XML.sub("", text) for text in embedded.keywords]
    entries[SUBJECT] += [text for text in older if not _is_cut_off(text, entries[SUBJECT])]
    if embedded.rating is not None:
        packets.append(Packet())
        packets[-1].set_value("xmp:Rating", str(embedded.rating))
    own = [tag for each in packets for tag in Record.read(each).keywords]
    return Inside(packets, entries, own, damage)


def sort_out(inside: Sequence[Inside], sidecars: Sequence[Sidecar]) -> tuple[Entries, list[str]]:
    """People's keywords for one image, and the tags of fewtag's that have strayed among them.

    A photo manager that saves what it read can copy fewtag's tags into the image or into a second
    sidecar. They have strayed if the record of whose they are did not go with them.
    """
    entries = fields.joined(
        [*(each.theirs for each in sidecars), *(each.entries for each in inside)]
    )
    own_inside = [tag for each in inside for tag in each.own]
    own = fields.distinct([*own_inside, *(t for each in sidecars for t in each.record.keywords)])
    if not own:
        return entries, []
    # An entry that fewtag's tags share with a keyword of a person's is the person's.
    own_keys = fields.keys(own)
    others = fields.spell(
        [
            text
            for each in (entries, *(sidecar.entries for sidecar in sidecars))
            for text in each[fields.HIERARCHY]
            if fields.key(text) not in own_keys
        ]
    )
    shared = {name: fields.keys(others[name]) for name in FIELDS}
    shared[SUBJECT] |= fields.level_keys(others[fields.HIERARCHY])
    shared[fields.TAGS_LIST] |= shared[SUBJECT]
    rest = fields.without(entries, own, fields.spell(own))
    people, strayed = {}, {}
    for name in FIELDS:
        theirs = fields.keys(rest[name]) | shared[name]
        people[name] = [text for text in entries[name] if fields.key(text) in theirs]
        strayed[name] = fields.keys(entries[name]) - theirs
    strays = [
        tag
        for tag in own
        if tag not in own_inside
        and any(
            fields.key(texts[0]) in strayed[name] for name, texts in fields.spell([tag]).items()
        )
    ]
    return people, strays


def _is_cut_off(text: str, whole: Sequence[str]) -> bool:
    """Whether an IPTC keyword is just the start of a longer one in the XMP."""
    is_full = len(text.encode()) > IPTC_KEYWORD_BYTES - 4
    return is_full and any(other.startswith(text) for other in whole)
