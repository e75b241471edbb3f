"""A choice holds until it is changed, and a trial leaves the folder as it was."""

import json
import shlex
import shutil
from pathlib import Path

import pytest

from fewtag import Collection, InputError
from fewtag.index.arrivals import record_arrivals
from fewtag.project.config import read_config
from fewtag.project.options import DECLARED, REMEMBERED
from tests.support import make_photos, name_of, picture, read_csv, read_given, true_tags, write_csv

pytestmark = pytest.mark.usefixtures("untuned")
COLOURS = [(name_of(n), true_tags(n)[0]) for n in range(9)]
OWN = ("--labels", "own.csv", "--encoder", "picsom")


@pytest.fixture
def photos(tmp_path):
    folder = make_photos(tmp_path / "photos", 15)
    (folder / "Private").mkdir()
    picture(30).save(folder / "Private" / "x.png")
    write_csv(tmp_path / "own.csv", [(x, tag.replace("blue", "People|Ann")) for x, tag in COLOURS])
    return folder


@pytest.fixture
def saved(cli, photos, tmp_path):
    """A model of red, green and blue, which exclude each other."""
    labels = write_csv(tmp_path / "colours.csv", COLOURS)
    flags = "--encoder", "picsom", "--single-label", "--state", "old", "-o", "old.csv"
    cli("tag", photos, "--labels", labels, *flags, "--save-model", "old.model")
    return "old.model"


def status(cli, *flags):
    return json.loads(cli("status", "photos", "--json", *flags).out)


def exported(cli, *flags):
    cli("export", "photos", "--format", "jsonl", *flags)
    return Path("export.jsonl").read_text()


def test_choices_hold_are_shown_and_can_be_cleared(cli, photos):
    flags = "--exclude Private --no-names --min-precision 0.9 --seed 3 --timezone -03:00 --bom"
    flags += " --device cpu"
    cli("tag", photos, *OWN, *flags.split())
    said = cli("tag", photos, "--exclude", "014.*").err
    assert "--exclude Private --exclude '014.*' --min-precision 0.9 --no-names" in said
    assert len(read_given(Path("tags.csv"))) == 14 and "Private" not in exported(cli)
    held = {"exclude": ["Private", "014.*"], "names": False, "min-precision": 0.9, "seed": 3}
    held |= {"timezone": "-03:00", "bom": True, "device": "cpu"}
    assert held.items() <= status(cli)["options"].items()
    assert "--seed 3" in cli("status", photos).err

    cli("tag", photos, *(word for key in held for word in ("--clear", key)), "--exclude", "013.*")
    options = status(cli)["options"]
    assert [options[key] for key in held] == [["013.*"], True, None, 0, None, None, "auto"]
    assert "Private/x.png" in read_given(Path("tags.csv"))
    assert "did you mean exclude?" in cli("tag", photos, "--clear", "exlude", status=2).err
    assert "by --all-tags" in cli("tag", photos, "--clear", "only-tags", status=2).err
    assert "with fewtag tag" in cli("export", photos, "--format=csv", "--clear=model", status=2).err


def test_export_options_hold_unless_the_export_was_refused_or_a_dry_run(cli, photos):
    cli("tag", photos, *OWN)
    xmp = "export", photos, "--format", "xmp"
    assert "no tag 'Peple'" in cli(*xmp, "--exclude-tag", "Peple", "--under", "A", status=2).err
    assert "remembers no option" in cli(*xmp, "--under", "B", "--dry-run").err
    assert [status(cli)["options"][key] for key in ("under", "exclude-tag")] == [None, []]
    cli(*xmp, "--exclude-tag", "People", "--under", "Auto", "--include", "red")
    cli(*xmp, "--exclude-tag", "green")
    cli("tag", photos)
    cli(*xmp)
    written = "".join(path.read_text() for path in photos.rglob("*.xmp"))
    assert "Auto|red" in written and "Ann" not in written and "green" not in written
    assert "Ann" not in exported(cli)
    assert "Ann" in exported(cli, "--clear", "exclude-tag")


