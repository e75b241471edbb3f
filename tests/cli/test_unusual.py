import io
import json
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

import fewtag
from fewtag import Collection
from tests.small_things import PatchColours, make_small_things, square_in
from tests.support import make_photos, name_of, picture, read_csv, write_csv, write_labels

pytestmark = pytest.mark.usefixtures("untuned")
PICSOM = "--encoder", "picsom"


def static(folder, count):
    folder.mkdir(exist_ok=True)
    for number in range(count):
        noise = np.random.default_rng(number).integers(256, size=(64, 96), dtype=np.uint8)
        Image.fromarray(noise).save(folder / f"static-{number}.png")
    return sorted(folder.glob("static-*"))


def good_examples(numbers):
    return write_csv(Path("good.csv"), [(name_of(number), "(none)") for number in numbers])


def test_without_labels_the_outlier_is_first(cli, photos):
    static(photos, 1)
    found = json.loads(cli("unusual", photos, *PICSOM, "--json").out)
    rows = read_csv(Path("unusual.csv"))
    assert (found["basis"], list(rows[0]), len(rows)) == ("collection", ["path", "score"], 37)
    assert rows[0]["path"] == "static-0.png"
    scores = [float(row["score"]) for row in rows]
    assert scores == sorted(scores, reverse=True) == [image["score"] for image in found["images"]]
    cli("unusual", photos, "-n", 3, "-o", "few.csv")
    assert read_csv(Path("few.csv")) == rows[:3]
    with Collection(photos) as collection:
        assert [image.path for image in collection.unusual(2)] == [x["path"] for x in rows[:2]]


def test_good_examples_alone_are_kept_and_lead_to_the_defects(cli, photos):
    good = good_examples(range(0, 24, 2))
    ran = cli("tag", photos, "--labels", good, *PICSOM, "--json")
    assert "fewtag unusual" in ran.err
    assert (json.loads(ran.out)["labelled"], Path("tags.csv").exists()) == (12, False)
    assert "fewtag unusual" in cli("tag", photos).err
    assert json.loads(cli("status", photos, "--json").out)["labelled"] == 12
    cli("unusual", photos)
    numbers = [int(row["path"][:3]) for row in read_csv(Path("unusual.csv"))]
    assert len(numbers) == 24
    assert all(number % 2 for number in numbers[:18])
    cli("suggest", photos, "-n", 36)
    assert {int(row["path"][:3]) for row in read_csv(Path("next.csv"))} <= set(numbers)
    assert "is an input" in cli("unusual", photos, "-o", good, status=2).err


def test_good_examples_are_noes_to_the_tags_that_come_later(cli, photos):
    cli("tag", photos, "--labels", good_examples(range(0, 12, 2)), *PICSOM)
    later = write_csv(Path("bad.csv"), [(name_of(1), "striped"), (name_of(3), "striped")])
    assert json.loads(cli("tag", photos, "--labels", later, "--json").out)["labelled"] == 8


def test_a_backup_holds_the_good_examples(cli, photos):
    cli("tag", photos, "--labels", good_examples([0, 2, 4]), *PICSOM)
    cli("labels", photos, "-o", "backup.csv")
    cli("tag", photos, "--labels", "backup.csv", *PICSOM, "--state", "anew")
    assert json.loads(cli("unusual", photos, "--state", "anew", "--json").out)["labelled"] == 3


def test_a_few_good_examples_give_no_model_to_save(cli, photos):
    arguments = "--labels", good_examples([0, 2]), *PICSOM, "--save-model", "m"
    assert "needs 12 different good examples" in cli("tag", photos, *arguments, status=2).err


