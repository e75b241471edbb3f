"""`tag` again: what stands is reused, and whatever could change the result is noticed."""

import json
import shutil

import pytest

import fewtag
from fewtag.index import encoding
from fewtag.pipeline import fitting
from fewtag.pipeline.run import last_run
from fewtag.project import workspace
from tests.small_things import NamedPatchColours, make_small_things, square_in
from tests.support import name_of, picture, read_given, write_csv

pytestmark = pytest.mark.usefixtures("untuned")
LABELS = ("--labels", "labels.csv")
ROWS = [(name_of(n), square_in(n)[0] or "(none)") for n in range(4)]


class Runs:
    def __init__(self, cli, monkeypatch):
        self._cli, self._steps, self.encoder = cli, set(), NamedPatchColours()
        monkeypatch.setattr(workspace, "open_encoder", lambda *_, **__: self.encoder)
        for module, name, step in (encoding, "load_items", "load"), (fitting, "train", "fit"):
            monkeypatch.setattr(module, name, self._noting(step, getattr(module, name)))

    def _noting(self, step, function):
        def noted(*arguments, **options):
            self._steps.add(step)
            return function(*arguments, **options)

        return noted

    def __call__(self, *flags):
        """The costliest step that a run took."""
        self._steps.clear()
        out, self.said = self._cli("tag", "photos", *flags, "--json")
        self.summary = json.loads(out) | {"seconds": None}
        return min(self._steps, default=None)


@pytest.fixture
def tag(cli, monkeypatch, tmp_path):
    make_small_things(tmp_path / "photos", 8)
    write_csv(tmp_path / "labels.csv", ROWS)
    write_csv(tmp_path / "other.csv", [(name_of(0), "blue"), ("lost.png", "red")])
    boxes = [(name_of(n), *square_in(n)[1]) for n in range(8)]
    write_csv(tmp_path / "boxes.csv", boxes, ("path", "xmin", "ymin", "xmax", "ymax"))
    (tmp_path / "tags.txt").write_text("red\ngreen\n")
    return Runs(cli, monkeypatch)


@pytest.mark.parametrize(
    "flags",
    [
        ("--labels", "other.csv", "--single-label", "--scores", "scores.csv", "--bom"),
        ("--tags", "tags.txt", "--only-tags", "--save-model", "kept.model"),
        ("--regions", "boxes.csv", "--all-tags", "--report", "report.html"),
    ],
)
def test_a_repeat_does_no_work_and_says_what_a_whole_run_would(tag, tmp_path, monkeypatch, flags):
    def files():
        return {path: path.read_bytes() for path in tmp_path.glob("*.csv")}

    def lines():
        return [line for line in tag.said.splitlines() if not line.startswith("Tagged")]

    (tmp_path / "photos" / "broken.png").write_text("no picture")
    assert tag(*LABELS, *flags) == "fit"
    assert tag(*LABELS, *flags) is None
    summary, said, written = tag.summary, lines(), files()
    said.remove("Nothing has changed: the last run's model and outputs stand.")
    monkeypatch.setattr(last_run.LastRun, "of", lambda _: None)
    assert tag(*LABELS, *flags) == "fit"
    assert (tag.summary, lines(), files()) == (summary, said, written)


def test_a_repeat_leaves_the_model_current_for_other_commands(tag, cli, monkeypatch):
    for _ in range(2):
        tag(*LABELS, "--labels", "other.csv")
    monkeypatch.setattr(fitting, "train", None)
    cli("export", "photos", "--format", "jsonl")


def test_every_change_to_the_files_or_the_labels_refits(tag, cli, tmp_path):
    photos = tmp_path / "photos"

    def in_python(change):
        with fewtag.Collection(photos) as collection:
            change(collection)

    def add_and_let_another_command_scan():
        picture(2).save(photos / "newer.png")
        in_python(lambda collection: collection.scan())

    changes = [
        lambda: picture(0).save(photos / "new.png"),
        lambda: picture(1).save(photos / "new.png"),
        lambda: (photos / "new.png").rename(photos / "moved.png"),
        (photos / "moved.png").unlink,
        add_and_let_another_command_scan,
        lambda: write_csv(tmp_path / "labels.csv", [*ROWS, (name_of(4), "red")]),
        lambda: in_python(lambda collection: collection.answer(name_of(5), {"red": True})),
        lambda: in_python(lambda collection: collection.undo()),
        lambda: in_python(lambda collection: collection.rename_tag("red", "red", description="x")),
        (photos / ".fewtag" / "model.safetensors").unlink,
        lambda: setattr(tag.encoder, "key", "newer weights"),
    ]
    tag(*LABELS)
    for change in changes:
        change()
        assert [tag(*LABELS), tag(*LABELS)] == ["fit", None], changes.index(change)


