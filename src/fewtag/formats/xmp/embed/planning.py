"""From an image's new XMP to all that has to change in the image."""

from fewtag.core.records import FoundFile
from fewtag.formats.xmp import fields
from fewtag.formats.xmp.embed.drafts import Rewrite
from fewtag.formats.xmp.fields import Entries
from fewtag.formats.xmp.packet import Packet
from fewtag.formats.xmp.sources import Inside


def plan_rewrite(
    file: FoundFile, inside: Inside, packet: Packet | None, people: Entries
) -> Rewrite:
    """Photo managers copy keywords to IPTC and XPKeywords, so withdrawn ones leave those too."""
    staying = inside.xmp.record.keywords if packet else []
    withdrawn = fields.keys(inside.xmp.recorded) | fields.level_keys(inside.xmp.recorded)
    withdrawn -= fields.keys(staying) | fields.level_keys(staying) | fields.covered(people)

    def stale(entries: dict[str, list[str]]) -> list[str]:
        return [text for text, its in entries.items() if its and fields.keys(its) <= withdrawn]

    windows = None
    if gone := stale(inside.windows):
        windows = [text for text in inside.windows if text not in gone and text]
    return Rewrite(file, packet, inside.embedded.packets, stale(inside.iptc), windows)
