"""The page, Python and the terminal give the same tags for the same answers."""

import shutil

import numpy as np
import pytest

from fewtag import Collection
from fewtag.pipeline.kept_model import model_path
from fewtag.review.live import background_fitter
from tests.review.serving import served, shows, wait_for
from tests.support import name_of, read_given, true_tags, write_csv

TAGS = ["colour", "colour|red", "colour|green", "striped"]


@pytest.fixture
def labels(tmp_path):
    def nested(number):
        tags = (tag for tag in true_tags(number) if tag != "blue")
        return ";".join(tag if tag == "striped" else f"colour|{tag}" for tag in tags) or "(none)"

    return write_csv(tmp_path / "labels.csv", [(name_of(n), nested(n)) for n in range(24)])


def all_scores(collection):
    return np.vstack([chunk for _, chunk in collection.scores()])


def refitted_from_scratch(photos):
    """The scores of a model that shares only the answers with the page's."""
    state = shutil.copytree(photos / ".fewtag", photos.parent / "other-state")
    for file in state.glob("*.safetensors"):
        file.unlink()
    with Collection(photos, state) as collection:
        return all_scores(collection)


@pytest.mark.parametrize("method", ["auto", "multitask"])
def test_every_door_gives_the_same_tags(photos, use_encoder, labels, cli, tmp_path, method):
    with Collection(photos, method=method) as collection:
        collection.import_labels(labels)
        # So high that the parent is given through its children alone.
        collection.set_threshold("colour", 1)
    with served(photos) as api:
        api.settle()
        ids = api.ids()
        api.save({ids["030.png"]: {"colour|red": False}, ids["031.png"]: {"colour": False}})
        api.settle()
        cards = {tag: api.cards(tag, "listed", ids=list(ids.values())) for tag in TAGS}
        for tag in TAGS:
            offered = api.cards(tag, "confident", n=200)
            by_id = {card["id"]: card for card in cards[tag]}
            assert [c["guess"] for c in offered] == [by_id[c["id"]]["guess"] for c in offered]
        viewer = {path: api.get(f"images/{id}")["tags"] for path, id in ids.items()}
        counts = {
            tag: (api.post("threshold", tag=tag)["given"], api.tag(tag)["given"]) for tag in TAGS
        }
        (tmp_path / "download.csv").write_bytes(api.http.get("download/tags").content)

    def has(state):
        return state["guess"] if state["answer"] is None else state["answer"]

    with Collection(photos) as collection:
        given = {item.path: {tag.name for tag in item.tags} for item in collection.predict()}
        scores, names = all_scores(collection), collection.tags
    assert np.allclose(scores, refitted_from_scratch(photos), rtol=0, atol=1e-6)
    cli("tag", photos)
    assert read_given(tmp_path / "tags.csv") == read_given(tmp_path / "download.csv") == given
    assert {path: {t["name"] for t in tags if has(t)} for path, tags in viewer.items()} == given
    for tag in TAGS:
        paths = {path for path, tags in given.items() if tag in tags}
        assert {card["path"] for card in cards[tag] if has(card)} == paths
        assert counts[tag] == (len(paths), len(paths)) and 24 < len(paths) < 90
        chances = [card["probability"] for card in cards[tag]]
        assert chances == pytest.approx(scores[:, names.index(tag)], abs=1e-4)


def test_an_export_after_quitting_mid_refit_is_validated(photos, use_encoder, monkeypatch, cli):
    with served(photos) as api:
        api.post("tags/add", names=["red"])
        api.settle()
        monkeypatch.setattr(background_fitter, "VALIDATE_SECONDS", 3600)
        ids = list(api.ids().items())
        # Nothing in the pictures tells which of them have this tag.
        lots = np.random.default_rng(0).random(60) < 0.5
        said = zip(ids, lots.tolist(), strict=False)
        answers = {id: {"red": shows(path, "red"), "1999": lot} for (path, id), lot in said}
        api.save(answers, occasion="random")
        wait_for(lambda: api.tag("1999")["given"] is not None)
        grid = api.cards("1999", n=1)[0]
        viewer = {t["name"]: t["probability"] for t in api.get(f"images/{grid['id']}")["tags"]}
        assert viewer["1999"] == pytest.approx(grid["probability"], abs=1e-5)
        assert not api.get("status")["idle"]
    with Collection(photos) as collection:
        assert b"1999" not in model_path(collection.workspace).read_bytes()
    said = cli("export", photos, "--format", "xmp", "--dry-run").err
    assert "no skill" in said and "1999" in said
    with Collection(photos) as collection:
        assert np.allclose(all_scores(collection), refitted_from_scratch(photos), atol=1e-6)


def test_a_new_tag_gets_guesses_with_a_method_that_has_no_quick_refit(photos, use_encoder):
    with served(photos, method="multitask") as api:
        api.post("tags/add", names=["red"])
        api.settle()
        assert api.post("grid", tag="red")["basis"] == "nothing"
        api.answer_truly("red", api.cards("red", n=20))
        wait_for(lambda: api.post("grid", tag="red")["basis"] == "answers")
        assert all(shows(card["path"], "red") for card in api.cards("red", "confident", n=5))