def test_every_change_of_an_option_refits(tag, tmp_path):
    (tmp_path / "more.txt").write_text("grey\n")
    flags = [*LABELS, "--labels", "other.csv"]
    tag(*flags)
    flags = ["--labels", "other.csv", *LABELS]
    assert tag(*flags, "--no-partial") is None  # An unchanged file has nothing new to say.
    for more in (
        *("--partial", "--tags more.txt", "--single-label", "--min-precision 0.8", "--seed 1"),
        *("--exclude 007.png", "--no-names", "--detail whole", "--regions boxes.csv"),
    ):
        flags += more.split()
        assert [tag(*flags), tag(*flags)] == ["fit", None], more


def test_other_code_refits(tag, monkeypatch):
    tag(*LABELS)
    monkeypatch.setattr(fewtag, "__version__", "99")
    assert tag(*LABELS) == "fit"
    monkeypatch.setattr(last_run, "_sources", list)
    assert tag(*LABELS) == "fit"


def test_outputs_are_written_again_without_a_fit(tag, tmp_path, own_cache):
    output = tmp_path / "tags.csv"
    tag(*LABELS)
    written = output.read_bytes()
    output.unlink()
    assert (tag(*LABELS), output.read_bytes()) == ("load", written)
    output.write_bytes(written.replace(b"red", b"RED"))
    assert (tag(*LABELS), output.read_bytes()) == ("load", written)
    assert b"RED" in (tmp_path / "tags.backup-1.csv").read_bytes()
    assert (tag("--bom"), output.read_bytes()[3:]) == ("load", written)
    assert tag("--bom", "--scores", "scores.csv") == "load"
    assert tag("--bom", "--save-model", "scores.csv") == "load"
    with fewtag.Collection(tmp_path / "photos") as collection:
        collection.set_threshold("red", 0)
    assert tag("--bom", "--save-model", "scores.csv") == "load"
    assert "red" in read_given(output)[name_of(7)]
    shutil.rmtree(own_cache)
    assert (tag("--bom", "--save-model", "scores.csv"), tag.summary["encoded"]) == ("fit", 8)


@pytest.mark.parametrize("was_read", [False, True])
def test_a_skipped_file_is_tried_again(tag, tmp_path, monkeypatch, was_read):
    from fewtag.core.errors import UnreadableImageError
    from fewtag.index import reading

    def decode(data, name, *more, decode=reading.read_ordinary):
        if name == name_of(7):
            raise UnreadableImageError("it needs an extra")
        return decode(data, name, *more)

    if was_read:
        tag(*LABELS)
        tag.encoder.key = "newer weights"
    with monkeypatch.context() as patch:
        patch.setattr(reading, "read_ordinary", decode)
        assert [tag(*LABELS), tag(*LABELS), len(tag.summary["skipped"])] == ["fit", None, 1]
    assert [tag(*LABELS), tag.summary["encoded"], tag.summary["skipped"]] == ["fit", 1, []]


def test_a_saved_model_is_an_input(tag, tmp_path):
    tag(*LABELS, "--save-model", "first.model")
    tag("--no-names", "--save-model", "second.model")
    flags = ["--state", "other", "--model", "first.model", "-o", "other-tags.csv"]
    assert [tag(*flags), tag(*flags)] == ["load", None]
    shutil.copy(tmp_path / "second.model", tmp_path / "first.model")
    assert [tag(*flags), tag(*flags)] == ["load", None]
    flags += [*LABELS, "--keep-learning"]
    assert [tag(*flags), tag(*flags)] == ["fit", None]
    # Now that the folder has its own model, this is a trial, and nothing of it is kept.
    assert [tag(*flags[:-1]), tag(*flags[:-1])] == ["load", "load"]


def test_the_report_follows_problems_that_leave_the_model_alone(tag, tmp_path):
    flags, report = (*LABELS, "--report", "report.html"), tmp_path / "report.html"
    tag(*flags)
    write_csv(tmp_path / "labels.csv", [*ROWS, ("lost.png", "red")])
    tag(*flags)
    assert "lost.png" in report.read_text()
    assert tag(*flags) is None
