"""Label files and photos change between imports. Corrections take, and answers stay put."""

import json
import re
import shutil
import sqlite3
from contextlib import closing

import pytest
from PIL import Image

from fewtag import Box, Collection, InputError
from fewtag.core.records import Item
from fewtag.labels.imports.reading import read_source
from fewtag.labels.imports.storing import store_sources
from fewtag.store import database
from fewtag.store.log import Listing
from fewtag.store.schema import MIGRATIONS
from tests.formats.photos import xmp
from tests.images.made import logo
from tests.support import make_photos, picture, write_csv


@pytest.fixture
def photos(tmp_path):
    return make_photos(tmp_path / "project" / "photos", 4)


@pytest.fixture
def take(collection, photos):
    def take(cells, name="l.csv", into=collection, **options):
        """The first photos' tags, or rows; then the rest of a run."""
        rows = [x if isinstance(x, tuple) else (f"{n:03}.png", x) for n, x in enumerate(cells)]
        return run(into, write_csv(into.folder.parent / name, rows), **options)

    return take


def run(collection, source=None, **options):
    collection.scan()
    problems = collection.import_labels(source, **options) if source else []
    collection.encode()
    return problems


def yeses(collection):
    found = {}
    for answer in collection.labels():
        found.setdefault(answer.path.removesuffix(".png"), []).extend([answer.tag] * answer.value)
    return {path: " ".join(tags) for path, tags in found.items()}


def swap(photos, first="000.png", second="001.png"):
    (photos / first).rename(photos / "spare")
    (photos / second).rename(photos / first)
    (photos / "spare").rename(photos / second)


@pytest.mark.parametrize("run_between", [True, False])
def test_unchanged_rows_stay_on_their_pictures(collection, take, photos, run_between):
    take(["cat", "dog", "owl"])
    swap(photos)
    if run_between:
        run(collection)
    problems = take(["cat", "dog", "elk"])
    assert yeses(collection) == {"000": "dog", "001": "cat", "002": "elk"}
    assert [problem.path for problem in problems] == ["000.png", "001.png"] * run_between


def test_a_file_rewritten_for_new_pictures_labels_them(collection, take, photos):
    take(["cat", "dog"])
    for number in (0, 1):
        picture(50 + number).save(photos / f"00{number}.png")
    take(["cat", "owl"])
    replaced = {"000.png (replaced)": "cat", "001.png (replaced)": "dog"}
    assert yeses(collection) == {"000": "cat", "001": "owl", **replaced}


def test_forgetting_a_file_lets_it_label_the_new_pictures(collection, take, photos):
    take(["cat"])
    picture(50).save(photos / "000.png")
    take(["cat"])
    assert yeses(collection) == {"000.png (replaced)": "cat"}
    collection.forget("l.csv")
    take(["cat"])
    assert yeses(collection) == {"000": "cat"}


def test_a_row_does_not_fall_to_a_later_namesake(collection, take, photos):
    for folder, number in ("north", 50), ("south", 51):
        shutil.rmtree(photos / "north", ignore_errors=True)
        (photos / folder).mkdir()
        picture(number).save(photos / folder / "x.png")
        take([("x.png", "cat")])
    assert yeses(collection) == {"north/x": "cat"}


@pytest.mark.parametrize("read_first", [True, False])
def test_a_backup_labels_pictures_and_not_paths(collection, take, photos, tmp_path, read_first):
    take(["cat", "dog", "owl"])
    collection.export_labels(tmp_path / "backup.csv")
    picture(50).save(photos / "000.png")
    (photos / "001.png").rename(photos / "renamed.png")
    with Collection(photos, tmp_path / "next season", encoder="picsom") as later:
        if read_first:
            later.encode()
        run(later, tmp_path / "backup.csv")
        assert yeses(later) == {"000.png (replaced)": "cat", "renamed": "dog", "002": "owl"}
        picture(0).save(photos / "found.png")
        run(later)
        assert yeses(later)["found"] == "cat"


def test_a_corrected_case_takes_but_an_unchanged_file_undoes_no_rename(collection, take):
    take(["animal|cAT", "dog"])
    take(["Animal|Cat", "dog"])
    assert collection.tags == ["Animal", "Animal|Cat", "dog"]
    collection.rename_tag("dog", "Dog")
    take(["Animal|Cat", "dog"])
    take([("003.png", "DOG")])
    assert collection.tags[-1] == "Dog"


