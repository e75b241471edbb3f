"""The routes, over real HTTP."""

import io
import json
import shutil
import threading
from itertools import islice

import httpx
import pytest
from PIL import ExifTags, Image

from fewtag import Collection
from fewtag.core.errors import InputError
from fewtag.export.registry import FORMATS, XMP
from fewtag.index import encoding
from fewtag.index.reading import process_files
from fewtag.pipeline.model import read_model
from fewtag.pipeline.predicting import Predictions
from fewtag.review.live import background_fitter, thresholds
from fewtag.review.live.background_encoder import BackgroundEncoder
from fewtag.review.live.index import shortlists
from fewtag.review.web import pictures
from tests.review.serving import Colours, served, shows, wait_for
from tests.support import name_of, picture, true_tags, write_csv, write_labels


def download(api, format):
    return api.http.get(f"download/{format}").raise_for_status().content.decode("utf-8-sig")


def test_only_the_page_itself_gets_in(api):
    image = f"images/{api.ids()['000.png']}/small.jpg"
    with httpx.Client(base_url=api.root, trust_env=False) as bare:
        for path in ("", "api/status", f"api/{image}", "api/download/labels", "docs"):
            assert bare.get(path).status_code == 403
            assert bare.get(path, params={"token": "é" + api.token[1:]}).status_code == 403
        assert bare.post("api/tags/add", json={"names": ["red"]}).status_code == 403
        assert bare.get("static/%2e%2e/guard.py").status_code == 404
        page = bare.get(api.url)
    assert "default-src 'self'" in page.headers["content-security-policy"]
    for headers in ({"host": "example.test"}, {"host": "localhost.test"}, {"origin": "null"}):
        assert api.http.post("tags/add", json={"names": ["x"]}, headers=headers).status_code == 403
    assert api.get("overview")["tags"] == []
    assert api.http.get(image, headers={"origin": api.root.rstrip("/")}).status_code == 200


def test_bad_requests_are_told_why_and_store_nothing(api):
    first = api.ids()["000.png"]
    assert api.http.get("images/000.png/small.jpg").status_code == 400
    assert "no tag 'red'" in api.post("grid", 400, tag="red")["error"]
    assert "needs a name" in api.post("tags/add", 400, names=["red", " | "])["error"]
    assert "empty" in api.post("rank", 400, by="text", query=" ")["error"]
    for answers in ({}, {first: {"red": "no"}}, {first: {"red": True}, "9999": {"red": True}}):
        assert api.save(answers, status=400)["error"]
    assert "no tags" in api.http.get("download/tags").json()["error"]
    assert api.get("history") == api.get("overview")["tags"] == []


def test_a_new_tag_has_guesses_before_any_refit(photos, use_encoder, monkeypatch):
    with served(photos) as api:
        api.settle()
        monkeypatch.setattr("fewtag.review.live.background_fitter.PAUSE_SECONDS", 3600)
        assert api.post("tags/add", names=[" Dark  green", "dark green"]) == ["Dark green"] * 2
        cards = api.cards("Dark green", n=10)
        assert api.tag("Dark green")["given"] is None
        assert all(shows(card["path"], "green") for card in cards)

        api.save({card["id"]: {"Dark green": False} for card in cards})
        again = api.cards("Dark green", "answered", n=10)
        assert max(c["probability"] for c in again) < min(c["probability"] for c in cards)


def test_guesses_from_a_name_that_says_little_are_called_so(api, monkeypatch):
    monkeypatch.setattr("fewtag.learn.model.fitting.names_fit", lambda *_: False)
    api.post("tags/add", names=["red"])
    api.settle()
    assert api.post("grid", tag="red")["basis"] == "unfit name"
    assert api.tag("red")["advice"] == "Its name says little"
    api.answer_truly("red", api.cards("red", n=10))
    assert api.post("grid", tag="red")["basis"] == "answers"
    assert api.tag("red")["advice"] != "Its name says little"


