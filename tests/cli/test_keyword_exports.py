"""An archivist's weeks: learning from keywords, exporting, and correcting in the photo manager."""

import json
import random
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from PIL import Image, ImageOps

from fewtag import Collection, InputError
from fewtag.export.job import ExportJob
from fewtag.export.keywords import write_xmp
from fewtag.learn.evaluation.positive_unlabelled import YesRanking
from fewtag.learn.records import Interval, TagQuality
from fewtag.pipeline.predicting import Predictions
from tests.formats.photos import contents, edit, fields_of, needs_exiftool, with_iptc, xmp
from tests.support import picture, read_given, true_tags, write_csv

KEYWORDED, PHOTOS = 24, 36


def save(folder, number, keywords=(), name=None):
    packet = xmp(hierarchy=keywords, subject=[text.split("|")[-1] for text in keywords])
    path = folder / (name or f"{number:03}.jpg")
    picture(number).save(path, quality=95, xmp=packet if keywords else b"")
    return path


def colour(number):
    return f"colour|{true_tags(number)[0]}"


@pytest.fixture
def new_archive(tmp_path):
    (folder := tmp_path / "archive").mkdir()
    for number in range(PHOTOS):
        save(folder, number, [colour(number)] if number < KEYWORDED else [])
    return folder


@pytest.fixture
def archive(request, tmp_path, tmp_path_factory, reads, own_cache):
    """With its keywords learned. The first test does that, and the others get a copy."""
    if not (kept := tmp_path_factory.getbasetemp() / "learned archive").exists():
        with Collection(request.getfixturevalue("new_archive"), encoder="picsom") as opened:
            opened.import_labels("keywords")
            opened.export("xmp", dry_run=True)
        shutil.copytree(tmp_path, kept)
    return shutil.copytree(kept, tmp_path, dirs_exist_ok=True) / "archive"


@pytest.fixture
def collection(archive):
    with Collection(archive) as opened:
        yield opened


def learn(cli, archive, *flags):
    said = cli("tag", archive, "--labels", "keywords", "--encoder", "picsom", "--json", *flags)
    return json.loads(said.out)


def all_answers(collection):
    collection.scan()
    collection.import_labels("keywords")
    found = {}
    for answer in collection.labels():
        found.setdefault(answer.path, {})[answer.tag] = answer.value
    return found


def answers_of(collection, path):
    return all_answers(collection).get(path, {})


def test_a_keyword_is_guessed_only_once_its_yeses_rank_above_chance(cli, archive):
    save(archive, 0, [colour(0), "Rights|Do not publish"])
    for number in (1, 2, 3):
        save(archive, number, [colour(number), "People|Anna Berg"])
    learn(cli, archive)
    with Collection(archive) as collection:
        for tag in ("Rights|Do not publish", "People|Anna Berg"):
            collection.set_threshold(tag, 0.0)
    said = cli("export", archive, "--format", "xmp", "--dry-run")
    assert said.out.splitlines()[0] == "024.jpg.xmp: +colour|red"
    assert "Rights" not in said.out and "People" not in said.out
    header, *rows = said.err.split("\n\n")[0].splitlines()
    assert header.split() == ["Tag", "Added", "Withdrawn", "Precision"]
    assert rows[0].split() == ["colour|blue", "4", "0", "100%", "on", "your", "labels"]
    assert "well above chance" in said.err and "People|Anna Berg" in said.err
    flags = ["--include", "people|anna berg", "--exclude-tag", "Colour"]
    said = cli("export", archive, "--format", "xmp", "--dry-run", *flags)
    assert said.out.count("+People|Anna Berg") == PHOTOS - 3 and "colour" not in said.out
    assert "no tag" in cli("export", archive, "--format", "xmp", "--exclude-tag", "x", status=2).err


def test_a_keyword_that_every_keyworded_photo_has_needs_no_noes(tmp_path, reads, own_cache):
    (folder := tmp_path / "reds").mkdir()
    for number in range(60):
        save(folder, number, ["red"] if number % 3 == 0 and number < 30 else [])
    with Collection(folder, encoder="picsom") as collection:
        collection.import_labels("keywords")
        assert collection.export("xmp", dry_run=True).withheld == []


