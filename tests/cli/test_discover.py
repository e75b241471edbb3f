import json
import shutil

import pytest
from lxml import html

from fewtag import Collection, InputError
from fewtag.pipeline import discovering
from tests.support import make_photos, name_of, picture, read_csv, true_tags, write_csv


def discover(cli, photos, *more, **options):
    return cli("discover", photos, "--encoder", "picsom", *more, **options)


def test_the_table_the_json_and_the_contact_sheet_agree(cli, photos, tmp_path):
    shutil.copy(photos / "000.png", photos / "=<b>copy.png")
    (photos / "broken.png").write_text("no picture")
    said = discover(cli, photos, "-n", 6, "--report", "sheet.html", "--json")
    rows, found = read_csv(tmp_path / "clusters.csv"), json.loads(said.out)
    assert list(rows[0]) == ["path", "cluster", "name"]
    assert {row["name"] for row in rows} == {""}
    paths = [row["path"].removeprefix("'") for row in rows]
    assert sorted(paths) == [*map(name_of, range(36)), "=<b>copy.png"]
    clusters = [
        [p for p, x in zip(paths, rows, strict=True) if x["cluster"] == k] for k in "123456"
    ]
    assert [path for cluster in clusters for path in cluster] == paths
    for cluster in clusters:
        assert len({tuple(true_tags(int(x[:3]) if x[0] == "0" else 0)) for x in cluster}) == 1
    assert [(x["images"], x["typical"]) for x in found["clusters"]] == [
        (len(cluster), cluster[:5]) for cluster in clusters
    ]
    assert [problem["path"] for problem in found["skipped"]] == ["broken.png"]
    assert "37 images in 6 clusters" in said.err
    sheet = html.parse(tmp_path / "sheet.html")
    assert [section.xpath(".//img/@alt") for section in sheet.xpath("//section")] == clusters
    with Collection(photos) as collection:
        assert [member.path for member in collection.discover(6)] == paths
        assert collection.tags == []


def test_points_are_kept_until_the_images_change(cli, photos, tmp_path, monkeypatch):
    made, make = [], discovering._points
    monkeypatch.setattr(discovering, "_points", lambda *x: made.append(1) or make(*x))
    discover(cli, photos)
    first = read_csv(tmp_path / "clusters.csv")
    cli("discover", photos)
    assert (read_csv(tmp_path / "clusters.csv"), len(made)) == (first, 1)
    picture(40).save(photos / "000.png")
    cli("discover", photos)
    assert len(made) == 2
    assert not list(tmp_path.glob("*backup*"))


def test_an_edited_table_is_kept_and_the_state_is_never_replaced(cli, photos, tmp_path):
    write_csv(tmp_path / "clusters.csv", [("000.png", "mine")])
    discover(cli, photos)
    assert read_csv(tmp_path / "clusters.backup-1.csv")[0]["tags"] == "mine"
    kept = photos / ".fewtag" / "explore-points.safetensors"
    assert "part of the state" in discover(cli, photos, "-o", kept, status=2).err


def test_numbers_of_clusters_that_cannot_be_met(cli, photos):
    assert "Too few images differ for 50 clusters" in discover(cli, photos, "-n", 50).err
    discover(cli, photos, "-n", 0, status=2)
    with Collection(photos) as collection, pytest.raises(InputError):
        collection.discover(0)


def test_regions_are_clustered_with_their_boxes(collection, tmp_path):
    boxes = [(name_of(n), x, 0, x + 40, 60) for n in range(12) for x in (0, 50)]
    header = ("path", "xmin", "ymin", "xmax", "ymax")
    collection.set_regions(write_csv(tmp_path / "boxes.csv", boxes, header))
    members = collection.discover(3)
    assert sorted((member.path, *member.box) for member in members) == boxes
    assert "cluster 3" in members._repr_html_()


def test_counts_of_visual_words_go_through_the_topic_model(tmp_path, reads, own_cache, monkeypatch):
    used, by_topics = [], discovering.by_topics
    monkeypatch.setattr(discovering, "by_topics", lambda *x: used.append(1) or by_topics(*x))
    monkeypatch.setattr("fewtag.encode.classical.sift.N_WORDS", 20)
    with Collection(make_photos(tmp_path / "few", 8), encoder="sift") as collection:
        striped = {(int(x.path[:3]) % 2, x.cluster) for x in collection.discover(2)}
    assert (len(striped), used) == (2, [1])
