from fewtag.formats.read.folders import labels_from_folders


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
