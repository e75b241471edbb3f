"""What fewtag notes in a file's XMP about its own changes, so that it can take them back."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from fewtag.formats.xmp import fields
from fewtag.formats.xmp.fields import HIERARCHY, SUBJECT, TAGS_LIST, Entries
from fewtag.formats.xmp.packet import Packet

WHOLE_FILE = "x:xmpmeta"

_ADDED = {
    SUBJECT: "fewtag:AddedSubject",
    HIERARCHY: "fewtag:AddedHierarchicalSubject",
    TAGS_LIST: "fewtag:AddedTagsList",
}
_KEYWORDS, _DECLINED, _CREATED = "fewtag:Keywords", "fewtag:Declined", "fewtag:Created"
_DIGEST, _UNDER = "fewtag:Digest", "fewtag:Under"
_EMBEDDED, _OUTRANKS, _PLACE = "fewtag:Embedded", "fewtag:Outranks", "fewtag:CopiedPlace"
_LATEST, _WIPED, _EDITS = "fewtag:Latest", "fewtag:Wiped", "fewtag:Edits"
ARRAYS = (_KEYWORDS, _DECLINED, _LATEST, _WIPED, *_ADDED.values(), _CREATED)
PROPERTIES = (*ARRAYS, _DIGEST, _UNDER, _EMBEDDED, _OUTRANKS, _PLACE, _EDITS)


@dataclass(frozen=True, slots=True)
class Record:
    """The `fewtag:` properties. Sidecars outlive versions, so their meanings cannot change."""

    keywords: list[str]
    """The keywords that came from fewtag and not from a person."""
    declined: list[str]
    """Tags that fewtag wrote and somebody has removed since, without the parent `under`."""
    added: Entries
    """The entries put in each field: those keywords, and copies of people's."""
    created: list[str]
    """The elements that were not there before; `WHOLE_FILE` if there was no packet."""
    digest: str
    """Of what was not fewtag's at the first export, to tell whether anyone has edited it."""
    under: str = ""
    """The parent beneath which guesses were filed."""
    is_embedded: bool = False
    """fewtag wrote it inside an image."""
    outranks: bool = False
    """The sidecar had keyword fields before fewtag wrote to it, so it overrides the image's."""
    place: str = ""
    """A digest of the position and place names that fewtag copied from the image."""
    latest: Sequence[str] = ()
    """Those of `keywords` that the last export added, unless it added them all."""
    wiped: Sequence[str] = ()
    """Those of `declined` that were removed at the same time as all of `latest`."""
    edits: str = ""
    """The `edits_digest` from when `latest` were added."""

    @classmethod
    def read(cls, packet: Packet) -> "Record":
        """An empty record if fewtag has not written to the packet."""
        return cls(
            packet.values(_KEYWORDS),
            packet.values(_DECLINED),
            {field: packet.values(name) for field, name in _ADDED.items()},
            packet.values(_CREATED),
            "".join(packet.values(_DIGEST)),
            "".join(packet.values(_UNDER)),
            packet.has(_EMBEDDED),
            packet.has(_OUTRANKS),
            "".join(packet.values(_PLACE)),
            packet.values(_LATEST),
            packet.values(_WIPED),
            "".join(packet.values(_EDITS)),
        )

    def inherited(self) -> "Record":
        """What still holds once a program has copied the record between an image and a sidecar."""
        own = {name: fields.keys(texts) for name, texts in fields.spell(self.keywords).items()}
        added = {
            n: [t for t in texts if fields.key(t) in own[n]] for n, texts in self.added.items()
        }
        return replace(
            self, added=added, created=[], digest="", is_embedded=False, outranks=False, place=""
        )

    def write(self, packet: Packet) -> None:
        """Replace the packet's record."""
        values: dict[str, object] = {
            _KEYWORDS: self.keywords,
            _DECLINED: self.declined,
            _CREATED: self.created,
            **{_ADDED[field]: list(texts) for field, texts in self.added.items()},
            _DIGEST: self.digest,
            _UNDER: self.under,
            _EMBEDDED: self.is_embedded,
            _OUTRANKS: self.outranks,
            _PLACE: self.place,
            _LATEST: list(self.latest),
            _WIPED: list(self.wiped),
            _EDITS: self.edits,
        }
        for name, value in values.items():
            if not value:
                packet.remove(name)
            elif isinstance(value, list):
                packet.set_values(name, value)
            else:
                packet.set_value(name, str(value))