@pytest.mark.parametrize("has_others", [True, False])
def test_a_model_of_good_examples_judges_new_parts(cli, photos, has_others):
    for number in () if has_others else range(1, 36, 2):
        (photos / name_of(number)).unlink()
    cli("tag", photos, "--labels", good_examples(range(0, 36, 2)), *PICSOM, "--save-model", "m")
    files, tagger = more_photos(Path("next")), fewtag.load_model("m")
    given = tagger.predict(files)
    assert given[1::2] == [["unusual"]] * 9
    assert given[::2].count([]) >= 8
    assert "unusual" in cli("predict", "m", files[1]).out
    cli("tag", "next", "--model", "m")
    assert [bool(row["tags"]) for row in read_csv(Path("tags.csv"))] == list(map(bool, given))
    ranked = [x["path"] for x in json.loads(cli("unusual", "next", "--json").out)["images"]]
    chances = tagger.predict_proba([Path("next", name) for name in ranked])[:, 0]
    assert (np.diff(chances) < 1e-4).all()
    cli("tag", "next", "--model", "m", "--keep-learning", "--save-model", "again")
    assert fewtag.load_model("again").predict(files)[1::2] == given[1::2]


def test_the_defect_is_marked(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("fewtag.project.workspace.open_encoder", lambda *_, **__: PatchColours())
    parts = make_small_things(tmp_path / "parts", 48)
    cli("tag", parts, "--labels", good_examples(range(3, 48, 4)))
    for image in json.loads(cli("unusual", parts, "--json", "-n", 10).out)["images"]:
        square, (left, top, right, bottom) = square_in(int(image["path"][:3]))[1], image["where"]
        assert left < square.xmin + 8 < right < left + 60
        assert top < square.ymin + 8 < bottom < top + 60
    with Collection(parts) as collection:
        collection.save_model("m")
    monkeypatch.setattr("fewtag.standalone.tagger.open_encoder", lambda *_, **__: PatchColours())
    (tag,), square = fewtag.load_model("m").tagged(parts / name_of(0)).tags, square_in(0)[1]
    assert tag.where.xmin < square.xmin + 8 < tag.where.xmax < tag.where.xmin + 60


def test_a_kind_without_a_label_is_mentioned_until_it_has_some(cli, tmp_path):
    photos = make_photos(tmp_path / "photos", 60)
    static(photos, 15)
    ran = cli("tag", photos, "--labels", write_labels(Path("l.csv"), range(36)), *PICSOM, "--json")
    assert "seems to have no label" in ran.err
    assert {path[:6] for path in json.loads(ran.out)["new_kind"]} == {"static"}
    cli("suggest", photos, "-n", 2)
    assert read_csv(Path("next.csv"))[0]["path"].startswith("static")
    more = write_csv(Path("more.csv"), [(f"static-{n}.png", "static") for n in range(6)])
    assert json.loads(cli("tag", photos, "--labels", more, "--json").out)["new_kind"] == []


@pytest.fixture
def model(cli, photos):
    labels = write_labels(Path("labels.csv"), range(18))
    ran = cli("tag", photos, "--labels", labels, *PICSOM, "--save-model", "saved.model", "--json")
    assert json.loads(ran.out)["drift"] is None
    return Path("saved.model")


def more_photos(folder):
    folder.mkdir()
    for number in range(100, 118):
        picture(number).save(folder / name_of(number))
    return sorted(folder.iterdir())


def test_tag_says_when_a_folder_is_unlike_home(cli, model):
    more_photos(Path("alike")), static(Path("other"), 12)
    assert json.loads(cli("tag", "alike", "--model", model, "--json").out)["drift"] is None
    ran = cli("tag", "other", "--model", model, "--json", "--report", "report.html")
    drift = json.loads(ran.out)["drift"]
    assert (drift["compared"], drift["far"], len(drift["examples"])) == (12, 12, 5)
    assert drift["examples"][0] in ran.err
    assert "unlike those" in Path("report.html").read_text()
    for _ in range(2):  # The model stays in use, and then the run is a repeat.
        assert json.loads(cli("tag", "other", "--json").out)["drift"] == drift


def test_a_borrowed_model_keeps_its_home_when_it_is_saved_again(model):
    files = static(Path("other"), 14)
    with Collection("other") as other:
        other.load_model(model)
        other.save_model("again.model")
    assert fewtag.load_model("again.model").drift(files)


def test_predict_and_load_model_give_novelty(cli, model):
    alike, other = more_photos(Path("alike")), static(Path("other"), 12)
    tagger = fewtag.load_model(model)
    assert np.median(tagger.novelty(alike)) < 1 < tagger.novelty(other).min()
    assert (tagger.novelty(other[0]).shape, tagger.drift(alike)) == ((), None)
    ran = cli("predict", model, *other, "--json")
    found = json.loads(ran.out)
    assert found["drift"] == vars(tagger.drift(other))
    assert [x["novelty"] for x in found["images"]] == pytest.approx(tagger.novelty(other), 2e-3)
    assert "unlike those" in ran.err
    assert "unlike" not in cli("predict", model, *alike).err


def test_a_stream_is_warned_of_once(cli, model, monkeypatch):
    paths = "\n".join(map(str, static(Path("other"), 21))).encode()
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(paths)))
    ran = cli("predict", model, "-", "--json")
    has_drift = [bool(json.loads(line)["drift"]) for line in ran.out.splitlines()]
    assert (has_drift, ran.err.count("unlike those")) == ([False] * 9 + [True] * 12, 1)


