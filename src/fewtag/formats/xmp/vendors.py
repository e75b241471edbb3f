"""The XMP fields in which Windows, ACDSee and Media Pro nest keywords. digiKam fills them too."""

from collections.abc import Iterable, Iterator, Sequence

from lxml import etree

from fewtag.core.errors import InputError
from fewtag.core.tags import LEVEL_SEPARATOR, leaf
from fewtag.formats.xml import parse_xml
from fewtag.formats.xmp.fields import HIERARCHY, key, keys
from fewtag.formats.xmp.packet import Element, Packet

_SEPARATORS = {
    "MicrosoftPhoto:LastKeywordXMP": "/",
    "MicrosoftPhoto:LastKeywordIPTC": "/",
    "acdsee:keywords": LEVEL_SEPARATOR,
    "mediapro:CatalogSets": LEVEL_SEPARATOR,
}
_CATEGORIES = "acdsee:categories"
"""Its one text is an XML document of nested categories."""
VENDOR_FIELDS = (*_SEPARATORS, _CATEGORIES)


def vendor_keywords(packet: Packet) -> list[str]:
    """With `|` between their levels."""
    found = []
    for name, separator in _SEPARATORS.items():
        texts = packet.values(name)
        found += nested_at_slashes(texts, packet) if texts and separator == "/" else texts
    if (tree := _categories(packet)) is not None:
        found += [keyword for keyword, _ in _assigned(tree)]
    return found


def nested_at_slashes(texts: Iterable[str], packet: Packet) -> list[str]:
    """Windows' keywords, whose slashes part levels unless the packet has them inside a name."""
    nested = packet.values(HIERARCHY)
    spelled = {key(x.replace(LEVEL_SEPARATOR, "/")): x for x in (*map(leaf, nested), *nested)}
    return [spelled.get(key(text)) or text.replace("/", LEVEL_SEPARATOR) for text in texts]


def remove_vendor_keywords(packet: Packet, keywords: Sequence[str]) -> None:
    """Take these keywords out of every such field."""
    gone = keys(keywords)
    if not gone:
        return
    for name, separator in _SEPARATORS.items():
        unwanted = keys(text.replace(LEVEL_SEPARATOR, separator) for text in keywords)
        packet.set_values(name, [text for text in packet.values(name) if key(text) not in unwanted])
    if (tree := _categories(packet)) is None:
        return
    if categories := [category for text, category in _assigned(tree) if key(text) in gone]:
        for category in categories:
            category.set("Assigned", "0")
        for category in reversed(list(tree.iterdescendants())):
            parent = category.getparent()
            if parent is not None and not len(category) and category.get("Assigned") != "1":
                parent.remove(category)
        packet.set_value(_CATEGORIES, etree.tostring(tree, encoding="unicode"))


def _categories(packet: Packet) -> Element | None:
    text = "".join(packet.values(_CATEGORIES))
    try:
        # digiKam does not escape an ampersand in a name.
        return parse_xml(text.replace("& ", "&amp; ").encode()) if text else None
    except InputError:
        return None


def _assigned(parent: Element, above: str = "") -> Iterator[tuple[str, Element]]:
    for category in parent.iterchildren("Category"):
        keyword = above + (category.text or "")
        if category.get("Assigned") == "1":
            yield keyword, category
        yield from _assigned(category, keyword + LEVEL_SEPARATOR)
