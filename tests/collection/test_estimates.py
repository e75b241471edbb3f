"""The figures that fewtag prints describe the tags that it gives."""

import json

import numpy as np
import pytest
from sklearn.metrics import f1_score

from fewtag import Collection, Tag
from fewtag.pipeline import fitting
from fewtag.pipeline.estimating import held_out_confusions, tags_without_evidence
from tests.support import (
    make_photos,
    name_of,
    read_given,
    true_tags,
    write_csv,
    write_labels,
)

DRAWN, OTHERS = ([n for n in range(72) if n // 6 % 2 == half] for half in (1, 0))


def write_random(path, numbers):
    rows = [(name_of(n), ";".join(true_tags(n)), "yes") for n in numbers]
    return write_csv(path, rows, ("path", "tags", "random"))


@pytest.fixture
def photos(tmp_path):
    return make_photos(tmp_path / "photos", 72)


@pytest.fixture
def tag(cli, photos):
    def run(*arguments):
        return json.loads(cli("tag", photos, "--encoder", "picsom", "--json", *arguments).out)

    return run


def test_an_estimate_follows_a_threshold_without_a_refit(cli, tag, photos, tmp_path, monkeypatch):
    before = tag("--labels", write_random(tmp_path / "labels.csv", DRAWN))["estimate"]
    assert before["micro_f1"] > 0.95
    with Collection(photos) as collection, monkeypatch.context() as patch:
        patch.delattr(fitting, "train")
        collection.set_threshold("striped", 1)
        collection.set_threshold("red", 0)
        rates = dict(zip(collection.tags, collection.pipeline.model().quality.tags, strict=True))
        assert (rates["striped"].recall.value, rates["red"].precision.value) == (0, 1 / 3)
        said = json.loads(cli("status", photos, "--json").out)["estimate"]
        assert "set by hand: red 0, striped 1" in cli("status", photos).err
    summary = tag()
    assert (summary["estimate"], summary["own_thresholds"]) == (said, {"red": 0, "striped": 1})
    given = read_given(tmp_path / "tags.csv")
    pairs = [(t in true_tags(n), t in given[name_of(n)]) for n in OTHERS for t in rates]
    assert said["micro_f1"] == pytest.approx(f1_score(*zip(*pairs, strict=True)), abs=0.03)
    with Collection(photos) as collection:
        collection.set_threshold("striped", None)
        collection.set_threshold("red", None)
        assert collection.status().estimate.value == before["micro_f1"]


def test_a_parent_is_measured_with_what_its_children_give_it(collection, tmp_path):
    names = ["red", "cool|green", "cool|blue"]
    rows = [(name_of(n), names[n % 3]) for n in range(36)]
    collection.import_labels(write_csv(tmp_path / "labels.csv", rows))
    collection.set_threshold("cool", 1)
    collection.set_threshold("cool|blue", 1)
    rates = dict(zip(collection.tags, collection.fit().tags, strict=True))
    assert rates["cool"].agreed_recall == 0.5


def test_a_model_from_a_file_has_no_rates_for_this_folder(collection, tmp_path):
    collection.import_labels(write_labels(tmp_path / "labels.csv", range(36)))
    collection.save_model(tmp_path / "saved.model")
    collection.load_model(tmp_path / "saved.model")
    collection.set_threshold("red", 0.9)
    quality = collection.pipeline.model().quality
    assert quality.micro_f1 is None and "came from a file" in quality.basis
    assert {(tag.precision, tag.recall, tag.has_skill) for tag in quality.tags} == {
        (None, None, True)
    }


def label_a_draw(collection, path, n, fill=lambda tags: ";".join(tags), stop=None):
    picks = collection.suggest(n, random=True)[:stop]
    rows = [(pick.path, fill(true_tags(int(pick.path[-7:-4])))) for pick in picks]
    collection.import_labels(write_csv(path, rows))
    return collection.fit()


def test_a_plain_file_gives_an_agreement_and_the_random_labels_that_it_asks_for_an_estimate(
    cli, tag, photos, tmp_path
):
    summary = tag("--labels", write_labels(tmp_path / "labels.csv", range(24)))
    assert (summary["estimate"], summary["random_needed"]) == (None, 20)
    assert f"Agreement micro F1 {summary['agreement']:.0%}" in cli("status", photos).err
    with Collection(photos) as collection:
        # The rest of the list is not reached, which is no skipping.
        quality = label_a_draw(collection, tmp_path / "next.csv", 40, stop=20)
    assert "on 20 images drawn at random" in quality.basis


def test_cells_left_blank_for_images_with_no_tag_withhold_the_estimate(collection, tmp_path):
    collection.import_labels(write_csv(tmp_path / "a.csv", [(name_of(0), "red")]))
    picks = [pick.path for pick in collection.suggest(48, random=True)]

    def fit(nothing):
        rows = [(path, ["red", "green", nothing][int(path[:3]) % 3]) for path in picks]
        collection.import_labels(write_csv(tmp_path / "labels.csv", rows))
        return collection.fit()

    assert fit("").micro_f1 is None and "with (none)" in collection.status().basis
    assert fit("(none)").micro_f1.value > 0.9


def test_random_labels_stop_standing_for_a_collection_that_grows(tmp_path, reads, own_cache):
    photos = make_photos(tmp_path / "photos", 40)
    with Collection(photos, encoder="picsom") as collection:
        collection.add_tags(["red"])
        assert label_a_draw(collection, tmp_path / "a.csv", 25).micro_f1
    make_photos(photos, 100)
    with Collection(photos) as collection:
        quality = collection.fit()
        assert quality.micro_f1 is None and "may have grown" in quality.basis
        assert not collection.pipeline.model().held_out.random.any()  # Nor for counts or promises.
        quality = label_a_draw(collection, tmp_path / "b.csv", quality.random_needed)
        assert "on 20 images drawn at random" in quality.basis
        assert collection.pipeline.model().held_out.random.sum() == 20


def test_rounds_tell_what_new_labels_changed(cli, tag, photos, tmp_path):
    def label(name, numbers, *flags):
        rows = [(name_of(n), true_tags(n)[0]) for n in numbers]
        return tag("--labels", write_csv(tmp_path / name, rows), "--all-rows", *flags)["rounds"]

    label("a.csv", [n for n in range(18) if n % 3 < 2])
    before = read_given(tmp_path / "tags.csv")
    assert label("trial.csv", range(18, 40), "--limit", "50") == []
    assert [x["labelled"] for x in label("b.csv", range(18, 22))] == [12, 16]
    with Collection(photos) as collection:
        collection.rename_tag("red", "rot")
    # So few labels leave the round open.
    rounds = label("c.csv", range(22, 36))
    after = read_given(tmp_path / "tags.csv")
    others = [name_of(n) for n in range(72) if n >= 36 or (n < 18 and n % 3 == 2)]
    changed = sum({x.replace("rot", "red") for x in after[p]} != before[p] for p in others)
    assert changed and [x["labelled"] for x in rounds] == [12, 30]
    assert (rounds[1]["changed_images"], rounds[1]["new_tags"]) == (changed, ["blue"])
    assert tag()["rounds"] == rounds
    promised = tag("--min-recall", "0.99")["rounds"]
    assert [x["agreement"] for x in promised] == pytest.approx(
        [x["agreement"] for x in rounds], 0.05
    )
    said = " ".join(cli("status", photos).err.split())
    assert f"18 labels changed the tags of {changed} other" in said and "tags: blue" in said


def test_evaluate_counts_no_image_twice(collection, tmp_path):
    collection.import_labels(write_labels(tmp_path / "labels.csv", range(12)))
    rows = [(name_of(n), "red", "yes") for n in (12, 15)]
    collection.import_labels(write_csv(tmp_path / "some.csv", rows, ("path", "tag", "answer")))
    result = collection.evaluate(write_labels(tmp_path / "truth.csv", range(30)))
    assert (result.items, result.labelled, result.partly_labelled) == (18, 12, 2)


def test_labels_of_whole_images_do_not_measure_boxes(collection, tmp_path):
    collection.import_labels(write_random(tmp_path / "labels.csv", range(36)))
    boxes = [(name_of(n), 0, 0, 40, 30) for n in range(36, 42)]
    header = ("path", "xmin", "ymin", "xmax", "ymax")
    collection.set_regions(write_csv(tmp_path / "boxes.csv", boxes, header))
    quality = collection.fit()
    assert quality.micro_f1 is None
    assert not any(tag.precision or tag.recall for tag in quality.tags)


@pytest.mark.parametrize("flags", [(), ("--single-label",), ("--method", "multitask")])
def test_a_tag_without_evidence_is_given_to_nothing_and_listed(tag, tmp_path, flags):
    rows = [(name_of(n), true_tags(n)[0]) for n in range(12)]
    tag("--labels", write_csv(tmp_path / "labels.csv", rows), *flags)
    (tmp_path / "more.txt").write_text("animal|unicorn")
    summary = tag("--tags", "more.txt")
    assert sorted(summary["no_evidence"]) == ["animal", "animal|unicorn"]
    assert summary["given"] == {
        "red": 24,
        "green": 24,
        "blue": 24,
        "animal": 0,
        "animal|unicorn": 0,
    }


def test_a_name_is_evidence_unless_it_is_a_bare_number():
    tags = [Tag("cat"), Tag("17"), Tag("18", "a fox"), Tag("19"), Tag("2020"), Tag("2020|beach")]
    answers = np.array([[0, 0, 0, 1, 0, 0]])
    assert tags_without_evidence(tags, answers, named=True) == [1]
    assert tags_without_evidence(tags, answers, named=False) == [0, 1, 2, 4, 5]


def test_evaluate_counts_a_tag_that_the_truth_never_names(cli, tag, photos, tmp_path):
    tag("--labels", write_labels(tmp_path / "labels.csv", range(36)))
    write_csv(tmp_path / "truth.csv", [(name_of(n), true_tags(n)[0]) for n in range(36, 72)])

    def evaluate(*arguments, **options):
        return cli("evaluate", photos, "--truth", "truth.csv", *arguments, **options)

    result = json.loads(evaluate("--json").out)
    assert (result["micro_f1"], result["macro_f1"]) == pytest.approx((72 / 90, 3 / 4))
    assert result["unmentioned_tags"] == ["striped"]
    assert all(low <= result[name] <= high for name, (low, high) in result["intervals"].items())
    assert result["intervals"]["map"][0] < 1
    shown = evaluate()
    assert "Never named" in shown.err and "micro F1 80.0% (" in shown.out
    limited = json.loads(evaluate("--json", "--tag", "RED", "--tag", "blue").out)
    assert (limited["micro_f1"], list(limited["tags"])) == (1, ["red", "blue"])
    assert "no tag 'pink'" in evaluate("--tag", "pink", status=2).err


def test_evaluate_shows_folders_confusion_and_what_was_missed(cli, tag, photos, tmp_path):
    (photos / "north").mkdir()
    for n in range(60, 72):
        (photos / name_of(n)).rename(photos / "north" / name_of(n))
    names = ["red", "green", "(none)"]
    rows = [(name_of(n), names[n % 3]) for n in range(60)]
    tag("--labels", write_csv(tmp_path / "labels.csv", rows[:36]), "--single-label")
    write_csv(
        tmp_path / "truth.csv", rows + [(f"north/{name_of(n)}", "red") for n in range(60, 72)]
    )
    arguments = "evaluate", photos, "--truth", "truth.csv", "--by-folder"
    result = json.loads(cli(*arguments, "--json").out)
    assert [result["untagged"][key] for key in ("images", "had_something")] == [12, 4]
    assert {name: x["micro_f1"] for name, x in result["folders"].items()} == pytest.approx(
        {".": 1, "north": 0.4}
    )
    (matrix,) = result["confusion"]
    assert (matrix["classes"], matrix["counts"]) == (names, [[12, 4, 4], [0, 8, 0], [0, 0, 8]])
    shown = cli(*arguments).out
    print(shown)
    assert "north" in shown and "Of 12 images given no tag, 4 had one" in shown
    with Collection(photos) as collection:
        (held_out,) = held_out_confusions(collection.pipeline.model())
    assert (held_out.classes, held_out.counts) == (names, (12 * np.eye(3)).tolist())
