import pytest

from fewtag.core.errors import InputError
from fewtag.core.records import Tag
from fewtag.formats.read.sources.tag_lists import read_tags


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_tags_and_descriptions(tmp_path, encoding):
    lines = ["Fox", "", " Rötelmaus\ta small  vole\t", "fox\tred", '"Paris, France"', "a | b", "#1"]
    (tmp_path / "tags.txt").write_bytes("\r\n".join(lines).encode(encoding))
    assert read_tags(tmp_path / "tags.txt") == [
        Tag("Fox", "red"),
        Tag("Rötelmaus", "a small vole"),
        Tag("Paris, France"),
        Tag("a|b"),
        Tag("#1"),
    ]


def test_a_file_without_tags_is_refused(tmp_path):
    (tmp_path / "tags.txt").write_text("\n \n")
    with pytest.raises(InputError, match=r"tags\.txt: there is no tag"):
        read_tags(tmp_path / "tags.txt")
