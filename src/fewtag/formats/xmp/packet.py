"""Reading and editing the properties of an XMP packet, with everything else left as it is."""

import copy
import re
from collections.abc import Iterator, Sequence
from functools import cache

from lxml import etree

from fewtag.core.errors import InputError
from fewtag.formats.xml import parse_xml

Element = etree._Element

NAMESPACES = {
    "x": "adobe:ns:meta/",
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "dc": "http://purl.org/dc/elements/1.1/",
    "xmp": "http://ns.adobe.com/xap/1.0/",
    "lr": "http://ns.adobe.com/lightroom/1.0/",
    "digiKam": "http://www.digikam.org/ns/1.0/",
    "photoshop": "http://ns.adobe.com/photoshop/1.0/",
    "Iptc4xmpCore": "http://iptc.org/std/Iptc4xmpCore/1.0/xmlns/",
    "exif": "http://ns.adobe.com/exif/1.0/",
    "tiff": "http://ns.adobe.com/tiff/1.0/",
    "mwg-rs": "http://www.metadataworkinggroup.com/schemas/regions/",
    "MicrosoftPhoto": "http://ns.microsoft.com/photo/1.0/",
    "acdsee": "http://ns.acdsee.com/iptc/1.0/",
    "mediapro": "http://ns.iview-multimedia.com/mediapro/1.0/",
    "xmpNote": "http://ns.adobe.com/xmp/note/",
    "fewtag": "urn:fewtag:xmp/1.0/",
}
_PREFIXED = {prefix: {prefix: space} for prefix, space in NAMESPACES.items()}
NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
FRAME = ("rdf:Description", "rdf:RDF")
"""The elements around the properties, innermost first."""

_DECLARATION = b'<?xml version="1.0" encoding="UTF-8"?>\n'
_BLANK = _DECLARATION + b'<x:xmpmeta xmlns:x="adobe:ns:meta/"/>'
_WRAPPER = (
    '<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>\n'.encode(),
    b'<?xpacket end="w"?>',
)
_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"


@cache
def qualified(name: str) -> str:
    """`dc:subject` gives `{namespace}subject`. A name in that form stays as it is."""
    prefix, _, local = name.partition(":")
    return name if name[0] == "{" else f"{{{NAMESPACES[prefix]}}}{local}"


_RDF, _DESCRIPTION, _ABOUT, _ITEM = map(
    qualified, ("rdf:RDF", "rdf:Description", "rdf:about", "rdf:li")
)
_ARRAYS = tuple(map(qualified, ("rdf:Bag", "rdf:Seq", "rdf:Alt")))


