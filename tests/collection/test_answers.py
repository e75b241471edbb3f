"""Which answer wins, when sources accumulate and disagree."""

from pathlib import Path

import numpy as np
import pytest

from fewtag import InputError
from fewtag.core.records import Item
from fewtag.labels.answering import save_answers
from fewtag.labels.answers import resolve
from tests.formats.photos import xmp
from tests.support import make_photos, write_csv

SPECIES = ("File", "Species")


@pytest.fixture
def photos(tmp_path):
    return make_photos(tmp_path / "photos", 6)


@pytest.fixture
def take(collection, tmp_path):
    def take(name, rows, header=("path", "tags"), **options):
        return collection.import_labels(write_csv(tmp_path / name, rows, header), **options)

    return take


def answers(collection, path="000.png"):
    return {answer.tag: answer.value for answer in collection.labels() if answer.path == path}


def test_a_listed_image_says_no_to_the_tags_of_the_time_and_not_to_later_ones(collection, take):
    take("a.csv", [("000.png", "cat"), ("001.png", "dog")], tags=["fox"])
    take("b.csv", [("002.png", "owl")])
    assert answers(collection) == {"cat": True, "dog": False, "fox": False}
    assert answers(collection, "002.png") == {"owl": True}


def test_none_says_no_to_the_whole_vocabulary_and_an_empty_cell_says_nothing(collection, take):
    collection.add_tags(["cat", "dog"])
    take("next.csv", [("000.png", "(none)"), ("001.png", ""), ("002.png", "cat")])
    assert answers(collection) == {"cat": False, "dog": False}
    assert answers(collection, "001.png") == {}


def test_partial_is_kept_for_its_source(collection, take):
    rows = [("000.png", "cat"), ("001.png", "dog")]
    take("a.csv", rows, partial=True)
    take("a.csv", rows)
    assert answers(collection) == {"cat": True}
    take("a.csv", rows, partial=False)
    assert answers(collection) == {"cat": True, "dog": False}


def test_importing_again_replaces_only_the_images_now_listed(collection, take):
    take("a.csv", [("000.png", "cat"), ("001.png", "dog")])
    take("a.csv", [("000.png", "dog")])
    assert answers(collection) == {"dog": True}
    assert answers(collection, "001.png") == {"dog": True, "cat": False}


def test_review_beats_imports_explicit_beats_implied_then_the_newest_wins(collection, take):
    take("a.csv", [("000.png", "cat")])
    take("b.csv", [("000.png", "dog"), ("001.png", "cat")])
    assert answers(collection)["cat"] is True
    (conflict,) = collection.conflicts()
    assert conflict.path == "000.png" and conflict.kept and conflict.no_from.endswith("b.csv")
    take("c.csv", [("000.png", "cat", "no")], ("path", "tag", "answer"))
    assert answers(collection)["cat"] is False
    take("a.csv", [("000.png", "cat")])
    assert answers(collection)["cat"] is False
    take("e.csv", [("000.png", "cat")])
    assert answers(collection)["cat"] is True
    collection.answer("000.png", {"cat": False})
    take("d.csv", [("000.png", "cat")])
    assert answers(collection)["cat"] is False
    collection.undo()
    assert answers(collection)["cat"] is True


def test_repeating_an_import_does_not_grow_the_log(collection, take):
    for _ in range(3):
        take("a.csv", [("000.png", "cat")])
    assert len(collection.workspace.log.current_actions()) == 1


def test_a_retried_save_counts_once(collection):
    collection.scan()
    item = Item(collection.workspace.catalogue.photo_at("000.png"))
    saves = {
        save_answers(collection.workspace, {item: {"cat": True}}, token="t").action
        for _ in range(2)
    }
    assert len(saves) == 1
    assert (collection.undo(), collection.undo()) == (*saves, None)


def test_a_yes_to_a_child_is_a_yes_to_its_parents(collection, take):
    take("a.csv", [("000.png", "animal|bird|heron"), ("001.png", "tree")])
    assert answers(collection) == {
        "animal": True,
        "animal|bird": True,
        "animal|bird|heron": True,
        "tree": False,
    }
    collection.answer("000.png", {"animal|bird": False})
    assert answers(collection)["animal|bird|heron"] is False


