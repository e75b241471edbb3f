import pytest

from fewtag.formats.read.sources.folders import labels_from_folders


def test_the_folder_is_the_tag():
    labels = labels_from_folders(
        [
            "top.jpg",
            "Fox/1.jpg",
            "fox/2.jpg",
            "bird/heron/3.jpg",
            "(none)/4.jpg",
            "Unsorted/a/5.jpg",
        ]
    )
    assert [(row.path, row.answers, row.none_apply) for row in labels.rows] == [
        ("Fox/1.jpg", {"Fox": True}, False),
        ("fox/2.jpg", {"Fox": True}, False),
        ("bird/heron/3.jpg", {"bird|heron": True}, False),
        ("(none)/4.jpg", {}, True),
    ]
    assert labels.tags == ["Fox", "bird|heron"]


@pytest.mark.parametrize(
    ("paths", "tags"),
    [
        ("train/cat/1.jpg test/cat/2.jpg Val2017/dog/3.jpg test/4.jpg", ["cat", "dog"]),
        ("cat/train/1.jpg cat/test/2.jpg", ["cat"]),
        ("train/cat/1.jpg train/train/2.jpg", ["cat", "train"]),
        ("train/1.jpg bus/2.jpg", ["train", "bus"]),
    ],
)
def test_the_splits_of_a_data_set_are_no_tags(paths, tags):
    assert labels_from_folders(paths.split()).tags == tags