def test_the_manager_is_the_place_to_correct(collection, archive):
    with pytest.raises(InputError, match="one of your tags"):
        collection.export("xmp", under="Colour")
    collection.export("xmp", under="Auto")
    assert fields_of(archive / "024.jpg.xmp")["hierarchy"] == ["Auto|colour|red"]
    edit(archive / "024.jpg.xmp", remove={"hierarchy": ["Auto|colour|red"], "subject": ["red"]})
    moved = {"add": {"hierarchy": ["colour|green"]}, "remove": {"hierarchy": ["Auto|colour|green"]}}
    edit(archive / "025.jpg.xmp", **moved)
    for step in (lambda: collection.export("xmp", under="Auto"), collection.undo_export, list):
        assert answers_of(collection, "024.jpg") == {"colour|red": False}
        assert answers_of(collection, "025.jpg") == {"colour": True, "colour|green": True}
        assert answers_of(collection, "026.jpg") == {} and "Auto" not in collection.tags
        step()


def test_a_guess_in_a_copy_of_the_image_never_becomes_a_label(collection, archive):
    collection.export("xmp")
    save(archive, 24, ["colour|red"])
    save(archive, 24, ["colour|red", "hers"], "copy.jpg")
    with Image.open(archive / "024.jpg") as image:
        image.resize((72, 48)).save(archive / "small.jpg", quality=90, xmp=image.info["xmp"])
    save(archive, 39, ["colour|red"])
    for _ in range(2):
        assert answers_of(collection, "024.jpg") == {"hers": True}
        assert answers_of(collection, "small.jpg") == {}
        assert answers_of(collection, "039.jpg") == {"colour": True, "colour|red": True}
        remaining = dict(collection.undo_export().remaining)
        assert remaining.keys() == {"024.jpg", "copy.jpg", "small.jpg"}
        (archive / "024.jpg.xmp").unlink(missing_ok=True)
    save(archive, 25, ["colour|green"])
    assert answers_of(collection, "025.jpg") == {"colour": True, "colour|green": True}


def test_a_guess_in_a_cropped_or_retouched_copy_never_becomes_a_label(collection, archive):
    exif = Image.Exif()
    exif.get_ifd(0x8769).update({0x9003: "2024:05:06 07:08:09", 0x9011: "+02:00"})
    picture(27).save(archive / "027.jpg", exif=exif)
    del exif.get_ifd(0x8769)[0x9011]  # Some editors drop the zone.
    collection.scan()
    collection.export("xmp")
    packet = xmp(hierarchy=["colour|red", "hers"], subject=["red", "hers"])
    picture(24).crop((12, 8, 80, 60)).save(archive / "crop.jpg", xmp=packet)
    picture(27).rotate(20).save(archive / "turned.jpg", xmp=packet, exif=exif)
    ImageOps.mirror(picture(30)).save(archive / "030-Edit.jpg", xmp=packet)
    picture(24).rotate(90, expand=True).save(archive / "sideways.jpg", xmp=packet)
    picture(33).crop((0, 0, 60, 40)).save(archive / "033.jpg", xmp=packet)
    (archive / "033.jpg.xmp").unlink()
    save(archive, 42, ["colour|red"], "030-2.jpg")
    for _ in range(2):
        found = all_answers(collection)
        for name in "crop", "turned", "030-Edit", "sideways", "033":
            assert found[f"{name}.jpg"] == {"hers": True}, name
        assert found["030-2.jpg"]["colour|red"]
        collection.export("xmp")


def test_a_guess_in_a_file_that_is_turned_and_loses_its_record_is_no_label(collection, archive):
    save(archive, 24, ["hers"])
    all_answers(collection)
    collection.set_threshold("colour|red", 0.0)
    collection.export("xmp", include=["colour|red"])
    (archive / "024.jpg.xmp").unlink()
    packet = xmp(hierarchy=["colour|red", "hers"], subject=["red", "hers"])
    picture(24).rotate(90, expand=True).save(archive / "024.jpg", quality=95, xmp=packet)
    assert answers_of(collection, "024.jpg") == answers_of(collection, "024.jpg") == {"hers": True}


