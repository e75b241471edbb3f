"""What a run says of its label files, and what becomes of outputs that a person has edited."""

import codecs
import io
import json
import shutil
import sys
from pathlib import Path

import pytest

from fewtag.cli import main
from tests.support import make_photos, name_of, picture, read_csv, read_given, true_tags, write_csv

pytestmark = pytest.mark.usefixtures("untuned")
FLAGS = ("--labels", "labels.csv", "--encoder", "picsom")


@pytest.fixture
def photos(tmp_path):
    rows = [(name_of(n), true_tags(n)[0]) for n in range(6)]
    write_csv(tmp_path / "labels.csv", [*rows, (name_of(6), "")])
    return make_photos(tmp_path / "photos", 12)


def edit(path, **changes):
    rows = [
        (row["path"], changes.get(f"n{row['path'][:3]}", row["tags"]))
        for row in read_csv(Path("tags.csv"))
    ]
    return write_csv(Path(path), rows)


def answered(cli, photos):
    cli("labels", photos, "-o", "answers.csv")
    found = {}
    for row in read_csv(Path("answers.csv")):
        found.setdefault(int(row["path"][:3]), []).extend([row["tag"]] * (row["answer"] == "yes"))
    return found


def test_a_run_says_how_it_read_each_file(cli, photos):
    write_csv(Path("more.csv"), [(name_of(7), "green", "rot")], ("Bild", "colour", "Farbe"))
    said = cli("tag", photos, *FLAGS, "--labels", "more.csv", "--columns", "tags=colour", "--json")
    assert "Read more.csv: images in 'Bild'; tags in 'colour'; not used: 'Farbe'." in said.err
    assert "Labelled 6, with 6 yes and 12 no; 1 blank; 3 new tags: red, green, blue." in said.err
    first, second = json.loads(said.out)["imports"]
    assert (first["noes"], second["new_tags"]) == (12, [])
    write_csv(Path("truth.csv"), [(name_of(9), "x", "red")], ("path", "tags", "colour"))
    scored = cli("evaluate", photos, "--truth", "truth.csv", "--columns", "tags=colour", "--json")
    assert "tags in 'colour'" in scored.err and json.loads(scored.out)["images"] == 1


def test_a_run_names_the_rows_whose_picture_has_changed(cli, photos):
    cli("tag", photos, *FLAGS)
    picture(50).save(photos / name_of(0))
    (warning,) = json.loads(cli("tag", photos, *FLAGS, "--json").out)["warnings"]
    assert warning["path"] == name_of(0) and "stay with the earlier one" in warning["reason"]


def test_last_seasons_backup_says_why_it_labels_nothing(cli, photos):
    cli("tag", photos, *FLAGS)
    cli("labels", photos, "-o", "backup.csv")
    season = make_photos(Path("this season"), 0)
    for number in range(6):
        picture(50 + number).save(season / name_of(number))
    said = cli("tag", season, "--labels", "backup.csv", "--encoder", "picsom", status=2).err
    assert "No path in backup.csv shows the same picture" in said


def test_what_a_person_wrote_is_backed_up_and_fewtags_own_is_not(cli, photos):
    Path("tags.csv").write_text("my notes")
    assert "kept as tags.backup-1.csv" in cli("tag", photos, *FLAGS).err
    assert "kept as" not in cli("tag", photos).err
    edited = edit("tags.csv", n009="grandma").read_bytes()
    assert "pass --labels tags.backup-2.csv" in cli("tag", photos).err
    assert [x.read_bytes() for x in sorted(Path().glob("tags.backup*"))] == [b"my notes", edited]
    cli("tag", photos, "--labels", "tags.backup-2.csv")
    assert sorted(answered(cli, photos)) == [*range(6), 9]
    for command in ("labels",), ("export", "--format", "jsonl"):
        Path(f"{command[0]}.txt").write_text("mine")
        cli(command[0], photos, *command[1:], "-o", f"{command[0]}.txt")
        assert Path(f"{command[0]}.backup-1.txt").read_text() == "mine"


def test_the_tags_of_another_folder_are_not_called_edited(cli, photos):
    cli("tag", photos, *FLAGS)
    other = make_photos(Path("other"), 8)
    assert f"tags.csv has earlier tags for {photos}: it is kept" in cli("tag", other, *FLAGS).err
    said = cli("tag", photos).err
    assert f"has earlier tags for {other.resolve()}" in said and "corrections" not in said


@pytest.mark.parametrize("name", ["tags.csv", "fixed.csv"])
def test_only_the_changed_rows_of_an_output_are_answers(cli, photos, name):
    cli("tag", photos, *FLAGS)
    before = answered(cli, photos)
    edit(name, n000="blue", n009="grandm", n010="")
    assert "the guesses in the other 9 stay guesses" in cli("tag", photos, "--labels", name).err
    assert answered(cli, photos) == {**before, 0: ["blue"], 9: ["grandm"], 10: []}
    Path(name).write_text(Path(name).read_text().replace("009.png,grandm", "009.png,grandma"))
    given = json.loads(cli("tag", photos, "--labels", name, "--json").out)["given"]
    assert answered(cli, photos) == {**before, 0: ["blue"], 9: ["grandma"], 10: []}
    assert "grandm" not in given and read_given(Path("tags.csv"))[name_of(0)] == {"blue"}


def test_an_output_is_taken_whole_only_when_asked(cli, photos):
    cli("tag", photos, *FLAGS)
    shutil.copy("tags.csv", "checked.csv")
    for flags, labelled in ((), 6), (("--columns", "path=path,tags=tags"), 12):
        said = cli("tag", photos, "--labels", "checked.csv", *flags, "--json")
        assert json.loads(said.out)["labelled"] == labelled


def test_a_byte_order_mark_is_offered_and_never_imposed(cli, photos):
    for flags in (), ("--bom",):
        cli("tag", photos, *FLAGS, "--scores", "scores.csv", *flags)
        cli("labels", photos, "-o", "answers.csv", *flags)
        cli("export", photos, "--format", "csv", "-o", "long.csv", *flags)
        for name in "tags.csv", "scores.csv", "answers.csv", "long.csv":
            assert Path(name).read_bytes().startswith(codecs.BOM_UTF8 * len(flags) + b"path,")


def test_a_file_that_excel_holds_open_is_named_before_any_work(cli, photos, reads, monkeypatch):
    Path("tags.csv").write_text("path,tags")
    plain_open = Path.open

    def windows_open(path, mode="r", *arguments, **options):
        if path.name == "tags.csv" and "+" in mode:
            raise PermissionError(13, "Permission denied")
        return plain_open(path, mode, *arguments, **options)

    monkeypatch.setattr(Path, "open", windows_open)
    assert "open in another program, such as Excel" in cli("tag", photos, *FLAGS, status=1).err
    assert reads == []


def test_redirected_output_is_utf8_whatever_the_code_page(cli, photos, monkeypatch):
    (photos / name_of(3)).rename(photos / "лиса.png")
    cli("tag", photos, *FLAGS)
    pipe = io.TextIOWrapper(io.BytesIO(), "cp1252")
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", pipe)
        cli("search", photos, "--like", name_of(0))
    assert "лиса.png" in pipe.buffer.getvalue().decode("utf-8")


def test_globs_reach_the_command_unexpanded_on_windows(monkeypatch):
    asked = {}
    monkeypatch.setattr(
        sys.modules[main.__module__], "app", lambda **options: asked.update(options)
    )
    main()
    assert asked["windows_expand_args"] is False
