import os
import sys
import unicodedata

import pytest

from fewtag.core.errors import InputError
from fewtag.core.records import FoundFile, Problem
from fewtag.images.find import find_images, raw_companions

needs_links = pytest.mark.skipif(os.name == "nt", reason="making links needs a privilege")


def make(folder, *paths):
    for path in paths:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(b"bytes")


def found(folder, **options):
    files, problems = find_images(folder, **options)
    return [file.path for file in files], dict(problems)


def test_lists_images_in_order_with_size_and_time(tmp_path):
    make(tmp_path, "b/x.JPG", "a/x.JPG", "c.webp", "c.xmp", "notes.txt", "jpg", "d.jpg/e.CR3")
    os.utime(tmp_path / "c.webp", ns=(0, 1_500_000_000))
    assert found(tmp_path) == (["a/x.JPG", "b/x.JPG", "c.webp", "d.jpg/e.CR3"], {})
    assert find_images(tmp_path)[0][2] == FoundFile("c.webp", 5, 1_500_000_000)


@pytest.mark.parametrize(
    "path",
    [
        "._a.jpg",
        "@eaDir/a.jpg/SYNOPHOTO_THUMB_M.jpg",
        "#recycle/a.jpg",
        "x/#snapshot/a.jpg",
        ".thumbnails/a.jpg",
        ".fewtag/a.jpg",
        "__MACOSX/a.jpg",
        "$Recycle.Bin/a.jpg",
        "state/a.jpg",
    ],
)
def test_housekeeping_is_left_out(tmp_path, path):
    make(tmp_path, "kept.jpg", path)
    assert found(tmp_path, leave_out=[tmp_path / "state"]) == (["kept.jpg"], {})


@pytest.mark.parametrize(
    ("package", "owner"),
    [
        ("Photos Library.photoslibrary", "Apple Photos"),
        ("x/Catalog Previews.LRDATA", "Lightroom"),
        ("shoot/CaptureOne", "Capture One"),
    ],
)
def test_an_applications_package_is_left_alone_and_named(tmp_path, package, owner):
    make(tmp_path, "kept.jpg", f"{package}/previews/a.jpg")
    assert found(tmp_path) == (["kept.jpg"], {package: f"it belongs to {owner}, and is left alone"})


def test_a_hidden_folder_that_is_also_the_state_folder_can_be_the_one_asked_for(tmp_path):
    make(tmp_path, ".photos/a.jpg")
    assert found(tmp_path / ".photos", leave_out=[tmp_path / ".photos"]) == (["a.jpg"], {})


@pytest.mark.parametrize(
    ("glob", "gone"),
    [
        ("*.png", {"2020/b.PNG"}),
        ("raw", {"raw/c.jpg", "2020/raw/d.jpg"}),
        ("**/raw/**", {"raw/c.jpg", "2020/raw/d.jpg"}),
        ("./raw/", {"raw/c.jpg"}),
        ("2020\\raw", {"2020/raw/d.jpg"}),
        ("2020/*", {"2020/b.PNG", "2020/raw/d.jpg"}),
    ],
)
def test_exclude(tmp_path, glob, gone):
    everything = {"straw.jpg", "2020/b.PNG", "raw/c.jpg", "2020/raw/d.jpg"}
    make(tmp_path, *everything)
    assert set(found(tmp_path, exclude=[glob, "nothing"])[0]) == everything - gone


def test_decomposed_names_stay_as_on_disk_and_match_composed_globs(tmp_path):
    name = unicodedata.normalize("NFD", "Výlet/a.jpg")
    make(tmp_path, name)
    assert found(tmp_path)[0] == [name]
    assert found(tmp_path, exclude=["Výlet"])[0] == []


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_names_that_are_not_utf8_are_reported_in_printable_form(tmp_path):
    make(tmp_path, "a.jpg", os.fsdecode(b"caf\xe9.jpg"), os.fsdecode(b"\xe9t\xe9/b.jpg"))
    reason = "the name is not valid UTF-8: rename it"
    assert found(tmp_path) == (["a.jpg"], {r"caf\xe9.jpg": reason, r"\xe9t\xe9": reason})


@needs_links
def test_what_is_no_image_file_is_reported_and_the_walk_goes_on(tmp_path):
    photos = tmp_path / "photos"
    make(tmp_path, "photos/z/a.jpg", "outside.jpg")
    (photos / "empty.jpg").touch()
    os.mkfifo(photos / "pipe.jpg")
    (photos / "broken.jpg").symlink_to("gone.jpg")
    (photos / "self.jpg").symlink_to("self.jpg")
    (photos / "z/top").symlink_to("..")
    (photos / "above").symlink_to("..")
    assert found(photos) == (
        ["z/a.jpg"],
        {
            "empty.jpg": "the file is empty",
            "pipe.jpg": "not a regular file",
            "broken.jpg": "a broken link",
            "self.jpg": "a link loop",
            "z/top": "a link loop",
            "above": "a link loop",
        },
    )


@needs_links
def test_links_are_followed_but_nothing_is_listed_twice(tmp_path):
    photos = tmp_path / "photos"
    make(tmp_path, "photos/z/a.jpg", "drive/deep/b.jpg", "c.jpg")
    links = {
        "alias": "z",
        "alias.jpg": "z/a.jpg",
        "c.jpg": "../c.jpg",
        "d1": "../drive/deep",
        "d2": "../drive",
    }
    for link, target in links.items():
        (photos / link).symlink_to(target)
    assert found(photos) == (
        ["c.jpg", "d1/b.jpg", "z/a.jpg"],
        {
            "alias": "a link to z/, which is listed already",
            "alias.jpg": "a link to z/a.jpg, which is listed already",
        },
    )


def test_an_unreadable_folder_is_reported(tmp_path, monkeypatch):
    make(tmp_path, "locked/a.jpg", "open/b.jpg")
    scandir = os.scandir

    def refuse(path):
        if path.name == "locked":
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refuse)
    files, problems = find_images(tmp_path)
    assert [file.path for file in files] == ["open/b.jpg"]
    assert problems == [Problem("locked", "cannot read the folder: Permission denied")]


def test_a_missing_folder_is_an_error_and_not_an_empty_collection(tmp_path):
    with pytest.raises(InputError, match="cannot read the folder"):
        find_images(tmp_path / "unplugged")


def test_raw_companions():
    paths = ["a.CR2", "A.jpg", "a.heic", "b.dng", "b.HEIC", "c.nef", "c.png", "x/c.jpg", "x/a.cr2"]
    assert raw_companions(iter(paths)) == {"a.CR2": "A.jpg", "b.dng": "b.HEIC"}
