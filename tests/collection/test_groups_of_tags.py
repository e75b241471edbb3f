import json

import numpy as np
import pytest

from fewtag import Collection
from fewtag.core.errors import InputError
from tests.support import COLOURS, name_of, read_csv, read_given, true_tags, write_csv


def labelled(path, numbers, tags=lambda n: true_tags(n)[0]):
    return write_csv(path, [(name_of(n), tags(n)) for n in numbers])


def by_colour(number):
    colour, *others = true_tags(number)
    return ";".join([f"colour|{colour}", *others])


def at_random(number):
    return "abc"[np.random.default_rng(number).integers(3)]


def given(collection):
    return {item.path: {tag.name for tag in item.tags} for item in collection.predict()}


def answers(collection, number):
    return {x.tag: x.value for x in collection.labels() if x.path == name_of(number)}


def test_a_columns_heading_is_no_right_answer(cli, photos, tmp_path):
    for name, count in ("labels.csv", 24), ("truth.csv", 36):
        rows = [f"{name_of(n)},{at_random(n)},{true_tags(n)[0]}" for n in range(count)]
        (tmp_path / name).write_text("\n".join(["path,kind,colour", *rows]))
    assert "covers" not in cli("tag", photos, "--labels", "labels.csv", "--encoder", "picsom").err
    found = json.loads(cli("evaluate", photos, "--truth", "truth.csv", "--json").out)
    assert len(found["tags"]) == 6
    assert found["micro_f1"] == pytest.approx(np.mean([x["accuracy"] for x in found["confusion"]]))


@pytest.mark.parametrize("method", ["auto", "multitask"])
def test_every_image_gets_one_class_even_where_the_model_cannot_tell(cli, photos, tmp_path, method):
    labelled(tmp_path / "labels.csv", range(24), at_random)
    first = cli("tag", photos, "--labels", "labels.csv", "--encoder", "picsom", "--method", method)
    assert "--single-label" in first.err
    if method == "auto":  # With no skill, the other gives every image the commonest tag.
        assert {len(tags) for tags in read_given(tmp_path / "tags.csv").values()} != {1}

    cli("tag", photos, "--single-label")
    again = cli("tag", photos, "--scores", "scores.csv", "--json")
    assert "--single-label" not in again.err
    assert sorted(json.loads(again.out)["groups"][""]) == ["a", "b", "c"]
    tags = read_given(tmp_path / "tags.csv")
    for row in read_csv(tmp_path / "scores.csv")[24:]:
        path, scores = row.pop("path"), {tag: float(value) for tag, value in row.items()}
        assert sum(scores.values()) == pytest.approx(1, abs=2e-3)
        assert [scores[tag] for tag in tags[path]] == [max(scores.values())]

    undone = cli("tag", photos, "--no-single-label", "--json")
    assert json.loads(undone.out)["groups"] == {}
    assert "--single-label" not in undone.err


def test_the_estimate_counts_the_class_that_is_given(collection, tmp_path):
    collection.import_labels(labelled(tmp_path / "labels.csv", range(36), at_random))
    collection.set_single_label()
    quality, trained = collection.fit(), collection.pipeline.trained()
    likeliest = trained.fit.held_out.argmax(1) == trained.labels.values.argmax(1)
    np.testing.assert_allclose(trained.fit.held_out.sum(1), 1, rtol=1e-5)
    assert quality.agreement == pytest.approx(likeliest.mean())


def test_none_of_them_is_a_class_once_a_labelled_image_has_none(collection, tmp_path):
    def without_blue(number):
        return true_tags(number)[0].replace("blue", "(none)")

    collection.import_labels(labelled(tmp_path / "labels.csv", range(24), without_blue))
    collection.set_single_label()
    assert given(collection) == {name_of(n): {true_tags(n)[0]} - {"blue"} for n in range(36)}
    assert next(collection.scores())[1].sum(1).max() <= 1 + 1e-6


