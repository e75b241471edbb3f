"""The whole job on pictures that only an encoder's middle layers tell apart."""

import json

import numpy as np
import pytest
from PIL import Image

import fewtag
from fewtag.core.features import LAYERS, VECTOR, Features
from fewtag.encode.base.blocks import LayerKind
from fewtag.encode.base.encoder import Encoder
from fewtag.project import workspace
from fewtag.standalone import tagger
from tests.support import name_of, read_given, write_csv

COUNT, LABELLED, SIDE = 48, 12, 16
GRAINS = ("across", "down", "speckled")
pytestmark = pytest.mark.usefixtures("own_cache")


class Grain(Encoder):
    """Its vector is the top row of pixels, and its layers are how neighbouring pixels differ."""

    key, side, device, reads_text = "grain", SIDE, "cpu", True
    kinds = Encoder.kinds | {LAYERS: LayerKind()}

    def encode(self, images):
        return self.features(images, ()).vectors

    def features(self, prepared, blocks):
        grey = np.float32([np.asarray(image.convert("L")) for image in prepared]) / 255
        across, down = (np.abs(np.diff(grey, axis=axis)) for axis in (2, 1))
        layers = np.hstack([across.mean(1), down.mean(2), across.std(1), down.std(2)])
        return Features({VECTOR: np.pad(grey[:, 0], ((0, 0), (0, 200))), LAYERS: layers})

    def encode_texts(self, texts):
        """Far from every picture."""
        lots = np.float32([np.random.default_rng(list(x.encode())).normal(size=216) for x in texts])
        return lots * np.where(np.arange(216) < SIDE, 0.05, 1)


@pytest.fixture
def photos(tmp_path, monkeypatch):
    for module in workspace, tagger:
        monkeypatch.setattr(module, "open_encoder", lambda *_, **__: Grain())
    (folder := tmp_path / "grains").mkdir()
    for number in range(COUNT):
        rng, shape = np.random.default_rng(number), [(SIDE, 1), (1, SIDE), (SIDE, SIDE)][number % 3]
        pixels = np.broadcast_to(rng.integers(60, 200, shape), (SIDE, SIDE)).copy()
        pixels[0] = rng.integers(100, 200, SIDE)
        Image.fromarray(np.uint8(pixels)).save(folder / name_of(number))
    write_csv(tmp_path / "labels.csv", [(name_of(n), GRAINS[n % 3]) for n in range(LABELLED)])
    return folder


def share_right(tmp_path):
    given = read_given(tmp_path / "tags.csv")
    return np.mean([given[name_of(n)] == {GRAINS[n % 3]} for n in range(LABELLED, COUNT)])


def test_labels_a_search_and_a_saved_model_all_use_the_layers(cli, photos, tmp_path):
    cli("tag", photos, "--labels", "labels.csv", "--single-label", "--save-model", "grain.model")
    assert share_right(tmp_path) > 0.95
    with fewtag.Collection(photos) as collection:
        found = collection.search(like=name_of(1), n=8)
    assert {int(match.path[:3]) % 3 for match in found} == {1}
    given = fewtag.load_model(tmp_path / "grain.model").predict(
        [photos / name_of(n) for n in (30, 31)]
    )
    assert given == [["across"], ["down"]]


def test_a_collection_from_before_layers_encodes_nothing_and_says_how_to_move(
    cli, photos, tmp_path, reads
):
    cli("tag", photos, "--labels", "labels.csv", "--single-label", "--no-layers")
    with fewtag.Collection(photos) as collection:
        database = collection.workspace.database
        options = database.setting("options")
        del options["layers"]
        database.remember("options", options)
    reads.clear()
    assert "add --layers, which encodes" in " ".join(cli("tag", photos).err.split())
    assert reads == [] and share_right(tmp_path) < 0.7
    assert "--layers" not in cli("tag", photos, "--layers").err
    assert share_right(tmp_path) > 0.95


def test_names_that_do_not_fit_are_named_and_kept_out_of_sidecars(cli, photos, tmp_path):
    (tmp_path / "tags.txt").write_text("\n".join(GRAINS))
    run = cli("tag", photos, "--tags", "tags.txt", "--single-label", "--save-model", "m")
    assert "names say little about these pictures" in " ".join(run.err.split())
    for command in ("predict", "m", photos / name_of(0)), ("export", photos, "--format", "counts"):
        assert "names say little" in " ".join(cli(*command).err.split())
    assert "names say little" in " ".join(cli("export", photos, "--format", "xmp").err.split())
    assert not list(photos.glob("*.xmp"))
    write_csv(tmp_path / "two.csv", [(name_of(n), GRAINS[n % 3]) for n in (0, 1, 3, 4)])
    summary = json.loads(cli("tag", photos, "--labels", "two.csv", "--json").out)
    assert summary["unfit_names"] == ["speckled"]
    assert "say little" not in cli("tag", photos, "--labels", "labels.csv").err


def test_names_that_do_not_fit_are_told_of_wherever_their_model_goes(cli, photos, tmp_path):
    (tmp_path / "tags.txt").write_text("\n".join(GRAINS))
    cli("tag", photos, "--tags", "tags.txt", "--save-model", "m")
    with fewtag.Collection(photos) as home, fewtag.Collection(photos, "other") as other:
        for call in home.fit, lambda: fewtag.load_model("m"), lambda: other.load_model("m"):
            with pytest.warns(UserWarning, match="names say little") as caught:
                call()
            assert caught[0].filename == __file__
    run = cli("tag", photos, "--state", "next", "--model", "m", "--keep-learning", "--json")
    assert json.loads(run.out)["unfit_names"] == list(GRAINS)
