"""suggest, labels, evaluate, search and export."""

import json
import shutil

import numpy as np
import pytest

from fewtag import Collection
from fewtag.labels.answers import resolve
from tests.support import (
    make_photos,
    name_of,
    picture,
    read_csv,
    true_tags,
    write_csv,
    write_labels,
)

pytestmark = pytest.mark.usefixtures("untuned")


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


@pytest.mark.usefixtures("tuned")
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


@pytest.mark.usefixtures("tuned")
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


@pytest.mark.usefixtures("tuned")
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


@pytest.mark.usefixtures("tuned")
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


def test_a_parent_alone_learns_from_its_children_and_labels_keeps_them_all(cli, photos, tmp_path):
    names = {0: "warm|red", 1: "cool|green", 2: "cool|blue"}
    for file, numbers in ("labels.csv", range(18)), ("truth.csv", range(18, 36)):
        write_csv(tmp_path / file, [(name_of(n), names[n % 3]) for n in numbers])
    (tmp_path / "only.txt").write_text("cool")
    cli("tag", photos, "--labels", "labels.csv", "--encoder", "picsom")
    before = cli("labels", photos).out
    summary = json.loads(cli("tag", photos, "--tags", "only.txt", "--only-tags", "--json").out)
    assert summary["given"] == {"cool": 24}
    assert cli("labels", photos).out == before
    scored = json.loads(cli("evaluate", photos, "--truth", "truth.csv", "--json").out)
    assert scored["tags"]["cool"]["true"] == 12


def test_searching_with_another_encoder_leaves_the_choice_of_encoder(cli, tagged):
    cli("search", tagged, "--like", name_of(0), "--encoder", "attributes")
    assert json.loads(cli("status", tagged, "--json").out)["encoder"] == "picsom"


@pytest.mark.usefixtures("tuned")
def test_a_saved_model_claims_no_estimate_and_names_the_tags_it_lacks(cli, photos, tmp_path):
    write_labels(tmp_path / "labels.csv", range(30))
    cli("tag", photos, "--labels", "labels.csv", "--encoder", "picsom", "--save-model", "m")
    other = make_photos(tmp_path / "other", 3)
    write_csv(tmp_path / "own.csv", [(name_of(0), "mine")])
    result = cli("tag", other, "--model", "m", "--labels", "own.csv", "--json")
    assert json.loads(result.out)["estimate"] is None
    assert "no tag mine" in result.err and "Where it was fitted" in result.err
    assert "mine" in cli("labels", other).out


def test_a_trial_finds_labelled_images_that_have_moved(cli, tagged):
    (tagged / "moved").mkdir()
    for file in tagged.glob("*.png"):
        file.rename(tagged / "moved" / file.name)
    assert json.loads(cli("tag", tagged, "--limit", 20, "--json").out)["labelled"] == 18


def test_rows_for_excluded_and_replaced_files_say_so(cli, tagged):
    picture(100).save(tagged / name_of(0))
    flags = "--labels", "labels.csv", "--exclude", "017.*", "--json"
    summary = json.loads(cli("tag", tagged, *flags).out)
    assert [row["reason"][-21:] for row in summary["unmatched"]] == ["left out by --exclude"]
    assert "the answers stay with the earlier one" in summary["warnings"][0]["reason"]
    (tagged.parent / "other.csv").write_text(f"path,tags\n{name_of(1)},red")
    picture(101).save(tagged / name_of(1))
    summary = json.loads(cli("tag", tagged, "--labels", "other.csv", "--json").out)
    assert "other.csv labels those" in summary["warnings"][0]["reason"]


@pytest.mark.usefixtures("tuned")
def test_a_backup_of_yeses_alone_teaches_the_same_model(cli, photos, tmp_path):
    write_labels(tmp_path / "yeses.csv", range(18))
    cli("tag", photos, "--labels", "yeses.csv", "--partial", "--encoder", "picsom", "--scores", "a")
    cli("labels", photos, "-o", "backup.csv")
    flags = "--state", "restored", "--encoder", "picsom", "--scores", "b"
    cli("tag", photos, "--labels", "backup.csv", *flags)
    first, second = ([float(row["red"]) for row in read_csv(tmp_path / name)] for name in "ab")
    assert second == pytest.approx(first, abs=0.01)


def test_an_earlier_runs_list_of_tags_is_never_replaced(cli, tagged, tmp_path):
    (tmp_path / "words.txt").write_text("red")
    cli("tag", tagged, "--tags", "words.txt")
    assert "is an input" in cli("labels", tagged, "-o", "words.txt", status=2).err