def test_an_encoder_without_text_learns_from_picked_examples(photos, use_encoder):
    use_encoder(Colours())
    with served(photos) as api:
        api.post("tags/add", names=["striped"])
        api.settle()
        assert api.post("grid", tag="striped")["basis"] == "nothing"
        for _ in range(2):
            api.answer_truly("striped", api.cards("striped", n=12))
        api.settle()
        assert all(
            shows(card["path"], "striped") for card in api.cards("striped", "confident", n=8)
        )
        assert "reads no text" in api.post("rank", 400, by="text", query="red")["error"]


def test_views_leave_out_what_is_answered_or_skipped(api):
    api.post("tags/add", names=["red"])
    answered = api.cards("red", n=20)
    api.answer_truly("red", answered)
    skipped = [card["id"] for card in api.cards("red", n=5)]
    for view in ("teach", "confident", "borderline"):
        ids = [card["id"] for card in api.cards("red", view, n=200, skip=skipped)]
        assert len(ids) == len(set(ids)) == 90 - len(answered) - len(skipped)
        assert not {*ids} & {*skipped, *(card["id"] for card in answered)}
    shown = {card["path"]: card["answer"] for card in api.cards("red", "answered", n=200)}
    assert shown == {card["path"]: shows(card["path"], "red") for card in answered}


def test_a_retried_save_counts_once_and_can_be_undone_and_redone(api):
    answers = {api.ids()["000.png"]: {"red": True}}
    api.post("tags/add", names=["red"])
    saved = api.save(answers, token="same token")
    assert api.save(answers, token="same token") == saved
    assert [entry["note"] for entry in api.get("history")[:-1]] == ["000.png: red, yes"]
    for _ in range(2):
        api.post("undo", action=saved["action"])
    assert api.tag("red")["yes"] == 0
    api.post("redo", action=saved["action"])
    assert api.tag("red")["yes"] == 1


def test_only_random_images_give_an_estimate(api, photos):
    api.post("tags/add", names=["red", "striped"])
    api.answer_truly("red", api.cards("red", n=40))
    api.settle()
    overview = api.get("overview")
    assert overview["estimate"] is None and overview["agreement"] > 0.8
    drawn = [found["card"] for found in api.post("browse", by="random", n=50)]
    tags = ("red", "striped")
    api.save({c["id"]: {t: shows(c["path"], t) for t in tags} for c in drawn}, occasion="random")
    api.settle()
    overview = api.get("overview")
    assert overview["random"] == 50 and overview["estimate"]["value"] > 0.8
    assert overview["rounds"][-1]["labelled"] == overview["labelled"]
    assert "striped" in overview["last_round"][-1]
    with Collection(photos) as other:
        assert {a.path for a in other.labels() if a.random} == {card["path"] for card in drawn}
    assert api.post("browse", by="random", n=1)[0]["card"] not in drawn
    api.post("tags/add", names=["blue"])
    assert api.post("browse", by="random", n=1)[0]["card"] == drawn[0]
    assert api.get("overview")["tags"][0]["name"] == "blue"


def test_a_mistake_is_shown_until_it_has_had_a_second_look(api):
    ids = api.ids()
    api.save({id: {"red": shows(path, "red") != (path == "007.png")} for path, id in ids.items()})
    api.settle()
    assert api.cards("red", "mistakes")[0]["path"] == "007.png"
    api.save({ids["007.png"]: {"red": True}}, occasion="second look")
    api.settle()
    assert "007.png" not in [card["path"] for card in api.cards("red", "mistakes")]


def test_a_threshold_is_previewed_then_counted_and_downloaded(api):
    api.post("tags/add", names=["red"])
    api.answer_truly("red", api.cards("red", "borderline", n=8))
    api.settle()
    chances = sorted(card["probability"] for card in api.cards("red", n=200))
    threshold = (chances[9] + chances[10]) / 2
    cut = api.post("threshold", tag="red", threshold=threshold, n=3)
    assert [card["probability"] for card in cut["below"]] == pytest.approx(chances[9:6:-1], 1e-4)
    assert [card["probability"] for card in cut["above"]] == pytest.approx(chances[10:13], 1e-4)
    assert api.tag("red")["given"] != cut["given"]
    api.post("tags/threshold", tag="red", threshold=threshold)
    api.settle()
    assert api.tag("red")["given"] == cut["given"] == download(api, "tags").count(",red")


