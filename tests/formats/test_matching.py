from pathlib import Path, PurePosixPath

import pytest

from fewtag.core.records import LabelRow, Problem
from fewtag.formats.read.matching import PathMatcher

PATHS = [
    "top.jpg",
    "north/IMG_1.JPG",
    "south/IMG_1.JPG",
    "south/Ka\u0308se am See.jpg",
    "south/2019/000123.jpg",
    "case/a.jpg",
    "case/A.jpg",
    "pair/shot.jpg",
    "pair/shot.CR2",
    "both/x.jpg",
    "both/x.png",
]


class Folder(PurePosixPath):
    """Has no method that could touch the disk."""

    def absolute(self):
        return self


@pytest.fixture
def matcher():
    return PathMatcher(PATHS, Folder("/data/photos"))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("north/IMG_1.JPG", "north/IMG_1.JPG"),
        ("./north//img_1.jpg", "north/IMG_1.JPG"),
        ("Käse\u00a0am\u202fSee.jpg", "south/Ka\u0308se am See.jpg"),
        ("south\\IMG_1.JPG", "south/IMG_1.JPG"),
        ("south/IMG_1", "south/IMG_1.JPG"),
        ("photos/top.jpg", "top.jpg"),
        ("../photos/top.jpg", "top.jpg"),
        ("/data/photos/north/IMG_1.JPG", "north/IMG_1.JPG"),
        ("C:\\Users\\Ann\\Pictures\\south\\IMG_1.JPG", "south/IMG_1.JPG"),
        ("\\\\nas\\share\\top.jpg", "top.jpg"),
        ("file:///home/ann/south/K%C3%A4se%20am%20See.jpg", PATHS[3]),
        ("https://example.invalid/top.jpg?size=2", "top.jpg"),
        ("Käse am See.jpg", PATHS[3]),
        ("Käse_am_See.jpg", PATHS[3]),
        ("000123", "south/2019/000123.jpg"),
        ("2019/000123.jpg", "south/2019/000123.jpg"),
        ("case\\A.jpg", "case/A.jpg"),
        ("shot", "pair/shot.jpg"),
    ],
)
def test_spellings_of_a_path(matcher, text, expected):
    assert matcher.match(text) == expected


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("IMG_1.JPG", "fits both north/IMG_1.JPG and south/IMG_1.JPG"),
        ("x", "fits both both/x.jpg and both/x.png"),
        ("CASE/a.JPG", "fits both case/a.jpg and case/A.jpg"),
        ("north/000123.jpg", "no such image; the nearest is south/2019/000123.jpg"),
        ("north/top.jpg", "no such image; the nearest is top.jpg"),
        ("D:/old/north/top.jpg", "no such image; the nearest is top.jpg"),
        ("north/IMG_2.JPG", "no such image; the nearest is north/IMG_1.JPG"),
        ("top.png", "no such image; the nearest is top.jpg"),
        ("../top.jpg", "lies outside the folder; the nearest is top.jpg"),
        ("north/../../other/top.jpg", "lies outside the folder; the nearest is top.jpg"),
        ("/data/other/top.jpg", "lies outside the folder; the nearest is top.jpg"),
        (
            "https://example.invalid/q",
            "no image has the name in this URL, and URLs are never fetched",
        ),
        ("", "no such image"),
    ],
)
def test_nothing_is_guessed(matcher, text, reason):
    assert matcher.match(text) == Problem(text, reason)


def match_all(matcher, texts, base=None):
    return matcher.match_rows([LabelRow(text, {}) for text in texts], base)


def test_paths_from_two_folders_do_not_land_on_one_image(matcher):
    east, west, own = match_all(
        matcher, ["D:/east/top.jpg", "D:/west/top.jpg", "D:/photos/top.jpg"]
    )
    assert "different folders fit top.jpg" in east.reason
    assert west.path == "D:/west/top.jpg"
    assert own == "top.jpg"
    assert match_all(matcher, ["D:/east/top.jpg", "d:\\east\\top"]) == ["top.jpg"] * 2


def test_an_empty_folder():
    assert PathMatcher([], Folder("/a")).match("b.jpg") == Problem("b.jpg", "no such image")


def test_another_cameras_file_of_the_same_name_is_not_ours():
    matcher = PathMatcher(["1.jpg", "8.jpg"], Folder("/home/me/cam1"))
    own, other = match_all(matcher, [r"D:\Traps\cam1\1.jpg", r"D:\Traps\cam2\8.jpg"])
    assert (own, other.reason) == ("1.jpg", "lies outside the folder")


