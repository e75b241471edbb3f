import json
import shutil

import pytest

from tests.support import (
    make_photos,
    name_of,
    picture,
    read_csv,
    read_given,
    true_tags,
    write_csv,
    write_labels,
)

pytestmark = pytest.mark.usefixtures("untuned")
FLAGS = ("--labels", "labels.csv", "--encoder", "picsom")


@pytest.fixture(autouse=True)
def labels(tmp_path):
    return write_labels(tmp_path / "labels.csv", range(18))


def right(path):
    given = read_given(path)
    return sum(given[name_of(number)] == set(true_tags(number)) for number in range(18, 36))


@pytest.mark.usefixtures("tuned")
def test_it_tags_a_folder_and_leaves_the_images_alone(cli, photos, tmp_path):
    before = {path: path.read_bytes() for path in photos.iterdir()}
    summary = json.loads(cli("tag", photos, *FLAGS, "--scores", "scores.csv", "--json").out)
    counts = [summary[name] for name in ("images", "encoded", "cached", "labelled", "tags")]
    assert counts == [36, 36, 0, 18, 4]
    assert right(tmp_path / "tags.csv") >= 16
    assert list(read_csv(tmp_path / "scores.csv")[0]) == ["path", "red", "green", "striped", "blue"]
    assert {path: path.read_bytes() for path in photos.glob("*.png")} == before


def test_answers_override_tags_but_never_scores(cli, photos, tmp_path, labels):
    labels.write_text(labels.read_text() + "018.png,blue\n")
    cli("tag", photos, *FLAGS, "--scores", "scores.csv")
    assert read_given(tmp_path / "tags.csv")["018.png"] == {"blue"}
    assert 0 < float(read_csv(tmp_path / "scores.csv")[18]["blue"]) < 1


def test_vocabulary_encoder_and_method_are_remembered(cli, photos, tmp_path):
    cli("tag", photos, *FLAGS, "--method", "multitask")
    assert right(tmp_path / "tags.csv") >= 15
    cli("tag", photos, "-o", "again.csv")
    assert (tmp_path / "again.csv").read_bytes() == (tmp_path / "tags.csv").read_bytes()
    status = json.loads(cli("status", photos, "--json").out)
    assert [status[key] for key in ("encoder", "method", "tags")] == ["picsom", "multitask", 4]


def test_rsslda_runs_on_visual_words(cli, photos, tmp_path):
    cli("tag", photos, "--labels", "labels.csv", "--encoder", "sift", "--method", "rsslda")
    given = read_given(tmp_path / "tags.csv")
    assert sum(("striped" in given[name_of(n)]) == n % 2 for n in range(18, 36)) >= 16

    # With a group, a pattern is each image's one class.
    patterns = ["plain", "striped"]
    write_csv(tmp_path / "labels.csv", [(name_of(n), patterns[n % 2]) for n in range(18)])
    (tmp_path / "tags.txt").write_text("\n".join(patterns))
    flags = "--tags", "tags.txt", "--only-tags", "--single-label"
    cli("tag", photos, "--labels", "labels.csv", *flags)
    given = read_given(tmp_path / "tags.csv")
    assert {len(tags) for tags in given.values()} == {1}
    assert sum(patterns[n % 2] in given[name_of(n)] for n in range(18, 36)) >= 16


def test_only_tags_and_parents_in_the_output(cli, photos, tmp_path, labels):
    labels.write_text(labels.read_text().replace("red", "colour|warm|red"))
    (tmp_path / "tags.txt").write_text("colour|warm|red\n")
    cli("tag", photos, *FLAGS, "--tags", "tags.txt", "--only-tags")
    given = read_given(tmp_path / "tags.csv")
    assert given["030.png"] == {"colour", "colour|warm", "colour|warm|red"}
    assert given["031.png"] == set()