def test_a_threshold_is_estimated_from_a_few_images_until_the_model_is_validated(
    api, may_validate, monkeypatch
):
    api.post("tags/add", names=["red"])
    api.settle()
    may_validate.clear()
    monkeypatch.setattr(background_fitter, "PAUSE_SECONDS", 3600)
    monkeypatch.setattr(thresholds, "SAMPLE", 40)
    monkeypatch.setattr(shortlists, "REACH", 10)
    ids = list(api.ids().items())
    api.save({id: {"red": shows(path, "red")} for path, id in ids[:21]})
    scored, score = set(), Predictions.probabilities
    monkeypatch.setattr(
        Predictions, "probabilities", lambda self, rows: scored.update(rows) or score(self, rows)
    )

    def cut(**query):
        return api.post("threshold", tag="red", **query)

    estimate = cut()
    assert not estimate["exact"] and estimate["above"] and estimate["below"]
    assert estimate["given"] == pytest.approx(30, abs=8)
    # The sample stands for all that are unanswered: these are all but the noes, and the yeses.
    assert [cut(threshold=x)["given"] for x in (0, 1)] == [90 - 14, 7]
    assert len(scored) <= 50

    # Asking has cut the background's pause short.
    may_validate.set()
    wait_for(lambda: cut()["exact"])
    assert cut()["given"] == download(api, "tags").count(",red")
    assert not cut(threshold=0.1234)["exact"]


def test_the_overviews_figures_follow_a_persons_own_threshold(api):
    cards = [found["card"] for found in api.post("browse", by="random", n=60)]
    api.save({x["id"]: {"red": shows(x["path"], "red")} for x in cards}, occasion="random")
    api.settle()
    assert api.tag("red")["advice"] == "Good"
    api.post("tags/threshold", tag="red", threshold=0)
    share = sum(shows(card["path"], "red") for card in cards) / len(cards)
    assert api.tag("red")["precision"]["value"] == pytest.approx(share)
    assert api.tag("red")["advice"] == "Often wrong"
    api.post("tags/threshold", tag="red", threshold=1)
    overview = api.get("overview")
    assert (overview["tags"][0]["recall"]["value"], overview["estimate"]["value"]) == (0, 0)
    assert overview["tags"][0]["advice"] == "Misses many"


def test_renaming_merging_and_deleting_keep_the_answers(api):
    ids = api.ids()
    api.save({ids["000.png"]: {"red": True, "ruby": False}, ids["003.png"]: {"ruby": True}})
    assert "already" in api.post("tags/edit", 400, tag="red", name="Ruby", description="x")["error"]
    assert api.tag("red")["description"] == ""
    assert api.post("tags/edit", tag="red", name="warm|red") == "warm|red"
    api.post("tags/merge", tag="ruby", into="warm|red")
    api.post("tags/delete", tag="warm")
    assert api.get("overview")["tags"] == []
    api.post("tags/add", names=["warm|red"])
    assert (api.tag("warm|red")["yes"], api.tag("warm")["yes"]) == (2, 2)


def test_search_and_the_images_most_alike(api):
    ids = api.ids()

    def paths(by, query):
        found = api.post("browse", by=by, query=query) if by == "path" else api.rank(by, query, 10)
        return [one["card"]["path"] for one in found]

    assert all(shows(path, "blue") for path in paths("text", "blue"))
    assert paths("path", "042.PNG") == ["042.png"]
    assert {(*true_tags(int(p[:3])),) for p in paths("example", ids["001.png"])[:5]} == {
        ("green", "striped")
    }
    api.save({ids[name_of(n)]: dict.fromkeys(true_tags(n), True) for n in range(6)})
    detail = api.get(f"images/{ids['007.png']}")
    assert detail["alike"][0]["card"]["path"] == "001.png"
    assert detail["alike"][0]["yes"] == ["green", "striped"]


