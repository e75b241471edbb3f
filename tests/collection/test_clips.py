import json
import sys

import numpy as np
import pytest

from fewtag import Collection, load_model
from fewtag.core.patches import Patches
from fewtag.encode.base.blocks import pool_frames
from fewtag.learn.model.patches.frames import best_of_views
from fewtag.project import workspace
from fewtag.standalone import tagger
from tests.images.made import pages
from tests.made_clips import background, visit, write_clip
from tests.small_things import PatchColours, make_small_things, square_in
from tests.support import name_of, read_csv, read_given, write_csv

CLIPS = {f"{number}.mp4": number for number in range(100, 108)}


@pytest.fixture
def folder(tmp_path, monkeypatch, reads, own_cache):
    monkeypatch.setattr(workspace, "open_encoder", lambda *_, **__: PatchColours())
    rows = [(name_of(n), square_in(n)[0] or "(none)") for n in range(36)]
    write_csv(tmp_path / "labels.csv", rows)
    for name, number in CLIPS.items():
        write_clip(tmp_path / "card" / name, visit(number, number - 99.6))
    return make_small_things(tmp_path / "card", 48)


@pytest.mark.parametrize("detail", ["patches", "tiles"])
def test_one_second_of_ten_is_found_and_timed(cli, folder, tmp_path, detail):
    cli("tag", folder, "--labels", "labels.csv", "--detail", detail)
    cli("export", folder, "--format", "jsonl")
    for line in map(json.loads, (tmp_path / "export.jsonl").read_text().splitlines()):
        if number := CLIPS.get(line["path"]):
            assert {tag["name"] for tag in line["tags"]} == {square_in(number)[0]} - {None}
            assert all(0 <= tag["when"] - (number - 99.6) < 1 for tag in line["tags"])
        else:
            assert not any("when" in tag for tag in line["tags"])
    with Collection(folder) as collection:
        table = collection.pipeline.predictions().table
        times = {file.path: table.frame_times(row) for row, file in enumerate(table.files)}
    assert (times["100.mp4"], times["103.mp4"], times["000.png"]) == ([0, 1], [0], [])


def test_one_page_of_several_is_found_and_named(cli, folder, tmp_path, monkeypatch):
    frames = list(visit(100, 2.5, seconds=5))
    (folder / "stack.tif").write_bytes(pages(frames[:: len(frames) // 5]))
    (folder / "000.pdf").write_bytes(pages([background(1)], "PDF"))
    write_csv(tmp_path / "more.csv", [("000", "blue")])
    text = cli("tag", folder, "--labels", "labels.csv", "--report", "report.html").err
    assert "5 pages in 1 file" in text
    assert "page 4" in (tmp_path / "report.html").read_text()
    cli("export", folder, "--format", "jsonl")
    lines = map(json.loads, (tmp_path / "export.jsonl").read_text().splitlines())
    (tag,) = next(line["tags"] for line in lines if line["path"] == "stack.tif")
    assert (tag["name"], tag["page"], "when" in tag) == (square_in(100)[0], 4, False)
    with Collection(folder) as collection:
        collection.save_model("saved.model")
        assert collection.import_labels(tmp_path / "more.csv") == []
    monkeypatch.setattr(tagger, "open_encoder", lambda *_, **__: PatchColours())
    found = json.loads(cli("predict", "saved.model", folder / "stack.tif", "--json").out)
    assert [(x["page"], "when" in x) for x in found["images"][0]["tags"]] == [(4, False)]


def test_clips_are_labelled_and_exported_like_photos(cli, folder, tmp_path):
    background(1).save(folder / "live.jpg")
    write_clip(folder / "live.mov", visit(1, 0, seconds=3))
    (folder / "broken.avi").write_bytes(b"RIFF")
    write_csv(tmp_path / "more.csv", [("103.mp4", "red"), ("live", "blue;green")])
    labels = ("--labels", "labels.csv", "--labels", "more.csv")
    outcome = json.loads(cli("tag", folder, *labels, "--detail", "whole", "--json").out)
    assert outcome["images"] == 48 + len(CLIPS) + 1
    assert [problem["path"] for problem in outcome["skipped"]] == ["broken.avi"]
    given = read_given(tmp_path / "tags.csv")
    assert given["103.mp4"] == {"red"}
    assert given["live.jpg"] == given["live.mov"] == {"blue", "green"}
    cli("export", folder, "--format", "xmp", "--application", "lightroom")
    assert "red" in (folder / "103.mp4.xmp").read_text()
    assert "blue" in (folder / "live.xmp").read_text()


def test_a_saved_model_tags_clips_and_search_and_suggestions_find_them(
    cli, folder, tmp_path, monkeypatch
):
    monkeypatch.setattr(tagger, "open_encoder", lambda *_, **__: PatchColours())
    cli("tag", folder, "--labels", "labels.csv", "--save-model", "a.model")
    assert read_given(tmp_path / "tags.csv")["101.mp4"] == {"green"}
    clips = [folder / "101.mp4", (folder / "102.mp4").read_bytes(), folder / "103.mp4"]
    assert load_model(tmp_path / "a.model").predict(clips) == [["green"], ["blue"], []]
    assert "101.mp4,green" in cli("predict", "a.model", clips[0]).out
    outside = write_clip(tmp_path / "outside.mp4", visit(101, 6))
    assert "101.mp4" in cli("search", folder, "--like", outside, "-n", "1").out
    cli("suggest", folder, "-n", "99", "-o", "next.csv")
    assert {row["path"] for row in read_csv(tmp_path / "next.csv")} >= CLIPS.keys()


def test_a_long_clip_is_named_when_it_is_encoded(cli, tmp_path, reads, own_cache):
    for seconds in (110, 130):
        write_clip(tmp_path / "card" / f"{seconds}.mp4", [background(seconds)] * seconds, rate=1)
    suggest = "suggest", tmp_path / "card", "--encoder", "picsom"
    assert "a short visit can be missed: 130.mp4" in " ".join(cli(*suggest).err.split())
    assert "missed" not in cli(*suggest, "-o", "again.csv").err


def test_without_the_extra_the_clips_are_counted(cli, folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "av", None)
    summary = " ".join(cli("tag", folder, "--labels", "labels.csv").err.split())
    assert f"{len(CLIPS)} clips were left out. Reading clips needs the 'video' extra" in summary


def test_a_frame_unlike_the_rest_weighs_as_much_as_they_do():
    rng = np.random.default_rng(0)
    usual, rare = np.abs(rng.normal(size=(2, 256)))
    pooled = pool_frames(np.array([*(usual + rng.normal(0, 0.05, (9, 256))), rare]))
    shares = np.linalg.lstsq(np.array([usual, rare]).T, pooled)[0]
    assert shares == pytest.approx([0.5, 0.5], abs=0.1)


@pytest.mark.parametrize("frames", [4, 10, 32])
def test_a_long_clip_gains_nothing_by_chance(frames):
    views = np.zeros(frames, [("time", "f4")])
    views["time"] = range(frames)
    clip = Patches(views, np.array([0, frames]))
    noise = np.random.default_rng(0).normal(0, 0.25, (frames, 500))
    assert noise.max(0).mean() > 0.2
    assert abs(best_of_views(noise, clip).mean()) < 0.05
    noise[1] += 3
    assert best_of_views(noise, clip).mean() > 2.4