def test_spellings_of_one_tag_are_one_tag(collection, take):
    take("a.csv", [("000.png", "Red  Deer")])
    take("b.csv", [("001.png", "red deer")])
    assert collection.tags == ["Red Deer"]


def test_forgetting_a_source_withdraws_its_answers_and_its_own_tags(collection, take):
    take("a.csv", [("000.png", "cat")], tags=["owl"])
    take("b.csv", [("000.png", "dog")])
    collection.forget("b.csv")
    assert (answers(collection), collection.tags) == ({"owl": False, "cat": True}, ["owl", "cat"])
    with pytest.raises(InputError, match="no source"):
        collection.forget("b.csv")


def test_tags_that_are_set_aside_keep_their_answers(collection, take):
    take("a.csv", [("000.png", "cat;dog")])
    collection.add_tags(["dog"], only=True)
    assert collection.tags == ["dog"]
    assert answers(collection) == {"cat": True, "dog": True}


def test_old_labels_follow_a_rename_and_do_not_revive_a_deleted_tag(collection, take):
    rows = [("000.png", "bird|heron;junk")]
    take("a.csv", rows)
    collection.rename_tag("bird", "Vogel")
    collection.delete_tag("junk")
    take("b.csv", rows)
    assert answers(collection) == {"Vogel": True, "Vogel|heron": True}


def test_merging_keeps_a_yes_to_either_tag(collection, take):
    take("a.csv", [("000.png", "kitten"), ("001.png", "cat"), ("002.png", "dog")])
    collection.answer("000.png", {"cat": False})
    collection.merge_tags("kitten", "cat")
    assert [answers(collection, f"00{n}.png")["cat"] for n in range(3)] == [True, True, False]
    assert collection.tags == ["cat", "dog"]


def test_a_row_that_matches_no_image_is_listed_with_the_nearest(take):
    ((path, reason),) = take("a.csv", [("000.png", "cat"), ("0011.png", "dog")])
    assert path == "0011.png" and "row 3" in reason and ".png" in reason


def test_a_known_source_whose_images_are_all_renamed_keeps_its_answers(collection, take, photos):
    take("a.csv", [("000.png", "cat")])
    collection.encode()
    (photos / "000.png").rename(photos / "whiskers.png")
    collection.scan()
    assert len(take("a.csv", [("000.png", "cat")])) == 1
    collection.encode()
    assert answers(collection, "whiskers.png") == {"cat": True}


def test_a_corrected_typo_goes_out_of_use_but_last_rounds_tags_stay(collection, take):
    take("a.csv", [("000.png", "plant|tress"), ("001.png", "dog"), ("002.png", "owl")])
    take("a.csv", [("000.png", "trees"), ("001.png", "dog")])
    assert collection.tags == ["dog", "owl", "trees"]


def test_a_photo_whose_last_keyword_is_removed_is_unlabelled(collection, photos):
    for name in ("000", "001", "002"):
        (photos / f"{name}.png.xmp").write_bytes(xmp(subject=["cat"]))
    collection.import_labels("keywords")
    (photos / "000.png.xmp").unlink()
    (photos / "001.png.xmp").write_text("<cut off")
    collection.import_labels("keywords")
    assert [answer.path for answer in collection.labels()] == ["001.png", "002.png"]


def test_a_merge_gives_a_parent_no_noes_and_is_undone_with_the_yeses_that_it_kept(collection):
    collection.answer("000.png", {"animal|cat": False})
    collection.answer("001.png", {"heron": True})
    collection.answer("001.png", {"bird": False})
    collection.merge_tags("animal|cat", "animal")
    collection.merge_tags("heron", "bird")
    assert (answers(collection), answers(collection, "001.png")) == ({}, {"bird": True})
    collection.undo()
    assert answers(collection, "001.png") == {"heron": True, "bird": False}