def test_downloads_hold_the_latest_answer_and_match_the_library(api, photos):
    api.post("tags/add", names=["red", "=1+1"])
    api.settle()
    api.save({api.ids()["001.png"]: {"red": True}})
    lines = map(json.loads, download(api, "jsonl").splitlines())
    given = {line["path"]: {tag["name"] for tag in line["tags"]} for line in lines}
    assert "red" in given["001.png"]
    with Collection(photos) as other:
        assert given == {item.path: {tag.name for tag in item.tags} for item in other.predict()}
    assert "001.png,red,yes" in download(api, "labels")
    assert len(download(api, "scores").splitlines()) == 91


def test_a_run_beside_the_page_is_noticed(api, photos, tmp_path, monkeypatch):
    monkeypatch.setattr("fewtag.review.live.background_encoder._OTHERS_SECONDS", 0)
    api.save({api.ids()["000.png"]: {"mine": True}})
    picture(90).save(photos / name_of(90))
    with Collection(photos) as other:
        other.import_labels(write_labels(tmp_path / "labels.csv", range(1, 13)))
        other.fit()
    assert (api.tag("red")["yes"], api.tag("mine")["yes"]) == (4, 1)
    wait_for(lambda: api.get("status")["items"] == 91)


def test_the_page_works_while_the_rest_is_encoded(photos, use_encoder, monkeypatch):
    with Collection(photos) as earlier:
        earlier.encode(limit=5)
    go_on = threading.Event()
    held, newer_table = threading.Event(), BackgroundEncoder.newer_table

    def held_up(job, tasks, **_options):
        yield process_files(job, list(islice(tasks, 40)))
        held.set()
        go_on.wait()
        yield process_files(job, list(tasks))

    monkeypatch.setattr(encoding, "run_tasks", held_up)
    # The worst order: the first five images are taken up only when 40 more are done.
    monkeypatch.setattr(
        BackgroundEncoder, "newer_table", lambda self: held.is_set() and newer_table(self)
    )
    with served(photos) as api:
        try:
            wait_for(lambda: api.get("status")["items"] > 32)
            api.post("tags/add", names=["red"])
            cards = api.cards("red", n=10)
            api.answer_truly("red", cards)
            status = api.get("status")
            assert status["items"] <= 45 and status["encoding"]["total"] == 85
        finally:
            go_on.set()
        api.settle()
        assert api.get("status")["items"] == 90
        assert api.get("overview")["labelled"] == len(cards)


def test_a_burst_is_one_stack_but_for_a_frame_that_is_answered(photos, use_encoder):
    for frame in range(4):
        image, exif = picture(300), Image.Exif()
        image.putpixel((frame, 0), (0, 0, 0))
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = (
            f"2020:01:01 10:00:0{frame}"
        )
        image.save(photos / f"burst-{frame}.jpg", quality=100, exif=exif)
    with served(photos) as api:
        api.settle()
        api.save({api.ids()["burst-2.jpg"]: {"red": True}})
        stacks = api.post("grid", tag="red", view="confident", n=200)["stacks"]
    bursts = [sorted(c["path"] for c in s) for s in stacks if s[0]["path"].startswith("burst")]
    assert bursts == [["burst-0.jpg", "burst-1.jpg", "burst-3.jpg"]]


