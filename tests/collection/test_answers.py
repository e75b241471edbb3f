"""Which answer wins, when sources accumulate and disagree."""

from pathlib import Path

import numpy as np
import pytest

from fewtag import InputError
from fewtag.core.records import Item
from fewtag.labels.answering import save_answers
from tests.formats.photos import xmp
from tests.support import write_csv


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
    with pytest.raises(InputError, match="not one string"):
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
