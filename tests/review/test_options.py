"""The page follows the options that are remembered, and fewtag.toml, while it is open."""

from fewtag import Collection
from tests.review.serving import shows


def test_a_download_leaves_out_what_was_excluded_a_moment_ago(api, photos):
    api.settle()
    tags, ids = ("red", "blue"), list(api.ids().items())[:45]
    api.save({id: {tag: shows(path, tag) for tag in tags} for path, id in ids})
    assert "080.png" in api.http.get("download/jsonl").text

    (photos / "fewtag.toml").write_text('[tag]\nexclude = "08*"\n[export]\nexclude-tag = "blue"')
    text = api.http.get("download/jsonl").text
    assert "078.png" in text and "080.png" not in text and "blue" not in text

    api.write_keywords(under="Auto", exclude_tags=["blue"])
    with Collection(photos) as collection:
        assert collection.status().options["under"] == "Auto"
    api.write_keywords(under="", exclude_tags=["blue"])
    assert api.get("keywords")["under"] is None