def test_python_callers_may_pass_paths_and_numpy_values(collection):
    collection.answer(Path("000.png"), {"cat": np.True_, "dog": np.int64(0)})
    assert answers(collection) == {"cat": True, "dog": False}
    for value in 0.7, 2, np.nan, "yes":
        with pytest.raises(InputError, match="True, False or None"):
            collection.answer("000.png", {"cat": value})
    with pytest.raises(InputError, match="not one str"):
        collection.scan(exclude="2*.png")
    collection.encode(limit=np.int64(5))
    assert len(collection.vectors()[0]) == 5


def test_merging_a_child_upwards_leaves_its_parent_and_siblings_as_they_were(collection, take):
    take("a.csv", [("000.png", "animal|cat"), ("001.png", "animal|bird")])
    collection.answer("000.png", {"animal|bird": False})
    collection.answer("002.png", {"animal|bird": False})
    collection.merge_tags("animal|bird", "animal")
    take("b.csv", [("002.png", "animal")])
    assert answers(collection) == {"animal": True, "animal|cat": True}
    assert answers(collection, "001.png")["animal"] and answers(collection, "002.png")["animal"]


def test_a_child_that_is_set_aside_follows_its_parents_new_name(collection, take):
    take("a.csv", [("000.png", "animal|cat")])
    collection.add_tags(["animal"], only=True)
    collection.rename_tag("animal", "fauna")
    assert answers(collection) == {"fauna": True, "fauna|cat": True}


def test_keywords_in_a_sidecar_that_a_renamed_image_left_behind_stand(collection, photos):
    for name in ("000", "001"):
        (photos / f"{name}.png.xmp").write_bytes(xmp(subject=["cat"]))
    collection.import_labels("keywords")
    collection.encode()
    (photos / "000.png").rename(photos / "new.png")
    collection.scan()
    collection.encode()
    collection.import_labels("keywords")
    assert answers(collection, "new.png") == {"cat": True}


def test_merging_a_tag_whose_answers_were_withdrawn_keeps_the_targets_noes(collection):
    for tag, value in ("cat", False), ("kitten", True), ("kitten", None):
        collection.answer("000.png", {tag: value})
    collection.merge_tags("kitten", "cat")
    assert answers(collection) == {"cat": False}


def test_a_yes_can_be_undone_or_corrected_after_a_merge(collection, take):
    yes = collection.answer("000.png", {"kitten": True})
    collection.answer("000.png", {"cat": False})
    take("a.csv", [("001.png", "kitten")])
    collection.answer("001.png", {"cat": False})
    collection.merge_tags("kitten", "cat")
    collection.undo(yes)
    assert (answers(collection), answers(collection, "001.png")) == ({"cat": False}, {"cat": True})
    take("a.csv", [("001.png", "(none)")])
    assert answers(collection, "001.png") == {"cat": False}


@pytest.mark.parametrize("removal", ["delete", "set aside", "merge upwards"])
def test_a_class_that_leaves_its_group_still_rules_out_the_others(collection, take, removal):
    take("a.csv", [("000.png", "pet|cat")], tags=["pet|dog", "pet|fish"], partial=True)
    collection.set_one_of("pet")
    collection.answer("000.png", {"pet|dog": True})
    if removal == "delete":
        collection.delete_tag("pet|dog")
    elif removal == "set aside":
        collection.add_tags(["pet|cat", "pet|fish"], only=True)
    else:
        collection.merge_tags("pet|dog", "pet")
    assert (answers(collection)["pet|cat"], answers(collection)["pet|fish"]) == (False, False)


def test_a_tag_that_was_deleted_before_a_group_was_made_is_no_class_of_it(collection, take):
    take("a.csv", [("000.png", "cat")])
    collection.answer("000.png", {"favourite": True})
    collection.delete_tag("favourite")
    collection.set_single_label()
    assert answers(collection) == {"cat": True}


def test_a_corrected_yes_stays_corrected_when_its_parent_gets_a_yes_again(collection):
    for tag, value in ("animal|fox", True), ("animal", False), ("animal|deer", True):
        collection.answer("000.png", {tag: value})
    assert answers(collection) == {"animal": True, "animal|fox": False, "animal|deer": True}