@pytest.mark.parametrize("exports_first", [False, True])
def test_a_save_from_a_stale_catalogue_gives_no_noes(collection, archive, exports_first):
    collection.export("xmp")
    before, written = all_answers(collection), contents(archive)
    for sidecar in archive.glob("*.xmp"):
        edit(sidecar, remove=fields_of(sidecar))
    if exports_first:
        collection.export("xmp")
    assert all_answers(collection) == all_answers(collection) == before
    assert len(collection.export("xmp").sidecars.changes) == PHOTOS - KEYWORDED
    assert fields_of(archive / "024.jpg.xmp")["hierarchy"] == ["colour|red"]
    assert contents(archive).keys() == written.keys()
    edit(archive / "024.jpg.xmp", remove=fields_of(archive / "024.jpg.xmp"))
    assert all_answers(collection) == before | {"024.jpg": {"colour|red": False}}


def rate(sidecar):
    rating = 'about="" xmlns:a="http://ns.adobe.com/xap/1.0/" a:Rating="4"'
    sidecar.write_text(sidecar.read_text().replace('about=""', rating))


@pytest.mark.parametrize("exports_first", [False, True])
@pytest.mark.parametrize("answer", ["--on-purpose", "--by-accident"])
def test_guesses_that_go_with_another_edit_are_asked_about(cli, archive, answer, exports_first):
    cli("export", archive, "--format", "xmp")
    rated, keyworded = archive / "024.jpg.xmp", archive / "025.jpg.xmp"
    edit(rated, remove=fields_of(rated))
    rate(rated)
    edit(keyworded, remove=fields_of(keyworded), add={"hierarchy": ["holiday"]})

    def noes(*flags):
        said = cli("tag", archive, "--labels", "keywords", *flags).err
        rows = [line.split(",") for line in cli("labels", archive).out.splitlines()]
        return [row[:2] for row in rows if row[2] == "no"], "024.jpg, 025.jpg" in said

    if exports_first:
        cli("export", archive, "--format", "xmp")
    assert noes() == noes() == ([], True)
    deleted = [["024.jpg", "colour|red"], ["025.jpg", "colour|green"]] * (answer == "--on-purpose")
    assert noes(answer) == noes() == (deleted, False)
    cli("export", archive, "--format", "xmp")
    assert ("colour|red" in fields_of(rated).get("hierarchy", ())) == (not deleted)


def test_guesses_that_are_all_deleted_or_swapped_are_noes(collection, archive):
    collection.answer("030.jpg", {"second": True})
    collection.set_threshold("second", 0.0)
    (archive / "024.jpg.xmp").write_bytes(xmp())
    rate(archive / "024.jpg.xmp")
    collection.export("xmp", include=["second"])
    edit(archive / "024.jpg.xmp", remove=fields_of(archive / "024.jpg.xmp"))
    assert answers_of(collection, "024.jpg") == {"colour|red": False, "second": False}
    collection.undo_export()
    collection.export("xmp", exclude_tags=["second"])
    swap = {"remove": fields_of(archive / "025.jpg.xmp"), "add": {"hierarchy": ["colour|blue"]}}
    edit(archive / "025.jpg.xmp", **swap)
    assert answers_of(collection, "025.jpg")["colour|green"] is False


def test_withdrawn_guesses_that_a_catalogue_writes_back_are_no_labels(collection, archive):
    collection.export("xmp")
    before = all_answers(collection)
    collection.undo_export()
    for number in range(KEYWORDED, PHOTOS):
        save(archive, number, [colour(number)])
    assert all_answers(collection) == all_answers(collection) == before


@pytest.mark.parametrize("exports", [False, True])
def test_a_keyword_deleted_from_one_field_is_deleted(collection, archive, exports):
    sidecar, own = archive / "024.jpg.xmp", ["holiday", "ex"]
    sidecar.write_bytes(xmp(subject=own, tags_list=own))
    collection.export("xmp") if exports else all_answers(collection)
    edit(sidecar, remove={"tags_list": ["ex"]}, add={"subject": ["new"]})
    for _ in range(2):
        assert answers_of(collection, "024.jpg") == {"holiday": True, "new": True}
        collection.export("xmp")
        assert "ex" not in fields_of(sidecar)["tags_list"]
    edit(sidecar, add={"tags_list": ["ex"]})
    assert answers_of(collection, "024.jpg")["ex"]