def test_python_leaves_alone_what_it_does_not_name(cli, photos):
    cli("tag", photos, *OWN, "--exclude", "Private", "--min-precision", "0.9", "--no-names")
    with Collection(photos) as collection:
        assert collection.scan(["014.*"]).files == 14
        collection.fit()
        collection.export("xmp", under="Auto", exclude_tags=["People"])
        collection.export("xmp")
        keys = "exclude", "min-precision", "names", "under", "exclude-tag"
        held = [["Private", "014.*"], 0.9, False, "Auto", ["People"]]
        assert [status(cli)["options"][key] for key in keys] == held
        collection.clear_options("min_precision", "names", "under", "exclude_tags")
        assert collection.scan([]).files == 16
    assert [status(cli)["options"][key] for key in keys] == [[], None, True, None, []]


def test_a_process_that_stays_open_neither_undoes_nor_ignores_a_later_choice(cli, photos):
    cli("tag", photos, *OWN)
    with Collection(photos) as collection:
        exported(cli, "--exclude-tag", "People")
        collection.scan(["Private"])
        collection.export("jsonl", "mine.jsonl")
    assert "Ann" not in Path("mine.jsonl").read_text() + exported(cli)
    assert status(cli)["options"]["exclude"] == ["Private"]


def test_the_options_of_version_0_1_carry_over(cli, photos):
    with Collection(photos) as collection:
        database = collection.workspace.database
        database.remember("options", {"encoder": "picsom", "exclude": ["Private"], "limit": 3})
        database.remember("last_export", {"under": "Auto", "exclude_tags": ["People"]})
    cli("tag", photos, "--labels", "own.csv")
    assert len(read_given(Path("tags.csv"))) == 15 and "Ann" not in exported(cli)
    exported(cli, "--clear", "under")
    assert status(cli)["options"]["under"] is None


def test_fewtag_toml_holds_for_every_command_and_for_python(cli, photos):
    config = photos / "fewtag.toml"
    config.write_text(
        '[tag]\nlabels = "../own.csv"\nencoder = "picsom"\nexclude = ["Private", "014.*"]\n'
        'min-precision = 0.8\noutput = "all.csv"\n[export]\nexclude-tag = ["People"]\n',
        encoding="utf-8-sig",
    )
    cli("suggest", photos, "-n", 20)
    assert "Private" not in Path("next.csv").read_text()
    assert "Private" not in cli("search", photos, "--like", "000.png").out
    assert Collection(photos, "fresh").scan().files == 14
    said = cli("tag", photos, "--min-precision", 0.6, "--exclude", "013.*").err
    assert "From fewtag.toml: --labels, --encoder" in said
    assert len(read_given(photos / "all.csv")) == 13
    assert "Ann" not in exported(cli) and status(cli)["options"]["min-precision"] == 0.6
    assert "remove it there first" in cli("tag", photos, "--clear", "exclude", status=2).err

    # An entry that is taken out of a list ends. A key that leaves the file holds.
    config.write_text(config.read_text("utf-8-sig").replace(', "014.*"', ""))
    cli("tag", photos)
    config.unlink()
    cli("tag", photos)
    options = status(cli)["options"]
    assert (options["exclude"], options["min-precision"]) == (["Private", "013.*"], 0.8)
    assert "Ann" not in exported(cli)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[tag]\nexlude = []", "did you mean exclude?"),
        ("[tags]", "did you mean tag?"),
        ("seed = 1", "belongs under a command"),
        ('[tag]\nwatch = "no"', "true or false"),
        ("[tag]\nencoder = ['a']", "takes one value"),
        ('[export]\napplication = "picasa"', "use digikam, darktable"),
        ('[export]\ngap = "long"', "takes a number"),
        ("[export]\ngap = nan", "at least 0"),
        ("[tag]\nseed = 1.5", "a whole number"),
        ("[export]\nundo = true", "only be given on the command line"),
        ('[tag]\ntags = "C:\\Users\\tags.txt"', "single quotes"),
        pytest.param("a = " + "[" * 5000, "nested", id="deep"),
        ("[tag]\0", "save it as UTF-8"),
    ],
)
def test_a_wrong_fewtag_toml_is_refused_with_the_cause(cli, tmp_path, text, message):
    (tmp_path / "fewtag.toml").write_text(text)
    said = cli("status", tmp_path, status=2).err
    assert "fewtag.toml" in said and message in said