@pytest.mark.parametrize("cell", ["cat", "cat;indoors"])
def test_an_answer_that_a_changed_file_repeats_undoes_no_correction(collection, take, cell):
    take("a.csv", [("000.png", "cat"), ("001.png", "dog")])
    take("fix.csv", [("000.png", "cat", "no")], ("path", "tag", "answer"))
    take("a.csv", [("000.png", cell), ("001.png", "owl")])
    assert (answers(collection)["cat"], answers(collection)["owl"]) == (False, False)


@pytest.mark.parametrize("source", ["keywords", "folders"])
def test_unchanged_keywords_and_folders_undo_no_correction(collection, take, photos, source):
    (photos / "cat").mkdir()
    for name in "000.png", "001.png":
        (photos / name).rename(photos / "cat" / name)
        (photos / "cat" / f"{name}.xmp").write_bytes(xmp(subject=["cat"]))
        collection.scan()
        collection.import_labels(source)
        take("fix.csv", [("cat/000.png", "cat", "no")], ("path", "tag", "answer"))
    collection.import_labels(source)
    assert answers(collection, "cat/000.png") == {"cat": False}


def test_an_unchanged_row_keeps_its_meaning_when_names_change_theirs(collection, take):
    take("known.csv", [("003.png", "water|sea")])
    rows = [("000.png", "sea"), ("001.png", "dusk"), ("002.png", "(none)")]
    take("a.csv", rows, tags=["owl"])
    collection.rename_tag("dusk", "sunset")
    collection.add_tags(["dusk", "red|sea"])
    before = list(collection.labels()), collection.tags
    take("a.csv", rows)
    assert (list(collection.labels()), collection.tags) == before


@pytest.mark.parametrize("header", [("path", "tags"), SPECIES])
@pytest.mark.parametrize(("cell", "yeses"), [("squirrel", {"squirrel"}), ("(none)", set())])
def test_a_whole_answer_replaces_another_files(collection, take, header, cell, yeses):
    survey = [("000.png", "skunk"), ("001.png", "deer")]
    take("survey.csv", survey, header)
    take("fix.csv", [("000.png", cell)], SPECIES)
    take("survey.csv", survey, header)
    assert answers(collection) == {"skunk": False, "deer": False} | dict.fromkeys(yeses, True)
    assert [(x.tag, x.kept) for x in collection.conflicts()] == [("skunk", False)]


def test_a_whole_answer_speaks_of_later_species_and_a_models_tags_only(collection, take):
    collection.add_tags(["cat"])
    take("a.csv", [("000.png", "(none)")], partial=True)
    take("b.csv", [("001.png", "badger")], SPECIES)
    collection.add_tags(["night"])
    take("a.csv", [("000.png", "(none)")])
    assert answers(collection) == {"cat": False, "badger": False}
    table = resolve(collection.workspace, ["night", "bird|owl", "BADGER"])
    assert sorted(table.values.tolist()) == [[-1, 0, 0], [-1, 0, 1]]


def test_none_from_before_any_tag_is_a_no_to_all_later_ones(collection, take):
    take("good.csv", [("000.png", "(none)")])
    collection.add_tags(["night"])
    assert answers(collection) == {"night": False}


def test_species_leave_another_files_question_alone_and_say_so(collection, take, monkeypatch):
    notes = []
    monkeypatch.setattr(collection.workspace.progress, "note", notes.append)
    take("light.csv", [("000.png", "day"), ("001.png", "night")])
    take("survey.csv", [("000.png", "skunk"), ("002.png", "deer")], SPECIES)
    assert answers(collection) == {"day": True, "night": False, "skunk": True, "deer": False}
    assert answers(collection, "002.png") == {"skunk": False, "deer": True}
    take("fix.csv", [("000.png", "deer")])
    said = [note for note in notes if "guesses at those stand" in note]
    assert len(said) == 2 and "day, night, skunk" in said[1]


def test_a_later_file_that_loses_to_a_direct_answer_is_listed(collection, take):
    take("a.csv", [("000.png", "cat")])
    collection.answer("000.png", {"cat": False})
    assert collection.conflicts() == []
    take("b.csv", [("000.png", "cat")])
    assert [(x.no_from, x.kept) for x in collection.conflicts()] == [("review", False)]