def test_folder_names_as_labels(cli, photos, tmp_path):
    for number in range(12):
        (photos / true_tags(number)[0]).mkdir(exist_ok=True)
        (photos / name_of(number)).rename(photos / true_tags(number)[0] / name_of(number))
    cli("tag", photos, "--labels", "folders", "--encoder", "picsom")
    assert read_given(tmp_path / "tags.csv")["020.png"] == {"blue"}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["nowhere", *FLAGS], "does not exist"),
        (["empty", *FLAGS], "no images"),
        (["photos"], "--labels"),
        (["photos", "--labels", "absent.csv"], "absent.csv"),
        (["photos", "--labels", "strangers.csv"], "no row"),
        (["photos", "--tags", "tags.txt", "--encoder", "picsom"], "cannot read tag names"),
        (["photos", *FLAGS, "--method", "rsslda"], "--encoder sift"),
        (["photos", *FLAGS, "--method", "best"], "no method"),
        (["photos", *FLAGS, "--only-tags"], "needs --tags"),
        (["photos", *FLAGS, "--min-precision", "90"], "between 0 and 1"),
        (["photos", *FLAGS, "-o", "labels.csv"], "never replaced"),
        (["photos", *FLAGS, "-o", "photos/000.png"], "never replaced"),
        (["photos", *FLAGS, "-o", "nowhere/tags.csv"], "no folder"),
        (["photos", *FLAGS, "--scores", "tags.csv"], "two outputs"),
        (["photos", "--model", "labels.csv"], "not a fewtag model"),
    ],
)
def test_wrong_input_is_one_line_before_any_encoding(
    cli, photos, tmp_path, reads, arguments, cause
):
    (tmp_path / "empty").mkdir()
    (tmp_path / "tags.txt").write_text("red\n")
    write_csv(tmp_path / "strangers.csv", [("other.jpg", "red")])
    (line,) = cli("tag", *arguments, status=2).err.splitlines()
    assert cause in line
    assert reads == []


def test_an_earlier_source_is_never_replaced(cli, photos):
    cli("tag", photos, *FLAGS)
    assert "never replaced" in cli("tag", photos, "-o", "labels.csv", status=2).err


def test_names_stay_text_in_the_terminal(cli, photos, labels):
    labels.write_text(labels.read_text().replace("green", "[bold]x[/]") + "\x1b[2Ja.png,red\n")
    said = cli("tag", photos, *FLAGS).err
    assert "[bold]x[/]" in said and "\x1b" not in said


def test_a_read_only_folder_keeps_its_state_elsewhere(cli, photos, tmp_path, monkeypatch):
    monkeypatch.setattr("platformdirs.user_data_dir", lambda _: str(tmp_path / "data"))
    cli("tag", photos, *FLAGS)
    photos.chmod(0o555)
    try:
        said = cli("status", photos, "--json")
    finally:
        photos.chmod(0o755)
    assert f"{tmp_path / 'data'}" in said.err and "read-only" in said.err
    assert json.loads(said.out)["labelled"] == 18


def test_status_of_a_new_folder_creates_nothing(cli, photos):
    assert json.loads(cli("status", photos, "--json").out)["images"] == 0
    assert not (photos / ".fewtag").exists()


@pytest.mark.parametrize(("encoder", "method"), [("picsom", "auto"), ("sift", "rsslda")])
@pytest.mark.usefixtures("tuned")
def test_a_saved_model_gives_a_lone_image_its_home_probabilities(
    cli, photos, tmp_path, encoder, method
):
    flags = ["--labels", "labels.csv", "--encoder", encoder, "--method", method]
    cli("tag", photos, *flags, "--scores", "home.csv", "--save-model", "my.model")
    lone = make_photos(tmp_path / "lone", 0)
    shutil.copy(photos / "030.png", lone)
    cli("tag", lone, "--model", "my.model", "--scores", "away.csv")
    home, (away,) = read_csv(tmp_path / "home.csv")[30], read_csv(tmp_path / "away.csv")
    assert home.pop("path") == away.pop("path") and list(home) == list(away)
    assert list(map(float, away.values())) == pytest.approx(
        list(map(float, home.values())), abs=1e-3
    )
    cli("export", lone, "--format", "jsonl")
    assert (
        "made with --encoder"
        in cli("tag", lone, "--model", "my.model", "--encoder", "dinov2", status=2).err
    )


def test_the_summary_is_kept_until_the_collection_has_grown(cli, photos, tmp_path, monkeypatch):
    monkeypatch.setattr("fewtag.pipeline.summary.ALWAYS_REBUILD_BELOW", 10)
    summary = photos / ".fewtag" / "summary.safetensors"
    cli("tag", photos, *FLAGS)
    first = summary.read_bytes()
    picture(36).save(photos / name_of(36))
    write_labels(tmp_path / "labels.csv", range(24))
    cli("tag", photos, *FLAGS)
    assert summary.read_bytes() == first and len(read_csv(tmp_path / "tags.csv")) == 37
    make_photos(photos, 45)
    cli("tag", photos)
    assert summary.read_bytes() != first