def test_fewtag_toml_takes_bands_a_window_and_clocks_in_tomls_own_forms(tmp_path):
    text = '[tag]\nbands = [4, 3, 2]\nwindow = [-30.5, 0]\nclock = {north = "+1h"}'
    (tmp_path / "fewtag.toml").write_text(text)
    expected = {"bands": "4,3,2", "window": "-30.5,0", "clock": ("north=+1h",)}
    assert read_config(tmp_path) == {"tag": expected}


@pytest.mark.parametrize(
    ("name", "value"),
    [("names", "no"), ("seed", 2.5), ("exclude", "Private"), ("exclude", [""]), ("limit", 0)],
)
def test_a_python_value_is_never_changed_to_fit(name, value):
    with pytest.raises(InputError):
        DECLARED[name].parse(value)


def test_status_shows_every_remembered_option(cli, photos):
    assert {option.key for option in REMEMBERED.values()} <= set(status(cli)["options"])


def test_trials_leave_the_folder_as_it_was(cli, photos, saved, tmp_path):
    cli("tag", photos, *OWN)
    before, model = (status(cli), exported(cli)), photos / ".fewtag" / "model.safetensors"
    fitted = model.read_bytes()
    (tmp_path / "few.txt").write_text("red")
    more = write_csv(tmp_path / "more.csv", [(name_of(10), "new")])
    cli("tag", photos, "--model", saved, "--labels", more, "--seed", 1, "-o", "trial.csv")
    assert read_given(tmp_path / "trial.csv")[name_of(14)] == {"blue"}
    flags = "--tags", "few.txt", "--only-tags", "--single-label", "--no-names"
    assert "was a trial" in cli("tag", photos, "--limit", 10, *flags).err
    assert len(read_given(tmp_path / "tags.csv")) == 10
    assert "a trial cannot" in cli("tag", photos, "--limit", 10, "--watch", status=2).err
    with Collection(photos) as collection:
        collection.encode(limit=10)
        assert len(list(collection.predict())) == 10
        collection.load_model(saved)
        collection.encode()
        assert collection.tags == ["red", "green", "blue"]
        assert [tag.name for tag in list(collection.predict())[14].tags] == ["blue"]
    assert (status(cli), exported(cli)) == before and model.read_bytes() == fitted

    # The trial's table is known for fewtag's own: it is neither backed up nor learned from.
    cli("tag", photos, "--labels", "trial.csv")
    assert status(cli)["labelled"] == 9 and not list(tmp_path.glob("*.backup-*"))


def test_what_a_trial_excludes_stays_out(cli, photos):
    cli("tag", photos, *OWN)
    cli("tag", photos, "--limit", 10, "--exclude", "Private", "--seed", 1)
    assert "Private" not in exported(cli) and status(cli)["options"]["seed"] == 0


def test_a_new_folder_keeps_a_trials_labels_and_options_but_not_its_limit(cli, photos, tmp_path):
    cli("tag", photos, *OWN, "--limit", 10, "--exclude", "Private")
    more = write_csv(tmp_path / "more.csv", [(name_of(12), "red")])
    cli("tag", photos, "--labels", more, "--limit", 11)
    assert len(exported(cli).splitlines()) == 15 and status(cli)["labelled"] == 10


def test_a_new_folder_borrows_a_model_until_it_has_labels_to_learn_from(cli, photos, saved):
    cli("tag", photos, "--model", saved)
    picture(17).save(photos / "new.png")
    cli("tag", photos)
    assert read_given(Path("tags.csv"))["new.png"] == {"blue"} and "blue" in exported(cli)
    assert "old.model, as it is" in cli("status", photos).err
    cli("tag", photos, "--labels", "absent.csv", status=2)
    assert "blue" in exported(cli)
    assert "--keep-learning" in cli("tag", photos, "--labels", "own.csv").err
    found = status(cli)
    assert (found["vocabulary"], found["groups"]) == (["red", "green", "People", "People|Ann"], {})
    assert found["options"]["model"] is None


