"""`export --format folders`: it follows the tags, and touches only what it made."""

import errno
import json
import os
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fewtag import Collection, InputError
from fewtag.core.tags import clean_tag
from fewtag.formats.write.folders.naming import file_names, folded, tag_folders
from fewtag.images.find import EXPORT_RECORD, is_in_export
from fewtag.labels.imports.reading import read_source
from tests.support import picture

TAGS = {"a/1.png": ["fox"], "b/1.png": ["bird|owl", "fox"], "2.png": ["bird"], "3.png": []}
SORTED = {
    "fox/a_1.png": "a/1.png",
    "fox/b_1.png": "b/1.png",
    "bird/owl/b_1.png": "b/1.png",
    "bird/2.png": "2.png",
}


@pytest.fixture
def album(tmp_path, monkeypatch, reads, own_cache):
    monkeypatch.chdir(tmp_path)
    for number, path in enumerate(TAGS):
        Path("album", path).parent.mkdir(parents=True, exist_ok=True)
        picture(number).save(f"album/{path}")
    with Collection("album", encoder="picsom") as collection:
        collection.import_labels(TAGS)
        yield collection


@pytest.fixture(params=["links", "copies"])
def kind(request, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.EPERM, "Operation not permitted")

    if request.param == "copies":
        monkeypatch.setattr(os, "symlink", refuse)
    return request.param


def originals():
    files = (x for x in Path("album").rglob("*.png") if "by-tag" not in x.parts)
    return {x.relative_to("album").as_posix(): (x.read_bytes(), x.stat().st_ctime) for x in files}


def contents(output="out"):
    """The original that each file shows, or else its bytes."""
    shown = {data: path for path, (data, _) in originals().items()}
    files = (x for x in Path(output).rglob("*") if not x.is_dir() and x.name != EXPORT_RECORD)
    return {x.relative_to(output).as_posix(): shown.get(y := x.read_bytes(), y) for x in files}


def export(album, output="out", **options):
    album.scan()
    return dict(album.export("folders", output, **options).left_out)


def test_the_folders_follow_the_tags_and_the_files(album, kind):
    before = originals()
    assert export(album, dry_run=True) == {} and not Path("out").exists()
    assert export(album) == {} and contents() == SORTED and originals() == before
    assert Path("out/bird/2.png").is_symlink() == (kind == "links")
    kept = Path("out/fox/a_1.png").lstat()
    Path("album/2.png").rename("album/two.png")
    album.scan()
    album.import_labels({"a/1.png": ["fox"], "b/1.png": [], "two.png": ["fox", "bird"]})
    export(album, dry_run=True)
    assert Path("out/bird/owl").exists()
    assert export(album) == {}
    assert contents() == {
        "fox/a_1.png": "a/1.png",
        "fox/two.png": "two.png",
        "bird/two.png": "two.png",
    }
    assert (
        not Path("out/bird/owl").exists() and Path("out/fox/a_1.png").lstat().st_ino == kept.st_ino
    )
    picture(2).save("album/two.png", compress_level=0)
    export(album, exclude_tags=["fox"])
    assert contents() == {"bird/two.png": "two.png"}


def test_what_a_person_put_there_or_edited_stays(album, kind):
    export(album)
    for name in ("fox/notes.txt", "fox/a_1.png", "bird/owl/b_1.png"):
        Path("out", name).unlink(missing_ok=True)
        Path("out", name).write_bytes(b"mine")
    Path("out/empty").mkdir()
    Path("out/bird/2.png").unlink()
    album.import_labels(TAGS | {"b/1.png": ["fox"]})
    for _ in range(2):
        assert "left alone" in export(album)["out/fox/a_1.png"]
        mine = dict.fromkeys(["fox/notes.txt", "fox/a_1.png", "bird/owl/b_1.png"], b"mine")
        assert contents() == SORTED | mine and Path("out/empty").is_dir()


def test_the_last_copy_of_a_photo_is_kept_and_a_link_to_nothing_is_not(album, kind):
    export(album)
    Path("album/2.png").unlink()
    named = export(album)
    assert os.path.lexists("out/bird/2.png") == ("out/bird/2.png" in named) == (kind == "copies")


def test_copies_can_be_asked_for(album):
    export(album)
    export(album, copy=True)
    export(album)
    assert contents() == SORTED and not any(x.is_symlink() for x in Path("out").rglob("*"))


