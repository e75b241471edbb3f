"""Following a folder while it changes. No test rests on how long anything takes."""

import itertools
import json
import shutil
import signal
import subprocess
import time

import pytest
import watchfiles

from fewtag.core.progress import Progress
from fewtag.project.options import Request
from fewtag.watch import folder_watcher
from fewtag.watch.folder_watcher import FolderWatcher
from fewtag.watch.follower import follow_folder
from tests.formats.photos import fields_of, needs_exiftool, xmp
from tests.support import (
    command,
    make_photos,
    name_of,
    picture,
    read_given,
    true_tags,
    write_labels,
)

SETTLE = 0.1
PATIENCE = 300


def next_change(watcher):
    return next(filter(None, (watcher.poll() for _ in range(PATIENCE))))


def test_settled_files_are_noticed_and_own_writes_are_not(collection, photos, tmp_path):
    collection.scan(["Private"])
    with FolderWatcher(collection.workspace, SETTLE) as watcher:
        (tmp_path / "trip").mkdir()
        picture(40).save(tmp_path / "trip/a.png")
        for name in ("Private", "@eaDir", ".hidden", "a.lrdata", "new"):
            shutil.copytree(tmp_path / "trip", photos / name)
        (photos / "000.png.xmp").write_bytes(xmp())
        (photos / "notes.txt").write_text("no image")
        (photos / "001.png").chmod(0o600)
        watcher.ignore(["000.png.xmp"])
        settled = next_change(watcher)
        assert [file.path for file in settled.images] == ["new/a.png"]
        assert not (settled.sidecars or settled.needs_scan)
        (photos / "000.png.xmp").write_bytes(xmp(subject=["hers"]))
        assert next_change(watcher).sidecars == ["000.png.xmp"]
        collection.scan()
        (photos / "new").rename(tmp_path / "moved")
        assert next_change(watcher).needs_scan


def silent_events(*_paths, **_options):
    """As after an unreadable subfolder, or beyond inotify's limit: no event, and no error."""
    while True:
        time.sleep(0.02)
        yield set()


def failing_events(*_paths, **_options):
    raise OSError("Too many open files")
    yield


@pytest.mark.parametrize("events", [silent_events, failing_events])
def test_changes_are_found_without_the_systems_events(collection, photos, monkeypatch, events):
    monkeypatch.setattr(watchfiles, "watch", events)
    monkeypatch.setattr(folder_watcher, "LISTING_SECONDS", 0)
    monkeypatch.setattr(folder_watcher, "_LISTING_SHARE", 1)
    (photos / "001.png.xmp").write_bytes(xmp())
    collection.scan()
    with FolderWatcher(collection.workspace, 0) as watcher:
        (photos / "000.png.xmp").write_bytes(xmp())
        watcher.ignore(["000.png.xmp"])
        assert not (watcher.poll() or watcher.is_away)
        make_photos(photos / "new", 1)
        assert [file.path for file in next_change(watcher).images] == ["new/000.png"]
        collection.scan()
        (photos / "000.png.xmp").write_bytes(xmp(subject=["hers"]))
        (photos / "001.png.xmp").unlink()
        assert sorted(next_change(watcher).sidecars) == ["000.png.xmp", "001.png.xmp"]
        assert not watcher.poll()
        (photos / "002.png").unlink()
        assert next_change(watcher).needs_scan


def test_a_file_that_is_still_growing_waits(collection, photos):
    collection.scan()
    with FolderWatcher(collection.workspace, 0.001) as watcher:
        for size in range(1, 6):
            (photos / "a.jpg").write_bytes(bytes(size))
            assert all(file.size == size for file in watcher.poll().images)
    with FolderWatcher(collection.workspace, 3600) as watcher:
        (photos / "b.jpg").write_bytes(b"half")
        assert not any(watcher.poll() for _ in range(3))


