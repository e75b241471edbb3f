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
    picture,
    read_given,
    true_tags,
    write_csv,
    write_labels,
)


@pytest.fixture
def photos(tmp_path):
    return make_photos(tmp_path / "photos", 72)


@pytest.fixture
def tag(cli, photos):
    def run(*arguments):
        return json.loads(cli("tag", photos, "--encoder", "picsom", "--json", *arguments).out)

    return run


def test_an_estimate_follows_a_threshold_without_a_refit(cli, tag, photos, tmp_path, monkeypatch):
    before = tag("--labels", write_labels(tmp_path / "labels.csv", range(36)))["estimate"]
    assert before["micro_f1"] > 0.95
    with Collection(photos) as collection, monkeypatch.context() as patch:
        patch.delattr(fitting, "train")
        collection.set_threshold("striped", 1)
        collection.set_threshold("red", 0)
        rates = dict(zip(collection.tags, collection.pipeline.model().quality.tags, strict=True))
        assert (rates["striped"].recall.value, rates["red"].precision.value) == (0, 1 / 3)
        said = json.loads(cli("status", photos, "--json").out)["estimate"]
    assert tag()["estimate"] == said
    given = read_given(tmp_path / "tags.csv")
    pairs = [(t in true_tags(n), t in given[name_of(n)]) for n in range(36, 72) for t in rates]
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
    assert rates["cool"].recall.value == 0.5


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


def test_cells_left_blank_for_images_with_no_tag_withhold_the_estimate(cli, tag, photos, tmp_path):
    def rows(nothing):
        return [(name_of(n), ["red", "green", nothing][n % 3]) for n in range(48)]

    labels = write_csv(tmp_path / "labels.csv", rows(""))
    assert tag("--labels", labels)["estimate"] is None
    said = " ".join(cli("status", photos).err.split())
    assert "look unlike the rest" in said and "write (none)" in said
    assert tag("--labels", write_csv(labels, rows("(none)")))["estimate"]["micro_f1"] > 0.9


def test_labels_of_whole_images_do_not_measure_boxes(collection, tmp_path):
    collection.import_labels(write_labels(tmp_path / "labels.csv", range(36)))
    boxes = [(name_of(n), 0, 0, 40, 30) for n in range(36, 42)]
    header = ("path", "xmin", "ymin", "xmax", "ymax")
    collection.set_regions(write_csv(tmp_path / "boxes.csv", boxes, header))
    quality = collection.fit()
    assert quality.micro_f1 is None and "boxes" in quality.basis
    assert not any(tag.precision or tag.recall for tag in quality.tags)


def test_sites_with_labels_do_not_vouch_for_those_without(tmp_path, reads, own_cache):
    """Each site has a look of its own, and a tag that its look says nothing about."""
    rng, rows = np.random.default_rng(0), []
    # Six kinds of look. With only two labelled sites of a kind, holding one out would leave a
    # surer model than the final one, and the estimate would rightly be withheld.
    for site in range(42):
        (folder := tmp_path / "sites" / f"{site:02}").mkdir(parents=True)
        look = np.array(picture(6 * site + site % 3), float)
        for frame in range(5):
            pixels = 0.6 * look + 0.4 * np.array(picture(1000 + 60 * site + 6 * frame))
            image = picture(0)
            image.frombytes(pixels.astype(np.uint8).tobytes())
            image.save(folder / f"{frame}.png")
        species = rng.choice(["fox", "deer"])
        rows += [(f"{site:02}/{frame}.png", species) for frame in range(5)]
    with Collection(tmp_path / "sites", encoder="picsom") as collection:
        collection.import_labels(write_csv(tmp_path / "labels.csv", rows[:150]))
        quality = collection.fit()
        true = collection.evaluate(write_csv(tmp_path / "truth.csv", rows)).measures.micro_f1
    assert "a folder at a time" in quality.basis
    assert quality.micro_f1.low <= true <= quality.micro_f1.high < 0.95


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
