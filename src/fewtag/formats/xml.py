"""The one way in which users' XML is parsed."""

import io
from typing import Any

from lxml import etree

from fewtag.core.errors import InputError


def parse_xml(data: bytes) -> etree._Element:
    """The root element. The message of the `InputError` is the reason, without a file's name.

    Nothing is fetched and no entity is expanded. libxml2 refuses nesting deeper than 256 levels
    and any one text of more than 10 MB.
    """
    parser = etree.XMLParser(resolve_entities=False, no_network=True, strip_cdata=False)
    try:
        tree = etree.parse(io.BytesIO(data), parser)
    except etree.XMLSyntaxError as error:
        raise InputError(f"not well-formed XML: {' '.join(error.msg.split())}") from None
    except OSError:  # How lxml reports bytes that are not in the declared encoding.
        raise InputError("not well-formed XML: its bytes do not fit its encoding") from None
    # libxml2 would expand these in attribute values, whatever the parser's settings.
    declarations: Any = tree.docinfo.internalDTD
    if declarations is not None and declarations.entities():
        raise InputError("the XML declares entities, which fewtag does not expand")
    return tree.getroot()
