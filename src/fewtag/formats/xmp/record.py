"""What fewtag notes in a sidecar about its own changes, so that it can take them back."""

from dataclasses import dataclass

from fewtag.formats.xmp.fields import HIERARCHY, SUBJECT, TAGS_LIST, Entries
from fewtag.formats.xmp.packet import Packet

WHOLE_FILE = "x:xmpmeta"

_ADDED = {
    SUBJECT: "fewtag:AddedSubject",
    HIERARCHY: "fewtag:AddedHierarchicalSubject",
    TAGS_LIST: "fewtag:AddedTagsList",
}
_KEYWORDS, _DECLINED, _CREATED = "fewtag:Keywords", "fewtag:Declined", "fewtag:Created"
_DIGEST = "fewtag:Digest"
PROPERTIES = (_KEYWORDS, _DECLINED, *_ADDED.values(), _CREATED, _DIGEST)


@dataclass(frozen=True, slots=True)
class Record:
    """The `fewtag:` properties. Sidecars outlive versions, so their meanings cannot change."""

    keywords: list[str]
    """The tags that came from fewtag and not from a person."""
    declined: list[str]
    """Tags that fewtag wrote and somebody has removed since."""
    added: Entries
    """The entries put in each field: those tags, and copies of people's keywords."""
    created: list[str]
    """The elements that were not there before; `WHOLE_FILE` if the sidecar was not."""
    digest: str
    """Of what was not fewtag's at the first export, to tell whether anyone has edited it."""

    @classmethod
    def read(cls, packet: Packet) -> "Record":
        """An empty record if fewtag has not written to the packet."""
        return cls(
            packet.values(_KEYWORDS),
            packet.values(_DECLINED),
            {field: packet.values(name) for field, name in _ADDED.items()},
            packet.values(_CREATED),
            "".join(packet.values(_DIGEST)),
        )

    def write(self, packet: Packet) -> None:
        """Replace the packet's record."""
        arrays = {_KEYWORDS: self.keywords, _DECLINED: self.declined, _CREATED: self.created}
        for name, values in (
            arrays | {_ADDED[f]: texts for f, texts in self.added.items()}
        ).items():
            if values:
                packet.set_values(name, values)
            else:
                packet.remove(name)
        packet.set_value(_DIGEST, self.digest)
