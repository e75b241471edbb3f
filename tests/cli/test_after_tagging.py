"""suggest, labels, evaluate, search and export."""

import json
import shutil

import numpy as np
import pytest

from fewtag import Collection
from fewtag.collection.answers import resolve
from tests.support import make_photos, name_of, read_csv, true_tags, write_csv, write_labels


@pytest.fixture
def tagged(cli, photos, tmp_path):
    write_labels(tmp_path / "labels.csv", range(18))
    cli("tag", photos, "--labels", "labels.csv", "--encoder", "picsom")
    return photos


def test_the_loop_through_suggest_and_back(cli, tagged, tmp_path):
    cli("suggest", tagged, "-n", 8)
    numbers = [int(row["path"][:3]) for row in read_csv(tmp_path / "next.csv")]
    assert len(set(numbers)) == 8 and min(numbers) >= 18
    write_labels(tmp_path / "next.csv", numbers)
    assert "not imported yet" in cli("suggest", tagged, status=2).err
    assert json.loads(cli("tag", tagged, "--labels", "next.csv", "--json").out)["labelled"] == 26
    answers = resolve(Collection(tagged).workspace)
    assert answers.random.any() and (answers.random | answers.chosen).sum() == 8
    cli("suggest", tagged, "-n", 4)
    assert not {int(row["path"][:3]) for row in read_csv(tmp_path / "next.csv")} & set(numbers)
    assert "not a list of suggestions" in cli("suggest", tagged, "-o", "labels.csv", status=2).err


def test_random_suggestions_are_what_the_estimate_rests_on(cli, tmp_path):
    photos = make_photos(tmp_path / "many", 60)
    write_labels(tmp_path / "yeses.csv", range(9))
    first = cli("tag", photos, "--labels", "yeses.csv", "--partial", "--encoder", "picsom")
    assert "suggest --random" in first.err
    cli("suggest", photos, "-n", 40, "--random")
    numbers = [int(row["path"][:3]) for row in read_csv(tmp_path / "next.csv")]
    write_labels(tmp_path / "next.csv", numbers)
    assert "on 40 images drawn at random" in cli("tag", photos, "--labels", "next.csv").err


def test_suggest_needs_neither_labels_nor_tags_and_skips_copies(cli, photos, tmp_path):
    for number in range(36):
        shutil.copy(photos / name_of(number), photos / f"{number:03} copy.png")
    cli("suggest", photos, "-n", 12, "--encoder", "picsom")
    assert len({row["path"][:3] for row in read_csv(tmp_path / "next.csv")}) == 12


def test_labels_read_back_without_loss(cli, tagged, tmp_path):
    Collection(tagged).answer("020.png", {"=odd; tag": True, "red": False})
    cli("labels", tagged, "-o", "all.csv")
    assert cli("labels", tagged).out == (tmp_path / "all.csv").read_text()
    other = Collection(tagged, tmp_path / "other")
    assert other.import_labels(tmp_path / "all.csv") == []
    assert {a[:4] for a in other.labels()} == {a[:4] for a in Collection(tagged).labels()}


def test_a_wrong_answer_is_the_first_suspect(cli, photos, tmp_path):
    labels = write_labels(tmp_path / "labels.csv", range(36))
    labels.write_text(labels.read_text().replace("007.png,green;striped", "007.png,green"))
    cli("tag", photos, "--labels", labels, "--encoder", "picsom")
    cli("labels", photos, "--suspect", "-n", 3, "-o", "suspects.csv")
    first, *rest = read_csv(tmp_path / "suspects.csv")
    assert (first["path"], first["tag"], first["answer"], len(rest)) == (
        "007.png",
        "striped",
        "no",
        2,
    )


def test_forget(cli, tagged):
    cli("labels", tagged, "--forget", "labels.csv")
    assert json.loads(cli("status", tagged, "--json").out)["labelled"] == 0


def test_evaluate_leaves_out_what_was_learned_and_learns_nothing(cli, tagged, tmp_path):
    write_labels(tmp_path / "truth.csv", range(36))
    result = json.loads(cli("evaluate", tagged, "--truth", "truth.csv", "--json").out)
    assert (result["images"], result["labelled"]) == (18, 18) and result["map"] > 0.95
    write_csv(tmp_path / "wrong.csv", [(name_of(n), true_tags(n + 1)[0]) for n in range(18, 36)])
    assert (
        json.loads(cli("evaluate", tagged, "--truth", "wrong.csv", "--json").out)["micro_f1"] < 0.2
    )
    assert json.loads(cli("status", tagged, "--json").out)["labelled"] == 18
    assert "labelled already" in cli("evaluate", tagged, "--truth", "labels.csv", status=2).err


def test_search_by_an_example_inside_or_outside(cli, tagged, tmp_path):
    found = cli("search", tagged, "--like", "000.png", "-n", 3).out.split()
    assert [true_tags(int(path[:3])) for path in found] == [["red"]] * 3 and "000.png" not in found
    shutil.copy(tagged / "004.png", tmp_path / "example.png")
    assert cli("search", tagged, "--like", "example.png", "-n", 1).out == "004.png\n"
    assert "reads no text" in cli("search", tagged, "red", status=2).err


def test_an_export_has_answers_given_since_the_last_fit(cli, tagged, tmp_path):
    Collection(tagged).answer("030.png", {"special": True})
    cli("export", tagged, "--format", "csv")
    rows = [row for row in read_csv(tmp_path / "export.csv") if row["path"] == "030.png"]
    assert {(row["tag"], row["given_by"]) for row in rows} == {
        ("special", "person"),
        ("red", "model"),
    }


def test_sidecars_are_previewed_written_once_withdrawn_and_undone(cli, tagged, tmp_path):
    def sidecars():
        return {path.name: path.read_text() for path in tagged.glob("*.xmp")}

    assert "030.png.xmp: +red" in cli("export", tagged, "--format", "xmp", "--dry-run").out
    assert sidecars() == {}
    cli("export", tagged, "--format", "xmp")
    first = sidecars()
    assert len(first) == 36 and "Changed 0" in cli("export", tagged, "--format", "xmp").err
    assert Collection(tagged, tmp_path / "other").import_labels("keywords") == []
    assert list(Collection(tagged, tmp_path / "other").labels()) == []

    Collection(tagged).answer("001.png", {"striped": False})
    (tagged / "003.png").rename(tmp_path / "away.png")
    cli("export", tagged, "--format", "xmp")
    assert "striped" not in sidecars()["001.png.xmp"]
    assert sidecars()["003.png.xmp"] == first["003.png.xmp"]
    (tmp_path / "away.png").rename(tagged / "003.png")
    cli("export", tagged, "--format", "xmp", "--undo")
    assert sidecars() == {}


def test_a_tag_that_pixels_do_not_show_is_not_guessed_into_sidecars(cli, tmp_path):
    photos = make_photos(tmp_path / "many", 150)
    years = np.random.default_rng(0).permutation(120) % 2
    rows = [(name_of(n), f"{true_tags(n)[0]};{2019 + years[n]}") for n in range(120)]
    cli("tag", photos, "--labels", write_csv(tmp_path / "years.csv", rows), "--encoder", "picsom")
    said = cli("export", photos, "--format", "xmp", "--dry-run")
    lines = said.out.splitlines()
    assert "no skill" in said.err and "2019" in said.err
    assert all("+20" in line for line in lines[:120]) and not any("+20" in x for x in lines[120:])
    included = cli("export", photos, "--format", "xmp", "--dry-run", "--include", "2019").out
    assert any("+2019" in line for line in included.splitlines()[120:])