def test_the_strongest_and_then_the_newest_yes_wins_until_the_group_is_undone(collection, tmp_path):
    collection.import_labels(labelled(tmp_path / "labels.csv", range(9)))
    collection.set_single_label()
    collection.answer(name_of(0), {"green": True})
    latest = collection.answer(name_of(0), {"blue": True})
    collection.import_labels(labelled(tmp_path / "later.csv", [0]))
    assert answers(collection, 0) == {"red": False, "green": False, "blue": True}
    collection.undo(latest)
    assert answers(collection, 0) == {"red": False, "green": True, "blue": False}
    collection.set_single_label(False)
    assert answers(collection, 0) == {"red": True, "green": True, "blue": False}


def test_a_no_gives_the_next_likeliest_and_a_threshold_gives_none(collection, tmp_path):
    collection.import_labels(labelled(tmp_path / "labels.csv", range(12)))
    collection.set_single_label()
    collection.answer(name_of(30), {"red": False})
    collection.set_threshold("green", 1)
    tags = given(collection)
    assert tags[name_of(31)] == set()
    collection.set_threshold("green", None)
    assert given(collection)[name_of(30)] in ({"green"}, {"blue"})


def test_a_group_follows_renames_and_travels_in_the_model(collection, photos, tmp_path):
    collection.import_labels(labelled(tmp_path / "labels.csv", range(18), by_colour))
    collection.set_one_of("COLOUR")
    collection.rename_tag("colour", "hue")
    assert collection.groups == {"hue": [f"hue|{colour}" for colour in COLOURS]}
    collection.save_model(tmp_path / "model")
    with Collection(photos, tmp_path / "other") as other:
        other.load_model(tmp_path / "model")
        assert other.groups == collection.groups
        scores = next(other.scores())[1]
        np.testing.assert_allclose(scores, next(collection.scores())[1], atol=1e-5)
        in_group = [tag.startswith("hue|") for tag in other.tags]
        np.testing.assert_allclose(scores[:, in_group].sum(1), 1, rtol=1e-5)
        assert given(other)[name_of(33)] == {"hue", "hue|red", "striped"}


def test_two_classes_in_one_row_are_listed_and_both_answers_kept(cli, photos, tmp_path):
    labelled(tmp_path / "labels.csv", range(12), lambda n: true_tags(n)[0] + ";blue" * (n == 0))
    flags = "--labels", "labels.csv", "--encoder", "picsom", "--single-label", "--json"
    (warning,) = json.loads(cli("tag", photos, *flags).out)["warnings"]
    assert warning["path"] == name_of(0)
    assert len(read_given(tmp_path / "tags.csv")[name_of(0)]) == 1
    with Collection(photos) as collection:
        assert answers(collection, 0) == {"red": True, "green": False, "blue": True}


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--one-of", "color"], "no tag 'color'"),
        (["--one-of", "striped"], "no tags below it"),
        (["--one-of", "colour", "--any-of", "Colour"], "either"),
    ],
)
def test_a_group_that_cannot_be_made_stores_nothing(cli, photos, tmp_path, flags, cause):
    labelled(tmp_path / "labels.csv", range(12), by_colour)
    arguments = "tag", photos, "--labels", "labels.csv", "--encoder", "picsom", *flags
    assert cause in cli(*arguments, status=2).err
    with Collection(photos) as collection:
        assert collection.tags == []


def test_a_group_is_an_entry_of_the_history(collection):
    collection.add_tags(["a|b", "a|c"])
    for _ in range(2):
        collection.set_one_of("a")
    collection.set_single_label()
    notes = ["Made all tags one group", "Made the tags below a one group", "Added a, a|b, a|c"]
    assert [change.note for change in collection.history()] == notes
    collection.undo()
    assert collection.groups == {"a": ["a|b", "a|c"]}
    made = collection.history()[0].id
    collection.set_one_of("a", False)
    with pytest.raises(InputError, match="cannot be undone"):
        collection.undo(made)
    for _ in range(2):
        collection.undo()
    assert collection.groups == {}
    collection.redo()
    assert collection.groups == {"a": ["a|b", "a|c"]}


def test_one_parent_cannot_leave_a_single_label_vocabulary(collection):
    collection.add_tags(["a|b", "a|c"])
    collection.set_single_label()
    with pytest.raises(InputError, match="--no-single-label"):
        collection.set_one_of("a", False)