def test_names_that_cannot_be_told_apart_are_not_guessed(tmp_path, reads, own_cache):
    (folder := tmp_path / "family").mkdir()
    names = random.Random(0).choices(["People|Anna", "People|Ben"], k=60)
    for number in range(72):
        save(
            folder, number, [colour(number) if number % 3 else names[number]] if number < 60 else []
        )
    with Collection(folder, encoder="picsom") as collection:
        collection.import_labels("keywords")
        collection.save_model(tmp_path / "family.model")
        done = collection.export("xmp", dry_run=True)
    assert sorted(done.withheld) == ["People|Anna", "People|Ben"]
    assert "cannot tell them from" in done.reasons["People|Anna"]
    assert not any(change.tag.startswith("People|") for change in done.by_tag)
    with Collection(folder, state=tmp_path / "other", encoder="picsom") as collection:
        collection.load_model(tmp_path / "family.model")
        assert collection.export("xmp", dry_run=True).reasons == done.reasons


@pytest.mark.parametrize(
    ("precision", "bound", "is_withheld"),
    [
        (0.3, 0.3, True),
        (0.7, 0.1, False),
        (None, 0.0, True),
        (None, 0.4, False),
        (None, None, False),
    ],
)
def test_a_tag_whose_precision_is_poor_is_not_guessed(collection, precision, bound, is_withheld):
    predictions = collection.pipeline.predictions()
    model = predictions.model
    quality = TagQuality(precision and Interval(precision, 0, 1), None, True)
    model = replace(
        model,
        quality=replace(model.quality, tags=[quality] * len(model.names)),
        rankings=dict.fromkeys(model.names, YesRanking(True, bound)),
    )
    predictions = Predictions(model, predictions.labels)
    job = ExportJob(collection.workspace, predictions, collection.folder, dry_run=True)
    done = write_xmp(job, include=["colour|red"])
    assert ("colour|blue" in done.withheld) == is_withheld
    assert [x.precision for x in done.by_tag if x.tag == "colour|red"] == [precision]


def test_a_withheld_parent_gets_a_reason_only_when_it_is_withdrawn(collection):
    predictions = collection.pipeline.predictions()
    model = predictions.model
    tags = [TagQuality(has_skill=name != "colour") for name in model.names]
    model = replace(model, quality=replace(model.quality, tags=tags))
    predictions = Predictions(model, predictions.labels)
    job = ExportJob(collection.workspace, predictions, collection.folder, dry_run=False)
    assert write_xmp(job).withheld == []
    write_xmp(job, include=["colour"])
    assert write_xmp(job).withheld == ["colour"]


def test_an_answer_written_to_a_duplicate_stays_a_label(collection, archive):
    save(archive, 0, name="duplicate.jpg")
    collection.scan()
    assert "duplicate.jpg.xmp" in [c.sidecar for c in collection.export("xmp").sidecars.changes]
    assert answers_of(collection, "000.jpg") == {"colour": True, "colour|red": True}


@needs_exiftool
def test_embedding_reads_nothing_again_and_can_be_undone(cli, archive, reads):
    learn(cli, archive)
    before = {name: data for name, data in contents(archive).items() if name.endswith(".jpg")}
    said = cli("export", archive, "--format", "xmp", "--embed", "--application", "lightroom")
    assert "Changed 12 images" in said.err and not list(archive.glob("*.xmp"))
    reads.clear()
    outcome = learn(cli, archive)
    assert (outcome["encoded"], outcome["labelled"], reads) == (0, KEYWORDED, [])
    said = cli("export", archive, "--format", "xmp", "--dry-run").err
    assert "--application lightroom --embed" in said and "Would change 0" in said
    assert "Changed 12 images" in cli("export", archive, "--format", "xmp", "--undo").err
    assert before.items() <= contents(archive).items()
    assert "--format xmp" in cli("export", archive, "--format", "csv", "--embed", status=2).err


def test_the_encoding_of_iptc_is_named_once(cli, archive):
    (archive / "old.jpg").write_bytes(with_iptc("море".encode("cp1251")))
    assert "море" in learn(cli, archive, "--encoding", "cp1251")["given"]
    assert "море" in learn(cli, archive)["given"]


def test_a_failed_write_exits_1(cli, archive, monkeypatch):
    learn(cli, archive)

    def fill_disk(_path, _data):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill_disk)
    said = cli("export", archive, "--format", "xmp", status=1).err
    assert "No space left" in said and "12 files could not be written" in said


