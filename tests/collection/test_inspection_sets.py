"""Sets of good and faulty parts, with masks that show the faults."""

import numpy as np
import pytest
from PIL import Image

from fewtag import Collection, InputError
from fewtag.formats.read.sources.folders import labels_from_folders
from fewtag.images.masks import find_masks, marked_areas
from fewtag.watch.folder_watcher import FolderWatcher
from tests.collection.test_watching import next_change
from tests.support import name_of, picture, write_csv

MARK = (0.25, 0.5, 0.5, 0.75)
LAYOUTS = {
    "MVTec": ("cap/ground_truth/crack/0_mask.png", "cap/test/crack/0.png", "cap/train/good/0.png"),
    "MVTec 2": (
        "test_public/ground_truth/bad/0_mask.png",
        "test_public/bad/0.png",
        "train/good/0.png",
    ),
    "LOCO": ("ground_truth/missing/0/1.png", "test/missing/0.png", "train/good/0.png"),
    "VisA": (
        "pcb/Data/Masks/Anomaly/0.png",
        "pcb/Data/Images/Anomaly/0.JPG",
        "pcb/Data/Images/Normal/0.JPG",
    ),
    "BTAD": ("01/ground_truth/ko/0.png", "01/test/ko/0.bmp", "01/train/ok/0.bmp"),
    "Kolektor": ("kos01/Part0_label.bmp", "kos01/Part0.jpg", "kos02/Part0.jpg"),
    "namesakes": ("Crack/Imgs/0.png", "Crack/Imgs/0.jpg", "Fray/Imgs/0.jpg"),
    "JPEG": ("gt/crack/0.jpg", "crack/0.jpg", "good/0.jpg"),
    "splits": ("train/masks/0.png", "train/images/0.jpg", "test/images/0.jpg"),
}


def put(folder, path, image):
    (folder / path).parent.mkdir(parents=True, exist_ok=True)
    image.save(folder / path)
    return folder / path


def mask(value=255, mode="L"):
    values = np.zeros((64, 96), np.uint8)
    values[32:48, 24:48] = value
    return Image.fromarray(values).convert(mode)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_mask_is_found_with_its_image_but_a_photo_in_its_place_is_none(tmp_path, layout):
    path, image, _ = paths = LAYOUTS[layout]
    put(tmp_path, path, mask())
    assert find_masks(tmp_path, paths) == {path: image}
    assert find_masks(tmp_path, [path, "other.png"]) == {}
    put(tmp_path, path, picture(0))
    assert find_masks(tmp_path, paths) == {}


def test_one_mask_may_mark_all_of_its_image(tmp_path):
    masks = {f"ground_truth/flip/{n}_mask.png": f"test/flip/{n}.png" for n in range(3)}
    for number, path in enumerate(masks):
        put(tmp_path, path, mask() if number else Image.new("L", (96, 64), 255))
    assert find_masks(tmp_path, [*masks, *masks.values()]) == masks


@pytest.mark.parametrize(("value", "mode"), [(255, "1"), (1, "L"), (3, "P"), (255, "RGBA")])
def test_a_mask_marks_areas(tmp_path, value, mode):
    marked, empty = put(tmp_path, "a.png", mask(value, mode)), put(tmp_path, "b.png", mask(0))
    assert marked_areas([marked, empty, tmp_path / "gone.png"]) == (MARK,)


@pytest.mark.parametrize(
    ("paths", "tags"),
    [
        ("test/ko/0.bmp test/ok/0.bmp train/ok/0.bmp", [["ko"], [], []]),
        ("Data/Images/Anomaly/0.JPG Data/Images/Normal/0.JPG", [["Anomaly"], []]),
        (
            "can/test_public/bad/0.png can/train/good/0.png can/test_private/0.png",
            [["can|bad"], ["can"]],
        ),
    ],
)
def test_beside_masks_good_is_no_defect(paths, tags):
    assert [
        list(x.answers) for x in labels_from_folders(paths.split(), has_masks=True).rows
    ] == tags


def test_masks_are_no_items_and_point_at_the_defects(tmp_path, reads, own_cache):
    for number, path in enumerate(["train/good/0.png", "test/good/0.png", "test/crack/0.png"]):
        put(tmp_path, path, picture(number))
    put(tmp_path, "ground_truth/crack/0_mask.png", mask())
    with Collection(tmp_path, encoder="picsom") as collection:
        assert [x.path for x in collection.scan().skipped] == ["ground_truth/crack/0_mask.png"]
        collection.import_labels("folders")
        collection.encode()
        assert [(x.path, x.tag, x.value) for x in collection.labels()] == [
            ("test/crack/0.png", "crack", True),
            ("test/good/0.png", "crack", False),
            ("train/good/0.png", "crack", False),
        ]
        assert len(reads) == 3
        assert list(collection.workspace.log.pointers().values()) == [(MARK,)]


def test_one_class_alone_is_refused_under_a_single_label(cli, photos, tmp_path):
    rows = [(name_of(number), "good") for number in range(0, 12, 3)]
    (tmp_path / "tags.txt").write_text("good\nbad\n")
    tag = "tag", photos, "--encoder", "picsom", "--single-label", "--labels", "labels.csv"
    write_csv(tmp_path / "labels.csv", rows)
    for more in [], ["--tags", "tags.txt"]:
        assert "only one class" in cli(*tag, *more, status=2).err
    with Collection(photos, tmp_path / "state", encoder="picsom") as collection:
        collection.import_labels(dict(rows))
        collection.set_single_label()
        with pytest.raises(InputError, match="only one class"):
            collection.fit()
    write_csv(tmp_path / "labels.csv", [*rows, (name_of(1), "(none)"), (name_of(2), "(none)")])
    said = " ".join(cli(*tag, "--partial").err.split())
    assert "Labelled 6, with 4 yes and 2 no; 2 with none of the tags; 0 blank" in said


def test_a_mask_that_arrives_in_a_watched_folder_is_no_image(collection, photos):
    collection.scan()
    with FolderWatcher(collection.workspace, 0.2) as watcher:
        put(photos, "000_mask.png", mask())
        put(photos, "carnival_mask.png", picture(40))
        assert [file.path for file in next_change(watcher).images] == ["carnival_mask.png"]