def test_a_killed_export_leaves_nothing_that_the_next_disowns(album, kind, monkeypatch):
    def advance(_steps):
        if Path("out").exists() and len(contents()) == 3:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(album.workspace.progress, "advance", advance)
        export(album)
    assert export(album, exclude_tags=["fox", "bird|owl"]) == {}
    assert contents() == {"bird/2.png": "2.png", "bird/b_1.png": "b/1.png"}


def test_an_output_inside_the_collection_is_not_scanned_and_moves_with_it(album, kind):
    export(album, "album/by-tag")
    assert (album.scan().files, album.scan().skipped) == (4, [])
    assert is_in_export(album.folder, "by-tag/fox/a_1.png") and not is_in_export(
        album.folder, "a/1.png"
    )
    shutil.copytree("album", "moved", symlinks=True)
    assert Path("moved/by-tag/bird/2.png").resolve().is_relative_to(Path("moved").resolve())
    with Collection("moved") as moved:
        assert export(moved, "moved/by-tag", exclude_tags=["fox"]) == {}
    assert not Path("moved/by-tag/fox").exists()


def test_outputs_that_are_refused(album):
    export(album)
    shutil.copytree("album", "other")
    for output, reason in [
        (".", "holds the collection"),
        ("album", "holds the collection"),
        ("album/a", "holds images"),
        ("other", "holds images"),
        ("album/2.png", "is a file"),
    ]:
        with pytest.raises(InputError, match=reason):
            export(album, output)
    with Collection("other") as other, pytest.raises(InputError, match="holds the export of"):
        export(other)
    for format in ("folders", "csv"):
        with pytest.raises(InputError, match="would be empty"):
            album.export(format, "new", exclude_tags=["fox", "bird"])
    assert contents() == SORTED and not Path("new").exists()


@pytest.mark.parametrize("folder", ["out", "out/bird"])
def test_the_sorted_guesses_do_not_come_back_as_labels(album, folder):
    export(album)
    with (
        Collection(folder, "state") as again,
        pytest.raises(InputError, match="would become labels"),
    ):
        again.import_labels("folders")


def test_nothing_leads_outside_the_output(album):
    export(album)
    shutil.move("out/fox", "elsewhere")
    Path("out/fox").symlink_to(Path("elsewhere").resolve())
    status, before = Path("album/3.png").stat(), originals()
    with Path("out", EXPORT_RECORD).open("a") as record:
        print(
            json.dumps(["../album/3.png", "x", f"{status.st_size} {status.st_mtime_ns}"]),
            file=record,
        )
    album.import_labels(TAGS | {"a/1.png": ["..|..|album", "/tmp"], "3.png": ["fox"]})
    assert "not a folder of its own" in export(album)["out/fox/3.png"]
    assert sorted(contents("elsewhere")) == ["a_1.png", "b_1.png"] and originals() == before
    assert sum(original == "a/1.png" for original in contents().values()) >= 2


NAMES = st.text("./\\:aA _é|", max_size=6) | st.sampled_from(
    ["CON", "nul.x", "(Unsure)", "é" * 200]
)


@given(st.lists(NAMES.map(clean_tag).filter(bool), unique_by=str.casefold), st.sets(NAMES))
def test_names_are_distinct_and_valid_everywhere(tags, stems):
    folders, files = tag_folders(tags), file_names(f"{stem}.jpg" for stem in stems)
    for names in (folders, files):
        assert len(set(map(folded, names.values()))) == len(names)
    for part in [*files.values(), *(x for path in folders.values() for x in path.split("/"))]:
        assert part == part.strip(". ") != "" and not set(part) & set("/\\:|")
        assert len(part.encode()) <= 255 and part.lower() not in ("con", "nul.x", "(unsure)")


@pytest.mark.parametrize("place", ["album", "album/sorted"])
def test_copying_the_folders_into_the_collection_makes_no_guess_a_label(album, place):
    def labelled(**how):
        return {path for path, _ in read_source(album.workspace, "folders", **how).matched}

    album.export("folders", "out")
    for tag in "fox", "bird":
        shutil.copytree(f"out/{tag}", f"{place}/{tag}")
    Path(place, "bird/2.png").rename(f"{place}/fox/2.png")
    album.scan()
    prefix = f"{place}/".removeprefix("album/")
    assert labelled() == {"a/1.png", "b/1.png", f"{prefix}fox/2.png"}
    assert len(labelled(all_rows=True)) == len(labelled()) == 6