@pytest.mark.parametrize("exports", [False, True])
def test_a_corrected_keyword_replaces_the_old_one_at_once(cli, archive, exports):
    for spelling in ("gren", "green", "Green"):
        for number in range(1, KEYWORDED, 3):
            save(archive, number, [f"colour|{spelling}"])
        given = learn(cli, archive)["given"]
        assert set(given) == {"colour", "colour|red", "colour|blue", f"colour|{spelling}"}
        if exports:
            cli("export", archive, "--format", "xmp")
            assert fields_of(archive / "025.jpg.xmp")["hierarchy"] == [f"colour|{spelling}"]


def test_only_tags_holds_until_all_tags(cli, new_archive, tmp_path):
    (tmp_path / "only.txt").write_text("colour|red")
    assert learn(cli, new_archive, "--tags", "only.txt", "--only-tags")["tags"] == 2
    save(new_archive, 30, ["new"])
    assert set(learn(cli, new_archive)["given"]) == {"colour", "colour|red"}
    write_csv(tmp_path / "more.csv", [("031.jpg", "more")])
    assert "until --all-tags" in cli("tag", new_archive, "--labels", "more.csv").err
    given = json.loads(cli("tag", new_archive, "--all-tags", "--json").out)["given"]
    assert set(given) == {"colour", *map(colour, range(3)), "new", "more"}


def test_standing_options(cli, new_archive, tmp_path):
    (new_archive / "Private").mkdir()
    save(new_archive / "Private", 50)
    (new_archive / "fewtag.toml").write_text(
        '[tag]\nlabels = "keywords"\nencoder = "picsom"\nexclude = ["Private"]\n'
        'min-precision = 0.8\noutput = "all.csv"\n'
        '[export]\nformat = "xmp"\nunder = "Auto"\nexclude-tag = ["colour|red"]\n',
        encoding="utf-8-sig",
    )
    assert "From fewtag.toml: --labels, --encoder" in cli("tag", new_archive).err
    assert len(read_given(new_archive / "all.csv")) == PHOTOS
    lines = cli("export", new_archive, "--dry-run").out.splitlines()
    assert lines[:2] == ["025.jpg.xmp: +Auto|colour|green", "026.jpg.xmp: +Auto|colour|blue"]
    assert "+Guess|colour" in cli("export", "--under", "Guess", new_archive, "--dry-run").out
    cli("export", new_archive, "--format", "csv")
    (new_archive / "fewtag.toml").unlink()
    assert "--exclude Private --min-precision 0.8" in cli("tag", new_archive).err
    assert len(read_given(tmp_path / "tags.csv")) == PHOTOS


class TestNothingIsEncodedAgainUnasked:
    @pytest.fixture
    def machine(self, monkeypatch):
        """An encoder whose vectors, like a neural one's, depend on its device and its dtype."""
        from fewtag.encode.classical.picsom import PicsomEncoder
        from fewtag.project import workspace

        machine = {"best": "cuda"}

        def open_encoder(_name, *, dtype, device, **_options):
            encoder = PicsomEncoder()
            encoder.device = machine["best"] if device == "auto" else device
            encoder.key = f"{encoder.key}-{encoder.device}-{dtype}"
            return encoder

        monkeypatch.setattr(workspace, "open_encoder", open_encoder)
        return machine

    @pytest.mark.parametrize("history", ["asked", "a new GPU", "an older state"])
    def test_on_another_device(self, cli, new_archive, reads, machine, history):
        machine["best"] = "cuda" if history == "asked" else "cpu"
        learn(cli, new_archive, "--dtype", "float32", *["--device", "cpu"] * (history == "asked"))
        machine["best"] = "cuda"
        if history == "an older state":
            with Collection(new_archive) as collection:
                collection.workspace.database.remember("devices", {})
        reads.clear()
        cli("search", new_archive, "--like", "000.jpg")
        cli("export", new_archive, "--format", "csv")
        cli("tag", new_archive)
        assert reads == []

    def test_after_the_cache_is_lost(self, cli, archive, own_cache, monkeypatch):
        monkeypatch.setattr("fewtag.index.encoding._QUICKLY_ENCODED", 10)
        learn(cli, archive)
        shutil.rmtree(own_cache)
        assert "run fewtag tag" in cli("export", archive, "--format", "csv", status=2).err
        assert "are encoded again" in cli("tag", archive).err