def test_without_capture_times_only_copies_share_a_tile(photos, use_encoder):
    # The encoder takes these for one picture, as a real one does with two parachutes.
    for name, colour in (("white", (255, 255, 255)), ("yellow", (255, 255, 150))):
        image = picture(300)
        image.paste(colour, (40, 20, 46, 26))
        image.save(photos / f"x-{name}.png")
    image.save(photos / "x-yellow copy.jpg", quality=95)
    with served(photos) as api:
        api.post("tags/add", names=["red"])
        api.settle()
        stacks = api.post("grid", tag="red", view="confident", n=200)["stacks"]
    found = sorted(sorted(c["path"] for c in s) for s in stacks if s[0]["path"].startswith("x-"))
    assert found == [["x-white.png"], ["x-yellow copy.jpg", "x-yellow.png"]]


@pytest.fixture
def one_capture_time(photos):
    """Named before `api`. With no time at all, there would be no event to download."""
    exif = Image.Exif()
    exif[ExifTags.Base.DateTime] = "2024:05:06 22:00:00"
    picture(0).save(photos / name_of(0), exif=exif)


def test_every_format_can_be_downloaded(one_capture_time, api, tmp_path):
    coco = pytest.importorskip("pycocotools.coco")
    api.save({id: {"red": shows(path, "red")} for path, id in list(api.ids().items())[:30]})
    offers = {offer["format"]: offer["in_place"] for offer in api.get("downloads")}
    assert offers.keys() >= FORMATS.keys() - {XMP}
    assert [format for format, in_place in offers.items() if in_place] == ["folders"]
    downloads = offers.keys() - {"camtrap-dp", "folders"}
    replies = {format: api.http.get(f"download/{format}") for format in downloads}
    assert {format: x.text for format, x in replies.items() if x.status_code != 200} == {}
    assert "no capture time" in replies["events"].headers["fewtag-notes"]
    assert len(replies["suggestions"].text.splitlines()) == 51
    (tmp_path / "a.model").write_bytes(replies["model"].content)
    assert read_model(tmp_path / "a.model").names == ["red"]

    (tmp_path / "coco.json").write_bytes(replies["coco"].content)
    read = coco.COCO(tmp_path / "coco.json")
    red = read.loadImgs(read.getImgIds(catIds=read.getCatIds(catNms=["red"])))
    assert sorted(image["file_name"] for image in red) == list(map(name_of, range(0, 90, 3)))

    assert api.http.get("download/events", params={"token": api.token, "gap": 5}).is_success
    assert api.get("download-options") == {"timezone": None, "gap": 5}
    assert api.http.get("download/events", params={"token": api.token, "gap": ""}).is_success
    assert api.get("download-options")["gap"] is None


def test_regions_are_shown_as_crops_and_answered_by_box(photos, use_encoder, tmp_path):
    rows = [(name_of(n), 10, 4, 40, 64, true_tags(n)[0]) for n in range(9)]
    header = ("path", "xmin", "ymin", "xmax", "ymax", "tags")
    with Collection(photos) as collection:
        collection.import_labels(write_csv(tmp_path / "boxes.csv", rows, header))
    with served(photos) as api:
        api.settle()
        region = api.ids()["001.png"]
        replies = [api.http.get(f"images/{region}/{size}.jpg") for size in ("small", "whole")]
        api.save({region: {"new": True}})
        assert "001.png,10,4,40,64,new,yes" in download(api, "labels")
    assert [Image.open(io.BytesIO(reply.content)).size for reply in replies] == [(30, 60), (96, 64)]


def test_thumbnails_are_made_once_and_a_lost_file_is_said_so(api, photos, monkeypatch, unwatched):
    ids = api.ids()
    first = api.http.get(f"images/{ids['000.png']}/small.jpg").raise_for_status()
    monkeypatch.delattr(pictures, "thumbnail")
    assert api.http.get(f"images/{ids['000.png']}/small.jpg").content == first.content
    shutil.move(photos / "001.png", photos.parent)
    lost = api.http.get(f"images/{ids['001.png']}/small.jpg")
    assert (lost.status_code, lost.headers["cache-control"]) == (404, "no-store")


def test_an_unknown_encoder_fails_before_anything_is_served(photos):
    with pytest.raises(InputError, match="no encoder called"), served(photos, encoder="nothing"):
        pass