def test_a_corrected_case_in_the_list_of_tags_takes(collection, take):
    for spelling in "oWL", "Owl":
        take(["cat"], tags=[spelling])
    assert collection.tags == ["Owl", "cat"]


@pytest.mark.parametrize("wrong", ["gren", "GREEN"])
def test_a_corrected_folder_name_takes_in_the_same_run(collection, photos, wrong):
    (photos / wrong).mkdir()
    for name in ("000.png", "001.png"):
        (photos / name).rename(photos / wrong / name)
    run(collection, "folders")
    (photos / wrong / "001.png").unlink()
    (photos / wrong).rename(photos / "green")
    run(collection, "folders")
    assert collection.tags == ["green"]
    (photos / "green" / "000.png").rename(photos / "000.png")
    run(collection, "folders")
    assert "000" not in yeses(collection)


@pytest.mark.parametrize("wrong", ["gren", "GREEN"])
def test_a_corrected_embedded_keyword_takes_in_the_same_run(collection, photos, wrong):
    for word in (wrong, "green"):
        picture(50).save(photos / "a.jpg", xmp=xmp(subject=[word]))
        run(collection, "keywords")
    assert (collection.tags, yeses(collection)) == (["green"], {"a.jpg": "green"})


def test_a_blank_withdraws_an_answer_and_a_removed_row_does_not(collection, take):
    take(["cat", "gren", "owl"])
    take(["cat", ""])
    assert (yeses(collection), collection.tags) == ({"000": "cat", "002": "owl"}, ["cat", "owl"])
    assert [source.items for source in collection.status().sources] == [2]


def test_a_moved_project_has_the_same_source(collection, take, photos, tmp_path):
    take(["cat", "dog"], partial=True)
    collection.close()
    with Collection(shutil.copytree(photos.parent, tmp_path / "copy") / "photos") as moved:
        take(["owl", "dog"], into=moved)
        assert yeses(moved) == {"000": "owl", "001": "dog"}
        assert moved.status().sources == [(str(tmp_path / "copy" / "l.csv"), 2, True)]


@pytest.mark.parametrize("name", ["photos/l.csv", "final.csv"])
def test_a_moved_file_is_the_same_source(collection, take, photos, name):
    take(["cat", "dog", "elk"])
    (photos.parent / "l.csv").unlink()
    take(["owl", "dog", "elk"], name)
    assert (yeses(collection)["000"], len(collection.status().sources)) == ("owl", 1)


def test_another_persons_file_is_another_source(collection, take, photos):
    take(["cat", "dog"])
    (photos.parent / "l.csv").unlink()
    take(["owl", "elk"], "other.csv")
    assert len(collection.status().sources) == 2


def test_a_short_name_is_the_one_nested_tag_that_ends_so(collection, take):
    take(["Water|Sea", "Place|Bank", "Money|Bank"])
    take([("003.png", "sea;Bank")], "more.csv")
    assert yeses(collection)["003"] == "Water Water|Sea Bank"


def test_flattening_a_tag_in_its_only_file_is_a_correction(collection, take):
    take(["Water|Sea"])
    take(["Sea"])
    assert collection.tags == ["Sea"]


def test_copies_with_different_labels_are_a_conflict(collection, take, photos):
    shutil.copy(photos / "000.png", photos / "copy.png")
    take(["cat", "dog", ("copy.png", "cat;dog")])
    assert collection.conflicts() == [("000.png", "dog", "l.csv: copy.png", "l.csv: 000.png", True)]


def test_columns_of_words_become_groups(collection, tmp_path):
    rows = [("000.png", "sea", "day"), ("001.png", "hill", ""), ("002.png", "sea", "night")]
    collection.import_labels(write_csv(tmp_path / "l.csv", rows, ("path", "scene", "light")))
    assert list(collection.groups) == ["scene", "light"]
    assert {x.tag for x in collection.labels() if x.path == "001.png"} == {
        "scene",
        "scene|sea",
        "scene|hill",
    }


