import pytest

from fewtag.core.records import Tag
from fewtag.formats.read.sources.tag_lists import read_tags


def read(tmp_path, text):
    (tmp_path / "keywords.txt").write_text(text, encoding="utf-8")
    return read_tags(tmp_path / "keywords.txt")


@pytest.mark.parametrize("indent", ["\t", "  ", "    "])
def test_a_list_from_lightroom_or_bridge(tmp_path, indent):
    lines = "[WHAT] >animal >>heron >>>{Ardea} >>>{egret} >>[PETS] >>>cat >tree [EMPTY] sky"
    text = lines.replace(" ", "\n")
    assert read(tmp_path, text.replace(">", indent)) == [
        Tag("WHAT|animal"),
        Tag("WHAT|animal|heron", "heron, Ardea, egret"),
        Tag("WHAT|animal|PETS|cat"),
        Tag("WHAT|tree"),
        Tag("sky"),
    ]


@pytest.mark.parametrize(
    "top",
    [
        "Keywords",
        "tag",
        "My tags:",
        "Keyword list for the archive\n",
        "Berg family keywords, 2024",
        "Holiday\n=======",
        "# made by hand\n## animals",
        "tag\tdescription",
    ],
)
def test_a_title_or_a_comment_is_no_tag(tmp_path, top):
    assert read(tmp_path, f"{top}\ncat\n# no more\ndog\n") == [Tag("cat"), Tag("dog")]


def test_what_only_looks_like_a_title(tmp_path):
    names = [tag.name for tag in read(tmp_path, "Keywords\n\tprice tag\nlabel\nC#\n")]
    assert names == ["Keywords", "Keywords|price tag", "label", "C#"]
    assert read(tmp_path, "price tag\ncat")[0] == Tag("price tag")
    assert read(tmp_path, "Animals:\n  cat\nPlants:\nfern") == [Tag("Animals|cat"), Tag("fern")]
