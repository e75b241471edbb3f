"""IPTC and EXIF, which came before XMP: their keywords mended, and their captions as XMP."""

import re
import unicodedata
from collections.abc import Sequence

from fewtag.formats.xmp.fields import key
from fewtag.formats.xmp.packet import NOT_IN_XML, Packet
from fewtag.images.metadata import IPTC_KEYWORD_BYTES, Embedded

_MISREAD = re.compile("[?\x80-\u02ff\u2010-\u2122\ufffd]+")
"""What is left of letters beyond ASCII that were written in one encoding and read in another."""

# The fields that a photo manager takes from a sidecar in place of the image's own.
_IPTC = {
    4: "Iptc4xmpCore:IntellectualGenre",
    5: "dc:title",
    10: "photoshop:Urgency",
    15: "photoshop:Category",
    20: "photoshop:SupplementalCategories",
    40: "photoshop:Instructions",
    80: "dc:creator",
    85: "photoshop:AuthorsPosition",
    90: "photoshop:City",
    92: "Iptc4xmpCore:Location",
    95: "photoshop:State",
    100: "Iptc4xmpCore:CountryCode",
    101: "photoshop:Country",
    103: "photoshop:TransmissionReference",
    105: "photoshop:Headline",
    110: "photoshop:Credit",
    115: "photoshop:Source",
    116: "dc:rights",
    120: "dc:description",
    122: "photoshop:CaptionWriter",
}
_EXIF = {
    "ImageDescription": "dc:description",
    "Artist": "dc:creator",
    "Copyright": "dc:rights",
    "UserComment": "exif:UserComment",
}
_IN_LANGUAGES = ("dc:title", "dc:description", "dc:rights", "exif:UserComment")
_ARRAYS = {"dc:creator": "rdf:Seq", "photoshop:SupplementalCategories": "rdf:Bag"}
_CAMERAS_OWN = re.compile(r"SONY DSC|.*DIGITAL CAMERA|default")
"""What cameras put where a caption belongs."""


def legacy_packet(embedded: Embedded) -> Packet:
    """The rating, captions, credits and places in IPTC or, failing that, in EXIF."""
    found = {_EXIF[name]: [text] for name, text in embedded.exif.items()}
    for number, texts in embedded.iptc.items():
        if number in _IPTC and any(map(str.strip, texts)):
            found[_IPTC[number]] = texts
    if embedded.rating is not None:
        found["xmp:Rating"] = [str(embedded.rating)]
    packet = Packet()
    for name, texts in found.items():
        texts = [NOT_IN_XML.sub("", text).strip() for text in texts if text not in embedded.misread]
        if not (texts := [text for text in texts if text and not _CAMERAS_OWN.fullmatch(text)]):
            continue
        if name in _ARRAYS:
            packet.set_values(name, texts, _ARRAYS[name])
        elif name in _IN_LANGUAGES:
            packet.set_text(name, texts[0])
        else:
            packet.set_value(name, texts[0])
    return packet


def iptc_keywords(entries: Sequence[str], in_xmp: Sequence[str]) -> dict[str, list[str]]:
    """The keywords that each IPTC entry stands for, given the flat keywords of the file's XMP."""
    known = {key(text): text for text in in_xmp}
    return {entry: _mended(entry, known, is_alone=len(entries) == 1) for entry in entries}


def _mended(entry: str, known: dict[str, str], *, is_alone: bool) -> list[str]:
    if keyword := _find(entry, known):
        return [keyword]
    parts = re.split("[;\0\r\n]", entry)
    # "Paris, France" is one keyword, unless the XMP shows otherwise.
    is_list = is_alone and (entry.count(",") > 1 or re.search(r",[^\s\d]", entry))
    if len(parts) == 1 and (is_list or all(_find(part, known) for part in entry.split(","))):
        parts = entry.split(",")
    keywords = [_find(part, known) or NOT_IN_XML.sub("", part) for part in parts]
    if len(entry.encode()) > IPTC_KEYWORD_BYTES - 4:
        for whole, pieces in ((entry, keywords), (parts[-1], keywords[-1:])):
            if key(whole) not in known and key(whole):
                longer = [text for form, text in known.items() if form.startswith(key(whole))]
                if longer:
                    keywords[-len(pieces) :] = longer[:1]
                    break
    return [text.strip() for text in keywords if text.strip()]


def _find(entry: str, known: dict[str, str]) -> str | None:
    """The XMP keyword that an entry spells, perhaps with its letters beyond ASCII garbled."""
    if key(entry) in known:
        return known[key(entry)]
    pattern = "[^\0-\x7f]+".join(map(re.escape, _MISREAD.split(entry.strip())))
    for text in known.values():
        unaccented = re.sub("[^\0-\x7f]", "", unicodedata.normalize("NFKD", text))
        if re.fullmatch(pattern, text, re.IGNORECASE) or "" != key(unaccented) == key(entry):
            return text
    return None
