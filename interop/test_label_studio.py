"""Round trips through a real Label Studio: export, import there, correct, export, read back."""

import json
import shutil
import zipfile
from pathlib import Path

import pytest

from fewtag import Collection
from interop.label_studio import export, new_project, serving
from tests.support import make_photos, name_of, true_tags, write_csv

TAGS = ["red", "green", "blue"]


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FEWTAG_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield tmp_path_factory.mktemp("documents")


@pytest.fixture(scope="module")
def server(root, tmp_path_factory):
    with serving(root, tmp_path_factory.mktemp("label-studio")) as client:
        yield client


def opened(folder, state=None):
    return Collection(folder, state, encoder="picsom", jobs=1)


def answers(collection):
    found = {}
    for answer in collection.labels():
        found.setdefault(int(answer.path[:3]), {})[answer.tag] = answer.value
    return found


def sent(server, collection, control, tmp_path):
    """The project, and its tasks as the server holds them."""
    collection.export("labelstudio", tmp_path / "tasks.json")
    project = new_project(server, control, TAGS, collection.folder)
    tasks = json.loads((tmp_path / "tasks.json").read_text(encoding="utf-8"))
    server.post(f"/api/projects/{project}/import", json=tasks)
    held = json.loads(export(server, project, "JSON", tmp_path / "held.json").read_bytes())
    return project, sorted(held, key=lambda task: task["data"]["image"])


def choices(*tags):
    result = {"from_name": "tags", "to_name": "image", "type": "choices"}
    return {"result": [{**result, "value": {"choices": tags}}], "lead_time": 3.5}


def only(tag):
    return {other: other == tag for other in TAGS}


def test_a_round_trip_changes_just_what_a_reviewer_answered(server, root, tmp_path):
    photos = make_photos(root / "my photos", 9)
    labels = write_csv(tmp_path / "labels.csv", [(name_of(n), true_tags(n)[0]) for n in range(6)])
    with opened(photos) as collection:
        collection.import_labels(labels, partial=True)
        before = answers(collection)
        project, tasks = sent(server, collection, "Choices", tmp_path)
        for number, task in enumerate(tasks):
            shown = server.get(task["data"]["image"]).content
            assert shown == (photos / name_of(number)).read_bytes()
        collection.import_labels(tmp_path / "held.json")
        assert answers(collection) == before
        collection.forget("held.json")

    # One annotation is corrected, one gets a second opinion, and one guess is answered.
    server.patch(f"/api/annotations/{tasks[0]['annotations'][0]['id']}/", json=choices("blue"))
    server.post(f"/api/tasks/{tasks[1]['id']}/annotations/", json=choices("red"))
    server.post(f"/api/tasks/{tasks[7]['id']}/annotations/", json=choices("green"))
    for kind in "JSON", "JSON_MIN", "CSV", "TSV":
        with opened(photos, shutil.copytree(photos / ".fewtag", tmp_path / kind)) as collection:
            collection.import_labels(export(server, project, kind, tmp_path / f"back.{kind}"))
            expected = {**before, 0: only("blue"), 1: only("red"), 7: only("green")}
            assert answers(collection) == expected, kind


def test_regions_keep_their_boxes(server, root, tmp_path):
    photos = make_photos(root / "sheets", 4)
    rows = [(name_of(n), 8, 4, 56, 36, true_tags(n)[0]) for n in range(3)]
    header = ("path", "xmin", "ymin", "xmax", "ymax", "tags")
    with opened(photos) as collection:
        collection.import_labels(write_csv(tmp_path / "boxes.csv", rows, header))
        project, _ = sent(server, collection, "RectangleLabels", tmp_path)
    for kind in "JSON", "CSV":
        with opened(photos, tmp_path / kind) as collection:
            collection.import_labels(export(server, project, kind, tmp_path / "back"), regions=True)
            assert [(x.path, *x.box, x.tag) for x in collection.labels()] == rows, kind


@pytest.fixture(scope="module")
def uploaded(server, root):
    """Photos, and a project in which uploads of the first two each have a box."""
    photos = make_photos(root / "originals", 3)
    project = new_project(server, "RectangleLabels", TAGS, photos)
    for number in range(2):
        file = {name_of(number): (name_of(number), (photos / name_of(number)).read_bytes())}
        server.post(f"/api/projects/{project}/import", files=file)
    tasks = server.get("/api/tasks/", params={"project": project}).json()["tasks"]
    for task, tag in zip(sorted(tasks, key=lambda task: task["id"]), TAGS, strict=False):
        value = {
            "x": 25,
            "y": 25,
            "width": 50,
            "height": 50,
            "rotation": 0,
            "rectanglelabels": [tag],
        }
        result = {
            "from_name": "tags",
            "to_name": "image",
            "type": "rectanglelabels",
            "value": value,
        }
        result |= {"id": "box", "original_width": 96, "original_height": 64}
        server.post(
            f"/api/tasks/{task['id']}/annotations/", json={"result": [result], "lead_time": 2}
        )
    return photos, project


@pytest.mark.parametrize("kind", ["JSON", "JSON_MIN", "CSV", "COCO", "VOC", "YOLO"])
def test_uploads_label_their_originals_in_every_format(server, uploaded, tmp_path, kind):
    photos, project = uploaded
    source = export(server, project, kind, tmp_path / "export")
    if zipfile.is_zipfile(source):
        shutil.unpack_archive(source, source := Path(tmp_path, "unpacked"), "zip")
    with opened(photos, tmp_path / "state") as collection:
        assert collection.import_labels(source, regions=True) == []
        yeses = [(x.path, x.box, x.tag) for x in collection.labels() if x.value]
    assert yeses == [(name_of(n), (24, 16, 72, 48), TAGS[n]) for n in range(2)]