def test_a_released_model_reports_nothing(cli):
    model = Path(__file__).parents[1] / "fixtures" / "v2" / "auto.model"
    files = static(Path("other"), 12)
    tagger = fewtag.load_model(model)
    assert (tagger.novelty(files), tagger.drift(files)) == (None, None)
    assert json.loads(cli("tag", "other", "--model", model, "--json").out)["drift"] is None


def test_counts_are_not_to_be_trusted_far_from_home(cli, model):
    more_photos(Path("alike")), static(Path("other"), 12)
    for folder in "alike", "other":
        cli("tag", folder, "--model", model)
        said = cli("export", folder, "--format", "counts").err
        assert ("do not rely on the counts" in said) == (folder == "other")


@pytest.mark.parametrize("command", ["unusual", "discover"])
def test_files_that_are_unread_or_windowed_are_named(cli, photos, command):
    (photos / "cut.png").write_bytes(b"\x89PNG")
    tifffile.imwrite(photos / "deep.tif", np.arange(500, 900, dtype=np.uint16).reshape(20, 20))
    ran = cli(command, photos, *PICSOM, "--json")
    assert "cut.png" in ran.err
    assert "Read 1 file (16-bit, 1 band): window" in ran.err
    assert [x["path"] for x in json.loads(ran.out)["skipped"]] == ["cut.png"]


def test_counts_name_the_files_that_they_lack(cli, photos, model):
    (photos / "cut.png").write_bytes(b"\x89PNG")
    assert "cut.png" in cli("export", photos, "--format", "counts").err


def test_evidence_in_a_stack_names_its_page(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("fewtag.project.workspace.open_encoder", lambda *_, **__: PatchColours())
    parts = make_small_things(tmp_path / "parts", 48)
    first, *rest = (Image.open(parts / name_of(number)) for number in (3, 0, 7))
    first.save(parts / "stack.tif", save_all=True, append_images=rest)
    cli("tag", parts, "--labels", good_examples(range(3, 48, 4)))
    found = {x["path"]: x for x in json.loads(cli("unusual", parts, "--json").out)["images"]}
    assert (found["stack.tif"]["page"], found["stack.tif"]["when"]) == (2, None)


def test_with_a_saved_model_a_new_kind_is_first_even_if_it_is_the_commonest(cli, model):
    more_photos(Path("next")), static(Path("next"), 30)
    for learning in (), ("--keep-learning",):
        cli("tag", "next", "--model", model, *learning)
        found = json.loads(cli("unusual", "next", "-n", 30, "--json").out)
        assert (found["basis"], {x["path"][:6] for x in found["images"]}) == ("model", {"static"})


def test_learning_on_from_a_few_images_does_not_lose_the_home(cli, model):
    for file in more_photos(Path("few"))[5:]:
        file.unlink()
    cli("tag", "few", "--model", model, "--keep-learning", "--save-model", "again.model")
    assert fewtag.load_model("again.model").drift(static(Path("other"), 12))
