"""The one history, and the rules of editing tags."""

import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

from fewtag import Collection, InputError
from fewtag.core.records import Item
from fewtag.labels import editing
from fewtag.labels.answering import save_answers
from tests.support import make_photos, write_csv


@pytest.fixture
def photos(tmp_path):
    return make_photos(tmp_path / "photos", 3)


def answers(collection):
    return {(answer.path, answer.tag): answer.value for answer in collection.labels()}


def of(collection, path="000.png"):
    return {tag: value for (its, tag), value in answers(collection).items() if its == path}


def test_redo_outlasts_the_process_and_never_claims_what_it_did_not_do(collection, photos):
    yes = collection.answer("000.png", {"cat": True})
    collection.add_tags(["cat"])
    collection.undo()
    with Collection(photos) as other:
        assert other.redo() == yes and other.redo(yes) is None
    no = collection.answer("000.png", {"cat": False})
    assert "No answer changes" not in editing.undo(collection.workspace, no).message
    collection.answer("000.png", {"cat": True})
    assert collection.redo() is None
    said = editing.undo(collection.workspace, yes).message
    assert said == "Undone: 000.png: cat, yes. No answer changes."
    assert "“cat” gains 1 no, and loses 1 yes" in editing.redo(collection.workspace, no).message
    assert of(collection) == {"cat": False}


def test_an_earlier_edit_is_undone_only_if_later_ones_leave_room(collection):
    collection.add_tags(["sea"])
    collection.answer("000.png", {"sea": True})
    collection.set_threshold("sea", 0.9)
    collection.rename_tag("sea", "ocean")
    collection.add_tags(["ocean|waves"])
    _, renaming, setting, _, adding = collection.history()
    assert "so kept: ocean" in editing.undo(collection.workspace, adding.id).message
    with pytest.raises(InputError, match="Renamed sea to ocean” cannot be undone"):
        collection.undo(renaming.id)
    collection.undo(setting.id)
    tags = collection.workspace.vocabulary.active()
    assert [(tag.name, tag.threshold) for tag in tags] == [("ocean", None), ("ocean|waves", None)]


def test_a_late_save_gives_way_to_newer_answers_and_revives_no_tag(collection):
    collection.add_tags(["cat", "dog", "land|trees", "junk"])
    then = time.time() - 1
    collection.answer("000.png", {"cat": False, "land|trees": True})
    collection.delete_tag("junk")
    item = Item(collection.workspace.catalogue.photo_at("000.png"))
    late = {item: {"cat": True, "dog": True, "land": False, "junk": True}}
    saved = save_answers(collection.workspace, late, given_at=then, new_tags=[])
    assert of(collection) == {"cat": False, "dog": True, "land": True, "land|trees": True}
    assert saved.note == "000.png: dog, yes"
    assert "junk" in saved.remarks and "2 answers" in saved.remarks


def test_a_chain_of_merges_gives_no_noes_that_nobody_gave(collection, tmp_path):
    collection.add_tags(["land|trees", "land|mountains"])
    collection.answer("000.png", {"forest": False})
    collection.merge_tags("forest", "land|trees")
    collection.merge_tags("land|trees", "land")
    header = ("path", "tag", "answer")
    collection.import_labels(write_csv(tmp_path / "a.csv", [("000.png", "forest", "no")], header))
    assert of(collection) == {}


def test_names_are_free_again_and_labels_with_old_ones_find_their_tag(collection, tmp_path):
    collection.answer("000.png", {"sea": True, "sunset": True, "dusk": False})
    collection.delete_tag("sunset")
    collection.rename_tag("dusk", "sunset")
    assert "kept as sunset (old)" in collection.history()[0].remarks
    collection.rename_tag("sea", "ocean")
    collection.import_labels(write_csv(tmp_path / "a.csv", [("001.png", "sea|waves")]))
    typed = ["sea", "sunset (old)", "Ocean|beach"]
    assert collection.add_tags(typed) == ["sea", "sunset (old)", "ocean|beach"]
    assert of(collection) == {"ocean": True, "sunset (old)": True, "sunset": False}
    collection.rename_tag("ocean|waves", "waves")
    assert collection.history()[0].remarks.startswith("“ocean” gains 1 no, and loses 1 yes")
    collection.delete_tag("ocean")
    assert "ocean|beach" in collection.history()[0].remarks


def test_deleted_children_follow_a_merge(collection):
    collection.answer("000.png", {"sea|waves": True})
    collection.add_tags(["ocean"])
    collection.delete_tag("sea|waves")
    collection.merge_tags("sea", "ocean")
    collection.add_tags(["ocean|waves"])
    assert of(collection) == {"ocean": True, "ocean|waves": True}
    for _ in range(3):
        collection.undo()
    assert of(collection) == {"sea": True, "sea|waves": True}


def test_a_merge_keeps_the_yes_of_a_deleted_child(collection):
    collection.answer("000.png", {"sea|waves": True})
    collection.answer("000.png", {"ocean": False})
    collection.delete_tag("sea|waves")
    collection.merge_tags("sea", "ocean")
    assert of(collection) == {"ocean": True}


def test_merges_cannot_be_redone_into_a_circle(collection):
    collection.add_tags(["a", "b"])
    collection.merge_tags("a", "b")
    first = collection.undo()
    collection.merge_tags("b", "a")
    with pytest.raises(InputError, match="cannot be redone"):
        collection.redo(first)


def test_not_sure_clears_an_inherited_answer_and_no_other(collection):
    collection.add_tags(["pet|cat", "pet|dog", "pet|fish"])
    collection.answer("000.png", {"pet|cat": True, "pet|dog": False, "pet|fish": True})
    collection.answer("001.png", {"pet": False})
    collection.delete_tag("pet|fish")
    collection.answer("000.png", {"pet": None})
    assert "pet|cat" in collection.history()[0].remarks
    collection.answer("001.png", {"pet|cat": None})
    assert of(collection) == of(collection, "001.png") == {"pet|dog": False}


def test_a_released_state_brings_its_saves_and_its_lost_tags(tmp_path):
    sample = Path(__file__).parents[1] / "fixtures" / "v1"
    sample = shutil.copytree(sample, tmp_path / "sample")
    with closing(sqlite3.connect(sample / "state" / "state.sqlite")) as sql, sql:
        sql.execute("UPDATE tags SET key = '|' || id, state = 'deleted' WHERE name = 'blue'")
    with Collection(sample / "photos", sample / "state") as collection:
        (lost,) = collection.workspace.vocabulary.deleted()
        collection.add_tags([lost.name])
        assert of(collection, "002.png")[lost.name]
        collection.undo()
        assert of(collection, "001.png")["red"] and collection.undo()
        assert not of(collection, "001.png")["red"]