class Packet:
    """Properties are named like `dc:subject`, whatever prefix the packet itself uses."""

    def __init__(self, data: bytes = _BLANK) -> None:
        """Raises `InputError` for anything but well-formed XMP."""
        if b"\0" not in data[:4]:  # In UTF-16, a zero byte is no padding.
            data = data.strip(b"\0 \t\r\n")
        self._has_declaration = b"<?xml " in data[:10]
        self._root = parse_xml(data)
        if self._root.tag not in (qualified("x:xmpmeta"), qualified("x:xapmeta"), _RDF):
            raise InputError("XML, but not XMP")
        self._descriptions = self._find_descriptions()

    def to_bytes(self) -> bytes:
        """The packet in UTF-8."""
        before = reversed(list(self._root.itersiblings(preceding=True)))
        nodes = (*before, self._root, *self._root.itersiblings())
        lines = [etree.tostring(node, encoding="utf-8") + b"\n" for node in nodes]
        # exiftool takes a file that starts with an empty wrapper for plain text.
        body = b"".join(line for line in lines if line != b"<?xpacket?>\n")
        return _DECLARATION + body if self._has_declaration else body

    def to_block(self) -> bytes:
        """The packet as it goes inside an image."""
        return etree.tostring(self._root, encoding="utf-8").join(_WRAPPER)

    def has(self, name: str) -> bool:
        """Whether a property, or an element of the `FRAME`, is there, even if empty."""
        tag = qualified(name)
        if name in FRAME:
            return next(self._root.iter(tag), None) is not None
        return any(tag in each.attrib or each.find(tag) is not None for each in self._descriptions)

    def values(self, name: str) -> list[str]:
        """The items of an array, or the one value of a simple property."""
        tag = qualified(name)
        values = []
        for description in self._descriptions:
            if (value := description.get(tag)) is not None:
                values.append(value)
            for element in description.iterchildren(tag):
                values += map(_text, element.iter(_ITEM) if len(element) else [element])
        return [value for value in values if value.strip()]

    def set_values(self, name: str, values: Sequence[str], array: str = "rdf:Bag") -> None:
        """Make an array hold `values`. Items that it holds already stay where they are."""
        present = set(self.values(name))
        if set(values) == present:
            return
        arrays = [
            each for element in self._elements(name) for each in element.iterchildren(*_ARRAYS)
        ]
        if not arrays:
            arrays, present = [self.add_array(name, array)], set()
        if unwanted := present.difference(values):
            for item in [item for each in arrays for item in each.iterchildren(_ITEM)]:
                if _text(item) in unwanted:
                    _remove(item)
        for value in dict.fromkeys(values):
            if value not in present:
                _append(arrays[0], "rdf:li").text = value

    def add_array(self, name: str, array: str = "rdf:Bag") -> Element:
        """Make a property an empty array."""
        self.remove(name)
        return _append(_append(self._description(), name), array)

    def set_value(self, name: str, value: str) -> None:
        """Set a simple property."""
        if self.values(name) != [value]:
            self.remove(name)
            _append(self._description(), name).text = value

    def set_text(self, name: str, text: str) -> None:
        """Set a property that can have several languages, such as a caption."""
        item = _append(self.add_array(name, "rdf:Alt"), "rdf:li")
        item.text = text
        item.set(_LANGUAGE, "x-default")

    def copy_from(self, other: "Packet", name: str) -> None:
        """Take over a property of `other`, with its prefix, structure and languages."""
        self.remove(name)
        tag, source = qualified(name), next(other._elements(name), None)
        if source is None:
            holder = next(each for each in other._descriptions if tag in each.attrib)
            spaces = holder.nsmap.items()
            used = {prefix: ns for prefix, ns in spaces if prefix and tag.startswith(f"{{{ns}}}")}
            source = etree.Element(tag, nsmap=used)
            source.text = holder.get(tag)
        description, child = self._description(), copy.deepcopy(source)
        description.append(child)
        _on_a_new_line(description, child)

    def absorb(self, other: "Packet") -> None:
        """Add the properties of another packet of the same file, such as a JPEG's extended XMP."""
        for description in other._descriptions:
            self._description().addnext(copy.deepcopy(description))
        self._descriptions = self._find_descriptions()

    def remove(self, name: str) -> None:
        """Remove a property. An element of the `FRAME` goes only if nothing is left in it."""
        tag = qualified(name)
        if name in FRAME:
            for element in list(self._root.iterdescendants(tag)):
                if not len(element) and set(element.attrib) <= {_ABOUT}:
                    _remove(element)
            self._descriptions = self._find_descriptions()
            return
        for element in list(self._elements(name)):
            _remove(element)
        for description in self._descriptions:
            if tag in description.attrib:
                del description.attrib[tag]

    def undeclare(self, prefix: str) -> None:
        """Drop the declarations of one namespace that nothing uses any more."""
        declared = {item for each in self._root.iter("{*}*") for item in each.nsmap.items()}
        others = [name for name, space in declared if name and space != NAMESPACES[prefix]]
        if any(space == NAMESPACES[prefix] for _, space in declared):
            etree.cleanup_namespaces(self._root, keep_ns_prefixes=others)

    def texts_outside(self, names: Sequence[str]) -> list[tuple[str, str]]:
        """Each other property with its texts: the same however the XML is laid out."""
        skipped = {_ABOUT, *map(qualified, names)}
        texts = set()
        for description in self._descriptions:
            texts |= {(str(tag), str(value)) for tag, value in description.items()}
            for element in description.iterchildren("{*}*"):
                for inner in element.iter("{*}*"):
                    texts |= {
                        (element.tag, str(text)) for text in (inner.text or "", *inner.values())
                    }
        return sorted(
            (tag, text.strip()) for tag, text in texts if text.strip() and tag not in skipped
        )

    def properties(self) -> dict[str, set[str]]:
        """The texts of each property that has any, by its `qualified` name."""
        found: dict[str, set[str]] = {}
        for tag, text in self.texts_outside([]):
            if text != "Resource":  # One of two ways to lay out a structure.
                found.setdefault(tag, set()).add(text)
        return found

    def _find_descriptions(self) -> list[Element]:
        """Only the outer ones: those inside a property describe something else, such as a face."""
        return [each for rdf in self._root.iter(_RDF) for each in rdf.iterchildren(_DESCRIPTION)]

    def _elements(self, name: str) -> Iterator[Element]:
        for description in self._descriptions:
            yield from description.iterchildren(qualified(name))

    def _description(self) -> Element:
        if not self._descriptions:
            rdf = next(self._root.iter(_RDF), None)
            rdf = _append(self._root, "rdf:RDF") if rdf is None else rdf
            self._descriptions = [_append(rdf, "rdf:Description")]
            self._descriptions[0].set(_ABOUT, "")
        return self._descriptions[0]


def _text(element: Element) -> str:
    return "".join(map(str, element.itertext())) if len(element) else element.text or ""


def _append(parent: Element, name: str) -> Element:
    """A new last child."""
    prefix = name.partition(":")[0]
    is_declared = prefix == "rdf" and name != "rdf:RDF"
    spaces = (
        None if is_declared or NAMESPACES[prefix] in parent.nsmap.values() else _PREFIXED[prefix]
    )
    return _on_a_new_line(parent, etree.SubElement(parent, qualified(name), nsmap=spaces))


def _on_a_new_line(parent: Element, child: Element) -> Element:
    """Lay out a child that has just been appended."""
    if (previous := child.getprevious()) is not None:
        child.tail, previous.tail = previous.tail, parent.text
    else:
        indent = "\n" + " " * len(list(parent.iterancestors()))
        parent.text, child.tail = indent + " ", indent
    return child


def _remove(element: Element) -> None:
    """Remove an element with its line."""
    parent, previous = element.getparent(), element.getprevious()
    assert parent is not None
    if previous is not None:
        previous.tail = element.tail
    parent.remove(element)
    if not len(parent):
        parent.text = None
