import pytest

from fewtag.core.errors import InputError
from fewtag.formats.xml import parse_xml


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "iso-8859-1"])
def test_the_declared_encoding_is_followed(encoding):
    data = f'<?xml version="1.0" encoding="{encoding}"?><a>Rötelmaus &amp; Co</a>'.encode(encoding)
    assert parse_xml(data).text == "Rötelmaus & Co"


@pytest.mark.parametrize("use", ["<a>&e;</a>", '<a b="&e;"/>'])
def test_entities_are_not_expanded(use):
    with pytest.raises(InputError, match="declares entities"):
        parse_xml(f'<!DOCTYPE a [<!ENTITY e "text">]>{use}'.encode())


def test_no_other_file_is_read(tmp_path):
    other = tmp_path / "other.dtd"
    other.write_text('<!ENTITY e "private">')
    with pytest.raises(InputError, match="declares entities"):
        parse_xml(f'<!DOCTYPE a [<!ENTITY e SYSTEM "{other.as_uri()}">]><a>&e;</a>'.encode())
    root = parse_xml(f'<!DOCTYPE a SYSTEM "{other.as_uri()}"><a>&e;</a>'.encode())
    assert "private" not in "".join(root.itertext())


@pytest.mark.parametrize("data", [b"", b"<a><b></a>", b"<a>\xe9</a>", b"<a>" * 300 + b"</a>" * 300])
def test_what_does_not_parse_gives_one_line_with_the_place(data):
    with pytest.raises(InputError, match=r"^not well-formed XML: .*line 1, column \d+$"):
        parse_xml(data)
