"""What a new sidecar takes over from its image, whose own metadata it may hide from a program."""

import hashlib
import re
from collections.abc import Sequence

from fewtag.formats.xmp.fields import FIELDS
from fewtag.formats.xmp.packet import NAMESPACES, Packet, qualified
from fewtag.formats.xmp.vendors import VENDOR_FIELDS
from fewtag.images.metadata import Embedded

_KEYWORD_FIELDS = set(map(qualified, (*FIELDS, *VENDOR_FIELDS)))
_NOT_CARRIED = tuple(
    "{" + start
    for start in (
        NAMESPACES["fewtag"],
        # These describe the bytes of one file: depth maps, gain maps, motion photos.
        NAMESPACES["xmpNote"],
        "http://ns.adobe.com/hdr-gain-map/",
        *(
            f"http://ns.google.com/photos/{kind}/"
            for kind in ("1.0/image", "1.0/depthmap", "1.0/camera", "1.0/container", "1.0/audio")
        ),
        # The steps that made an exported JPEG, which darktable would apply to it a second time.
        "http://darktable.sf.net/",
    )
)
_WRITTEN_BY_PEOPLE = {
    *map(qualified, ("dc:title", "dc:description", "dc:creator", "dc:rights", "exif:UserComment")),
    *(qualified(f"photoshop:{name}") for name in ("Headline", "Instructions", "Credit", "Source")),
    qualified("mwg-rs:Regions"),
}
_SET_IN_A_MANAGER = re.compile(
    r".*\}(Rating|(Pick|Color)?Label|colorlabels|history_end)|\{.*/camera-raw-settings/.*"
)
"""Stars, flags, colours and develop settings."""
_POSITION = re.compile(r".*\}(GPS.*|.*L(at|ong[t]?)itude)", re.IGNORECASE)
_PLACE_NAME = re.compile(r".*\}(Location(Created|Shown)?|City|State|Country(Code)?)")
_DATE = re.compile(
    r".*\}(DateTime(Original|Digitized|Created|UTC)?|(Media)?CreateDate|CreationDate|DateCreated"
    r"|ModifyDate|MetadataDate|GPS(Time|Date)Stamp|GPSDateTime|SourceImageCreateTime)",
    re.IGNORECASE,
)
# In digiKam's order. It turns to the second list if a photo has no other date at all.
_TAKEN = (
    "exif:DateTimeOriginal",
    "exif:DateTimeDigitized",
    "photoshop:DateCreated",
    "xmp:CreateDate",
)
_CHANGED = ("tiff:DateTime", "xmp:ModifyDate", "xmp:MetadataDate")


def without_what_outranks_exif(xmp: Packet, embedded: Embedded) -> Packet:
    """An image's XMP, less what would change its date, zone, position or turn from a sidecar.

    Immich and digiKam both let a sidecar's values outrank EXIF. Immich drops all of the image's
    dates, with its time zone, if the sidecar has any date that it knows. digiKam ignores the XMP
    of an image that has a sidecar. So a date that only the XMP has goes to photoshop:DateCreated,
    which digiKam reads and Immich does not.
    """
    outranking = [
        name
        for name in xmp.properties()
        if _DATE.fullmatch(name)
        or name == qualified("tiff:Orientation")
        or (embedded.has_position and _POSITION.fullmatch(name))
    ]
    if not outranking:
        return xmp
    packet = Packet(xmp.to_bytes())
    for name in outranking:
        packet.remove(name)
    names = _TAKEN if embedded.times else _TAKEN + _CHANGED
    if (dates := [x for name in names for x in xmp.values(name)]) and not embedded.has_capture_time:
        packet.set_value("photoshop:DateCreated", dates[0])
    return packet


def seed(packet: Packet, sources: Sequence[Packet], copies: Sequence[Packet]) -> None:
    """Make `packet` hold each property of the first source that has it, and no other.

    Captions, credits and faces are also taken from the other sidecars in `copies`, and stay
    if the packet `has_last_copies` of them.
    """
    chosen = _first_of_each(sources)
    for name, value in _first_of_each(copies).items():
        if name in _WRITTEN_BY_PEOPLE:
            chosen.setdefault(name, value)
    staying = _WRITTEN_BY_PEOPLE if has_last_copies(packet, sources) else set()
    _take(packet, chosen, [name for name in _first_of_each([packet]) if name not in staying])


def copy_place(packet: Packet, sources: Sequence[Packet]) -> None:
    """Make the position and the place names of `packet` those of the sources."""
    chosen = {name: value for name, value in _first_of_each(sources).items() if _is_place(name)}
    _take(packet, chosen, list(filter(_is_place, packet.properties())))


def drop_copied_dates(packet: Packet, image: Packet, sources: Sequence[Packet]) -> None:
    """Version 0.1 copied the dates of the image's XMP. They go, unless somebody changed one."""
    own, original = packet.properties(), image.properties()
    dates = [n for n in own if _DATE.fullmatch(n) and n not in map(qualified, _CHANGED)]
    if dates and all(own[name] == original.get(name) for name in dates):
        chosen = {n: value for n, value in _first_of_each(sources).items() if _DATE.fullmatch(n)}
        _take(packet, chosen, dates)


def place_digest(packet: Packet) -> str:
    """Of the position and the place names, or "" without any."""
    return _digest({name: texts for name, texts in packet.properties().items() if _is_place(name)})


def edits_digest(packet: Packet) -> str:
    """Of what people edit in a photo manager besides keywords, or "" without any.

    Dates and technical fields are left out, since a manager writes those with any save.
    """
    edits = {
        name: texts
        for name, texts in packet.properties().items()
        if name in _WRITTEN_BY_PEOPLE or _SET_IN_A_MANAGER.fullmatch(name) or _is_place(name)
    }
    return _digest({name: texts for name, texts in edits.items() if texts - {"0", "x-default"}})


def has_last_copies(packet: Packet, sources: Sequence[Packet]) -> bool:
    """Whether `packet` holds a caption, credit or face that the sources have been stripped of.

    If they still have anything else that was copied from them, it was taken out on purpose.
    """
    own, theirs = _first_of_each([packet]), _first_of_each(sources)
    is_stripped = all(own[name][1] != theirs[name][1] for name in own.keys() & theirs.keys())
    return is_stripped and bool((own.keys() & _WRITTEN_BY_PEOPLE) - theirs.keys())


def _digest(properties: dict[str, set[str]]) -> str:
    ordered = sorted((name, sorted(texts)) for name, texts in properties.items())
    return hashlib.sha256(repr(ordered).encode()).hexdigest()[:8] if ordered else ""


def _is_place(name: str) -> bool:
    return bool(_POSITION.fullmatch(name) or _PLACE_NAME.fullmatch(name))


def _first_of_each(sources: Sequence[Packet]) -> dict[str, tuple[Packet, set[str]]]:
    """The first source of each property that is carried over. A rating of 0 gives way."""
    chosen: dict[str, tuple[Packet, set[str]]] = {}
    for source in sources:
        for name, texts in source.properties().items():
            is_carried = name not in _KEYWORD_FIELDS and not name.startswith(_NOT_CARRIED)
            if is_carried and name[0] == "{" and (name not in chosen or chosen[name][1] == {"0"}):
                chosen[name] = source, texts
    return chosen


def _take(packet: Packet, chosen: dict[str, tuple[Packet, set[str]]], removable: list[str]) -> None:
    present = packet.properties()
    for name in set(removable) - chosen.keys():
        packet.remove(name)
    for name, (source, texts) in chosen.items():
        if present.get(name) != texts:
            packet.copy_from(source, name)