def coco(path, *boxes):
    annotations = [{"image_id": 1, "category_id": 1, "bbox": box} for box in boxes]
    images, categories = [{"id": 1, "file_name": "000.png"}], [{"id": 1, "name": "cat"}]
    path.write_text(
        json.dumps({"images": images, "categories": categories, "annotations": annotations})
    )
    return path


def test_pointers_come_and_go_with_their_answers(collection, tmp_path):
    log = collection.workspace.log
    run(collection, coco(tmp_path / "c.json", [0, 0, 48, 16]))
    (key,) = log.pointers()
    assert log.pointers() == {key: ((0, 0, 0.5, 0.25),)}
    run(collection, coco(tmp_path / "c.json", [48, 32, 48, 32]))
    collection.answer("000.png", {"cat": True})
    assert log.pointers() == {key: ((0.5, 0.5, 1, 1),)}
    collection.answer("000.png", {"cat": False})
    assert log.pointers() == {}
    collection.undo()
    assert list(log.pointers()) == [key]
    collection.forget("c.json")
    assert log.pointers() == {}
    region, tag = Item(key[0].photo, Box(48, 0, 96, 64)), key[1]
    log.record_review([Listing(region, {tag: 1}, pointers={tag: ((0.25, 0, 0.75, 0.5),)})])
    assert log.pointers() == {(region, tag): ((0, 0, 0.5, 0.5),)}


def test_a_box_that_was_moved_leaves_no_answer_behind(collection, tmp_path):
    for box in [0, 0, 48, 16], [8, 8, 48, 16]:
        run(collection, coco(tmp_path / "c.json", box), regions=True)
    assert [answer.box for answer in collection.labels()] == [(8, 8, 56, 24)]


def test_a_detectors_shares_become_pixels_of_the_upright_image(collection, photos, tmp_path):
    exif = Image.Exif()
    exif[274] = 6
    picture(50).save(photos / "turned.jpg", exif=exif)
    found = [{"category": "1", "conf": 0.5, "bbox": [0, 0.5, 0.5, 0.5]}]
    images = {"000.png": found, "turned.jpg": found, "001.png": []}
    results = tmp_path / "md.json"
    results.write_text(
        json.dumps({"images": [{"file": k, "detections": v} for k, v in images.items()]})
    )
    assert collection.set_regions(results) == []
    assert collection.vectors()[0] == [
        ("000.png", (0, 32, 48, 64)),
        ("turned.jpg", (0, 48, 32, 96)),
    ]
    catalogue = collection.workspace.catalogue
    assert list(map(catalogue.path_of, catalogue.without_regions())) == ["001.png"]
    assert list(collection.labels()) == []
    with pytest.raises(InputError, match="no box in it"):
        collection.set_regions(results, min_confidence=0.9)


def test_logos_that_were_one_blank_photo_keep_their_answers(photos, reads, own_cache, monkeypatch):
    """A state is made as version 1 made it: with the old digests, and then the old tables."""
    for name, x in ("left", 4), ("right", 36):
        logo(x).save(photos / f"{name}.png")
    with (
        monkeypatch.context() as old,
        Collection(photos, photos.parent / "new", encoder="picsom") as then,
    ):
        old.setattr("fewtag.images.decode.reveal", lambda *_: None)
        then.answer("left.png", {"logo": True})
        (*_, first, second) = then.vectors()[1]
        assert (first == second).all()
    with monkeypatch.context() as old:
        old.setattr(database, "MIGRATIONS", MIGRATIONS[:1])
        with closing(database.Database(photos / ".fewtag" / "state.sqlite")) as state:
            state.query("SELECT 1")
    with closing(sqlite3.connect(photos / ".fewtag" / "state.sqlite")) as sql, sql:
        sql.execute("ATTACH ? AS new", [str(photos.parent / "new" / "state.sqlite")])
        for (table,) in sql.execute(
            "SELECT name FROM sqlite_master WHERE type = 'table'"
        ).fetchall():
            names = ", ".join(row[1] for row in sql.execute(f"PRAGMA main.table_info({table})"))
            sql.execute(f"REPLACE INTO main.{table} SELECT {names} FROM new.{table}")
    with Collection(photos) as now:
        encoded = now.encode()
        assert (encoded.encoded, encoded.replaced) == (2, [])
        assert yeses(now) == {"left": "logo", "right": "logo"}
        (*_, left, right) = now.vectors()[1]
        assert (left != right).any() and (left != first).any()