def matches(images, texts, folder=Path("/nowhere/photos"), base=None, gone=()):
    found = match_all(PathMatcher(images.split(), folder, gone), texts.split(), base)
    return " ".join("-" if isinstance(path, Problem) else path for path in found)


@pytest.mark.parametrize(
    "spelling",
    [
        "/data/local-files/?d=mount/{}.jpg",
        "data/set1/{}.jpg",
        "/data/upload/3/0a1b2c3d-{}.jpg",
        "..\\..\\label-studio\\media\\upload\\4\\0a1b2c3d-{}.jpg",
        "images/0a1b2c3d__{}.jpg",
        "http://localhost:8080/data/upload/3/12345678-{}.jpg",
        "{}_jpg.rf.0123456789abcdef0123456789abcdef.jpg",
        "s3://bucket/set/{}.jpg",
    ],
)
def test_another_tools_mount_store_or_prefix_is_no_obstacle(spelling):
    assert matches("a.jpg b.jpg", " ".join(map(spelling.format, "abc"))) == "a.jpg b.jpg -"


@pytest.mark.parametrize(
    ("images", "texts", "expected"),
    [
        ("1.jpg 2.jpg s/1.jpg", "s/1.jpg n/2.jpg", "s/1.jpg -"),
        ("1.jpg s/1.jpg", "D:/t/s/1.jpg D:/t/n/1.jpg", "s/1.jpg -"),
        ("1.jpg 2.jpg old/1.jpg old/2.jpg old/3.jpg", "1.jpg 2.jpg 3.jpg", "1.jpg 2.jpg -"),
        ("n/1.jpg n/2.jpg s/1.jpg s/2.jpg s/3.jpg", "1.jpg 2.jpg 3.jpg", "- - -"),
        ("0a1b2c3d-1.jpg 2.jpg", "0a1b2c3d-1.jpg 1a1b2c3d-2.jpg", "0a1b2c3d-1.jpg -"),
        ("1.jpg", "0a1b2c3d-1.jpg 1a1b2c3d-1.jpg", "- -"),
        ("1.jpg", "20240501-1.jpg", "-"),
    ],
)
def test_a_row_whose_photo_is_gone_does_not_fall_to_a_namesake(images, texts, expected):
    assert matches(images, texts) == expected


def test_a_path_that_once_held_a_file_means_that_file():
    assert matches("old/3.jpg", "3.jpg") == "old/3.jpg"
    assert matches("old/3.jpg", "3.jpg", gone=["3.jpg"]) == "-"
    assert matches("3.jpg", "north/3.jpg", gone=["north/3.jpg"]) == "-"


def test_paths_are_first_relative_to_the_label_file(tmp_path):
    images = "1.jpg 2.jpg n/1.jpg n/x/3.jpg s/1.jpg s/3.jpg s/4.jpg"
    north = {"folder": tmp_path, "base": tmp_path / "n"}
    assert matches(images, "1.jpg 2.jpg 3.jpg ../s/4.jpg", **north) == "n/1.jpg - n/x/3.jpg s/4.jpg"
    # A list of the whole folder, which was saved in one of its subfolders.
    assert matches(images, images, **north) == images


def test_labels_that_lie_beside_other_pictures_are_about_those(tmp_path):
    for folder, content in {"train": "one", "test": "another", "copy": "one"}.items():
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "1.jpg").write_text(content)
    assert matches("1.jpg", "1.jpg", tmp_path / "test", tmp_path / "train") == "-"
    assert matches("1.jpg", "train/1.jpg", tmp_path / "test", tmp_path) == "-"
    assert matches("1.jpg", "1.jpg", tmp_path / "copy", tmp_path / "train") == "1.jpg"


def test_a_row_may_leave_out_the_folders_of_a_card():
    north, south = "north/DCIM/100MEDIA", "south/DCIM/100MEDIA"
    paths = [f"{north}/{n}.JPG" for n in (1, 2, 3)] + [f"{south}/1.JPG", "north/101MEDIA/2.JPG"]
    matcher = PathMatcher(paths, Folder("/data/traps"), gone=["north/3.JPG"])
    texts = ["north/1.JPG", "south\\1", "north/2.JPG", "north/3.JPG", "south/3.JPG"]
    first, second, twice, gone, absent = matcher.match_rows([LabelRow(x, {}) for x in texts])
    assert (first, second) == (f"{north}/1.JPG", f"{south}/1.JPG")
    assert "fits both" in twice.reason and "gone" in gone.reason and "no such" in absent.reason
