from types import SimpleNamespace

import pytest
from PIL import Image, ImageDraw
from skimage import data as photographs

from fewtag.core.records import Box
from fewtag.images.rendering import Rendering
from fewtag.index.copies import copy_check


def check_over(folder, items):
    table = SimpleNamespace(
        files=[SimpleNamespace(path=path, pages=1) for path, _ in items],
        items=[SimpleNamespace(box=box) for _, box in items],
        rendering=Rendering(),
    )
    return copy_check(folder, table)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("copies")
    photo = Image.fromarray(photographs.astronaut())
    photo.save(folder / "photo.png")
    photo.save(folder / "resaved.jpg", quality=40)
    photo.resize((171, 171)).save(folder / "shrunk.jpg")
    photo.crop((40, 0, 512, 512)).save(folder / "reframed.jpg")
    ImageDraw.Draw(photo).ellipse((20, 20, 44, 44), fill="white")
    photo.save(folder / "visited.png")
    return folder


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("resaved.jpg", True),
        ("shrunk.jpg", True),
        ("reframed.jpg", False),
        ("visited.png", False),
        ("gone.jpg", False),
    ],
)
def test_a_copy_is_the_same_picture_throughout(folder, name, expected):
    assert check_over(folder, [("photo.png", None), (name, None)])(0, 1) is expected


def test_regions_are_compared_by_their_own_pixels(folder):
    box, other = Box(100, 100, 300, 300), Box(200, 200, 400, 400)
    are_copies = check_over(
        folder, [("photo.png", box), ("visited.png", box), ("photo.png", other)]
    )
    assert are_copies(0, 1)
    assert not are_copies(0, 2)


def test_frames_of_a_real_burst_are_not_copies(samples):
    media = samples / "camtrap" / "media"
    are_copies = check_over(media, [(file.name, None) for file in sorted(media.iterdir())])
    assert not any(are_copies(a, b) for a, b in [(0, 1), (0, 2), (1, 2)])