@pytest.mark.parametrize("is_moved", [False, True])
def test_the_advice_of_suggest_keeps_the_model_and_the_state(cli, photos, saved, is_moved):
    cli("tag", photos, "--model", saved, "--state", "my state")
    if is_moved:
        shutil.move(saved, "elsewhere.model")
    advice = cli("suggest", photos, "-n", 2, "--state", "my state").err.splitlines()[-1]
    write_csv(Path("next.csv"), COLOURS[:2])
    cli(*shlex.split(advice)[1:])
    assert read_given(Path("tags.csv"))[name_of(14)] == {"blue"}
    assert status(cli, "--state", "my state")["options"]["keep-learning"]
    cli("tag", photos, "--state", "my state", "--clear", "model")
    assert status(cli, "--state", "my state")["options"]["model"] is None


def test_advice_to_import_a_file_keeps_a_borrowed_model(cli, photos, saved):
    cli("tag", photos, "--model", saved)
    cli("suggest", photos, "-n", 1)
    write_csv(Path("next.csv"), [(read_csv(Path("next.csv"))[0]["path"], "red")])
    assert "--labels next.csv --keep-learning" in cli("suggest", photos, status=2).err
    cli("tag", photos, "--labels", "next.csv", "--keep-learning")
    assert status(cli)["vocabulary"] == ["red", "green", "blue"]


def test_regions_hold_through_labels_for_whole_images(cli, photos, tmp_path):
    boxes = [(name_of(n), 0, 0, 40, 40) for n in range(12)]
    write_csv(tmp_path / "boxes.csv", boxes, ("path", "xmin", "ymin", "xmax", "ymax"))

    def regions(*flags):
        return json.loads(cli("tag", photos, *flags, "--json").out)["regions"]

    assert [regions(*OWN, "--regions", "boxes.csv"), regions(*OWN)] == [12, 12]
    assert regions("--clear", "regions") is None


@pytest.mark.parametrize("change", ["renamed", "edited", "made again", "trial"])
def test_renaming_an_excluded_folder_does_not_publish_it(cli, photos, reads, change):
    if change == "trial":
        with Collection(photos, encoder="picsom") as collection:
            collection.import_labels("own.csv")
    cli("tag", photos, *OWN, "--exclude", "Private", *["--limit", 12] * (change == "trial"))
    (photos / "Private").rename(photos / "Family")
    if change == "edited":
        (photos / "Family/x.png").unlink()
        picture(31).save(photos / "Family/y.png")
    elif change == "made again":
        (photos / "Private").mkdir()
    for command in ("tag", photos, "--exclude", "Private"), ("export", photos, "--format", "csv"):
        assert "'Private' has gone, and may now be Family." in cli(*command, status=2).err
    with Collection(photos) as collection, pytest.raises(InputError, match="has gone"):
        record_arrivals(collection.workspace, [])
    cli("tag", photos, "--exclude", "Family")
    assert not any("Family" in path for path in [*reads, *read_given(Path("tags.csv"))])


def test_excluded_files_are_let_in_on_purpose_and_an_idle_glob_is_not_silent(cli, photos):
    for glob in "Privat", "photos/Private/*", photos / "Private":
        assert "mean 'Private'?" in cli("tag", photos, *OWN, "--exclude", glob, status=2).err
    picture(31).save(photos / "y.part", "PNG")
    globs = "--exclude", "*.tmp", "--exclude", "*.part"
    said = cli("tag", photos, *OWN, "--exclude", "Private", *globs).err
    assert "--exclude '*.tmp' leaves out nothing" in said and "'Private' leaves" not in said
    (photos / "y.part").rename(photos / "y.png")
    (photos / "Private/x.png").rename(photos / "x.png")
    picture(33).save(photos / "Private/w.png")
    (photos / "2020").mkdir()
    cli("tag", photos)
    (photos / "Private").rename(photos / "2020/Private")
    picture(32).save(photos / "z.png")
    cli("tag", photos)
    (photos / "2020/Private").rename(photos / "Public")
    cli("tag", photos, status=2)
    cli("tag", photos, "--clear", "exclude-check")
    assert {"y.png", "z.png", "x.png", "Public/w.png"} <= set(read_given(Path("tags.csv")))