def test_following_tags_arrivals_learns_keywords_and_outlives_the_drive(
    collection, photos, tmp_path
):
    for number in range(18):
        (photos / f"{name_of(number)}.xmp").write_bytes(xmp(subject=true_tags(number)[:1]))
    notes, output, polls = [], tmp_path / "tags.csv", itertools.count()

    class Drive(Progress):
        def note(self, message):
            notes.append(message)
            if "gone away" in message:
                assert not any(photos.iterdir())
                photos.rmdir()
                picture(41).save(tmp_path / "away" / name_of(41))
                (tmp_path / "away").rename(photos)

    collection.workspace.progress = Drive()
    (photos / "fewtag.toml").write_text('[export]\nunder = "Auto"')
    collection.workspace.settings.reload()
    updates = follow_folder(
        collection.pipeline,
        Request(output=output, labels=["keywords"]),
        settle=SETTLE,
        is_stopped=lambda: next(polls) > PATIENCE,
    )
    assert len(next(updates).exported.sidecars.changes) == 18

    picture(39).save(photos / "010,\n.png")
    update = next(updates)
    assert update.outcome is None and [item.path for item in update.tagged] == ["010,\n.png"]
    assert fields_of(photos / "010,\n.png.xmp")["hierarchy"] == ["Auto|red"]
    given = read_given(output)
    assert (given["010,\n.png"], len(given), list(given)) == ({"red"}, 37, sorted(given))

    output.write_text("path,tags\n000.png,edited by hand\n")
    picture(42).save(photos / name_of(42))
    assert next(updates).outcome and len(read_given(output)) == 38
    assert "edited by hand" in (tmp_path / "tags.backup-1.csv").read_text()

    (photos / "030.png.xmp").write_bytes(xmp(subject=["hers"]))
    assert next(updates).outcome.labelled == 19

    photos.rename(tmp_path / "away")
    photos.mkdir()
    outcome = next(updates).outcome
    assert (outcome.images, outcome.encoded, outcome.labelled) == (39, 1, 19)
    assert read_given(output)[name_of(41)] >= {"blue"} and f"{photos} is back." in notes
    updates.close()


@needs_exiftool
def test_a_photo_that_arrives_is_never_rewritten(collection, photos, tmp_path):
    labels = write_labels(tmp_path / "a.csv", range(18))
    (photos / "fewtag.toml").write_text("[export]\nembed = true")
    collection.workspace.settings.reload()
    request = Request(output=tmp_path / "tags.csv", labels=[labels])
    updates = follow_folder(collection.pipeline, request, settle=SETTLE)
    assert next(updates).exported.sidecars.rewritten and not any(photos.glob("*.xmp"))
    # An upload may close its file and resume later, so a closed file proves nothing.
    picture(42).save(photos / "new.png")
    arrived = (photos / "new.png").read_bytes()
    assert next(updates).outcome is None
    (photos / "035.png").unlink()
    assert next(updates).outcome
    updates.close()
    assert (photos / "new.png").read_bytes() == arrived
    assert [path.name for path in photos.glob("*.xmp")] == ["new.png.xmp"]


def test_following_takes_up_a_changed_fewtag_toml(collection, photos, tmp_path):
    config, table, polls = photos / "fewtag.toml", photos / "out.csv", itertools.count()
    config.write_text('[tag]\nbom = true\n[export]\nformat = "csv"\noutput = "out.csv"\ngap = 5\n')
    notes = []

    class Editor(Progress):
        def note(self, message):
            if "until this is mended" in message:
                notes.append(message)
                config.write_text(mended)

    collection.workspace.progress = Editor()
    collection.workspace.settings.reload()
    labels, output = write_labels(tmp_path / "a.csv", range(9)), tmp_path / "tags.csv"
    updates = follow_folder(
        collection.pipeline,
        Request(output=output, labels=[labels]),
        settle=SETTLE,
        is_stopped=lambda: next(polls) > PATIENCE,
    )
    next(updates)
    assert "030.png" in table.read_text("utf-8") and "striped" in table.read_text("utf-8")
    mended = config.read_text().replace("bom", 'exclude = ["03*"]\nbom') + 'exclude-tag = "striped"'
    config.write_text("[tag")
    assert next(updates).outcome.images == 30 and len(notes) == 1
    exported = table.read_text("utf-8")
    assert exported[0] == "\ufeff" and "030.png" not in exported and "striped" not in exported
    updates.close()


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs POSIX signals")
def test_the_command_exports_as_fewtag_toml_says_until_ctrl_c(photos, tmp_path):
    write_labels(photos / "labels.csv", range(18))
    (photos / "fewtag.toml").write_text(
        '[tag]\nlabels = ["labels.csv"]\nencoder = "picsom"\njobs = 1\n[export]\nformat = "xmp"'
    )
    arguments = command("tag", photos, "--watch", "--json")
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, cwd=tmp_path) as process:
        try:
            assert json.loads(process.stdout.readline())["images"] == 36
            picture(42).save(photos / "new.png")
            assert json.loads(process.stdout.readline()) == {"new": {"new.png": ["red"]}}
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 0
        finally:
            process.kill()
    assert fields_of(photos / "new.png.xmp")["subject"] == ["red"]