@pytest.mark.parametrize(("move", "kept"), [(shutil.move, 3), (shutil.copytree, 2)])
def test_only_pictures_that_a_file_leaves_out_count_as_unlisted(cli, photos, tmp_path, move, kept):
    def tag(folder, cells):
        write_csv(tmp_path / "l.csv", [(f"{folder}/{n:03}.png", x) for n, x in enumerate(cells)])
        out, said = cli("tag", photos.parent, "--labels", "l.csv", "--encoder", "picsom", "--json")
        counts = re.findall(r"No longer listed.*: (\d+)", said)
        return json.loads(out)["imports"][0]["unlisted"], counts

    cells = ["cat", "dog", "cat"]
    assert tag("photos", cells) == (0, [])
    move(photos, photos.with_name("renamed"))
    assert tag("renamed", cells[:kept]) == ((0, []) if kept == 3 else (1, ["1"]))


def test_an_import_counts_the_unlisted_only_when_it_knows_them(collection, photos, monkeypatch):
    notes = []
    monkeypatch.setattr(collection.workspace.progress, "note", notes.append)
    others = {"001.png": ["dog"], "002.png": ["(none)"]}
    run(collection, {"000.png": ["cat"], **others})
    (photos / "000.png").rename(photos / "new.png")
    run(collection, {"new.png": ["cat"], **others})
    run(collection, {"new.png": ["cat"]})
    said = [note for note in notes if "No longer listed" in note]
    assert said == ["No longer listed in (table), and keeping their answers: 2."]


def test_the_row_of_a_renamed_photo_still_reaches_it(collection, take, photos):
    take(["cat", "dog", "owl"])
    (photos / "000.png").rename(photos / "new.png")
    (photos / "001.png").rename(photos / "other.png")
    (photos / "002.png").unlink()
    run(collection)
    take(["elk", "", "owl"])
    problems = collection.import_labels(photos.parent / "l.csv")
    assert yeses(collection) == {"new": "elk", "002": "owl"}
    assert [problem.path for problem in problems] == ["002.png"]


def test_a_removed_row_costs_the_others_no_no(collection, take):
    take(["cat", "owl"])
    take(["cat"])
    assert [x.value for x in collection.labels() if x.path == "000.png"] == [True, False]


def test_a_group_lasts_until_a_row_lists_several_of_its_tags(collection, tmp_path):
    def groups_after(*rows):
        collection.import_labels(write_csv(tmp_path / "l.csv", rows, ("path", "scene", "light")))
        return list(collection.groups)

    groups_after(("000.png", "sea", "day"), ("001.png", "hill", "night"))
    assert groups_after(("002.png", "town", ""), ("003.png", "sea", "")) == ["scene", "light"]
    assert groups_after(("002.png", "town;sea", "day"), ("003.png", "sea", "night")) == ["light"]


def test_none_speaks_of_the_tags_that_a_later_file_of_the_run_brings(collection, photos):
    collection.scan()
    workspace, said = collection.workspace, [{"000.png": "(none)"}, {"001.png": ["cat"]}]
    imports = [read_source(workspace, rows, name=str(n)) for n, rows in enumerate(said)]
    reports = store_sources(workspace, imports, tags=[], partial=None)
    assert yeses(collection) == {"000": "", "001": "cat"}
    assert [report.new_tags for report in reports] == [[], ["cat"]]


def test_a_file_that_has_become_one_of_species_is_no_other_question(collection, photos):
    first = write_csv(
        photos / "a.csv", [("000.png", "fox"), ("001.png", "elk")], ["path", "species"]
    )
    collection.import_labels(write_csv(photos / "b.csv", [("002.png", "owl")]))
    second = write_csv(photos / "b.csv", [("002.png", "owl")], ["path", "species"])
    imports = [read_source(collection.workspace, path) for path in (first, second)]
    reports = store_sources(collection.workspace, imports, tags=[], partial=None)
    assert [report.remarks for report in reports] == [[], []]
