"""What a new sidecar takes over from its image, whose own metadata it may hide from a program."""

from collections.abc import Sequence

from fewtag.formats.xmp.fields import FIELDS
from fewtag.formats.xmp.packet import NAMESPACES, Packet, qualified
from fewtag.formats.xmp.vendors import VENDOR_FIELDS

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
_WRITTEN_BY_PEOPLE = (
    *("dc:title", "dc:description", "dc:creator", "dc:rights", "exif:UserComment"),
    *("photoshop:Headline", "photoshop:Instructions", "photoshop:Credit", "photoshop:Source"),
    *("Iptc4xmpCore:Location", "photoshop:City", "photoshop:State", "photoshop:Country"),
    "mwg-rs:Regions",
)


def seed(packet: Packet, sources: Sequence[Packet]) -> None:
    """Give `packet` each property of the first source that has it. A rating of 0 gives way."""
    chosen: dict[str, tuple[Packet, set[str]]] = {}
    for source in sources:
        for name, texts in source.properties().items():
            is_carried = name not in _KEYWORD_FIELDS and not name.startswith(_NOT_CARRIED)
            if is_carried and (name not in chosen or chosen[name][1] == {"0"}):
                chosen[name] = source, texts
    present = packet.properties()
    for name, (source, texts) in chosen.items():
        if present.get(name) != texts and name.startswith("{"):
            packet.copy_from(source, name)


def has_last_copies(packet: Packet, sources: Sequence[Packet]) -> bool:
    """Whether `packet` holds a caption, credit, place or face of which no source has a version."""
    own = packet.properties().keys() & set(map(qualified, _WRITTEN_BY_PEOPLE))
    return bool(own and own.difference(*(source.properties() for source in sources)))
