import pickle
import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import _safe_indexing

from fewtag import FewShotTagger, ImageEncoder, InputError
from fewtag.learn.joint_space import can_name, features_among
from fewtag.standalone import transformer
from tests.encode.tiny_models import write_tiny_siglip
from tests.review.serving import NamedColours
from tests.support import COLOURS, picture, true_tags

IMAGES = [picture(n) for n in range(30)]
CLASSES = [true_tags(n)[0] for n in range(30)]


class Recording(NamedColours):
    def __init__(self):
        self.images, self.texts = [], []

    def encode(self, images):
        self.images += images
        return super().encode(images)

    def encode_texts(self, texts):
        self.texts += texts
        return super().encode_texts(texts)


@pytest.fixture
def encoder(monkeypatch, own_cache):
    encoder = Recording()
    monkeypatch.setattr(transformer, "open_encoder", lambda *_, **__: encoder)
    return encoder


def pipeline(**options):
    return make_pipeline(ImageEncoder(**options), FewShotTagger())


def test_cross_validation_encodes_each_image_and_name_once(encoder):
    scores = cross_val_score(clone(pipeline()), IMAGES, CLASSES, cv=2, error_score="raise")
    assert scores.min() > 0.9
    assert len(encoder.images) == len(IMAGES)
    assert [encoder.texts.count(name) for name in COLOURS] == [1, 1, 1]


def test_the_names_of_classes_are_evidence(encoder):
    y = [*CLASSES[:3], *[-1] * 27]
    named, unnamed = pipeline().fit(IMAGES, y), pipeline(names=False).fit(IMAGES, y)
    truth = np.array(CLASSES)[:, None] == named.classes_
    assert named.predict_proba(IMAGES)[truth].mean() > unnamed.predict_proba(IMAGES)[truth].mean()
    assert pickle.loads(pickle.dumps(named)).predict(IMAGES).tolist() == CLASSES


def test_a_tag_matrix_is_named_by_its_columns_and_then_needs_no_label(encoder):
    model = pipeline().fit(IMAGES, pd.DataFrame(-1, range(30), list(COLOURS)))
    assert np.array(list(COLOURS))[model.predict_proba(IMAGES).argmax(1)].tolist() == CLASSES


@pytest.mark.parametrize("kind", [int, str])
def test_numbers_are_no_names(encoder, kind):
    pipeline().fit(IMAGES[:9], [kind(n % 3) for n in range(9)])
    assert encoder.texts == []


def test_names_stay_with_rows_and_go_with_any_other_change(encoder):
    X = ImageEncoder().fit_transform(iter(IMAGES[:6]))
    for kept in (X, X[:3], X[[4, 1]], X[[4, 1], ...], pickle.loads(pickle.dumps(X))):
        assert can_name(kept, ["red"])
    for changed in (X - 1, X[:, ::-1], X.T, X @ X.T, StandardScaler().fit_transform(X)):
        assert not can_name(changed, ["red"])
    assert isinstance(X.sum(), np.float32)


def test_the_other_blocks_stay_with_their_rows_and_need_no_cache(own_cache, tmp_path):
    folder = write_tiny_siglip(tmp_path / "model")
    encoder = ImageEncoder(detail="quick", dtype="float32", device="cpu", model_folder=folder)
    X = encoder.fit_transform(IMAGES[:4])
    layers = features_among(X).read("layers")
    assert layers.shape == (4, 6 * X.shape[1])
    assert len(np.unique(layers, axis=0)) == 4
    shutil.rmtree(own_cache)
    for rows in (slice(1, 3), [3, 0], np.arange(4) > 1, []):
        for part in (X[rows], _safe_indexing(X, rows), pickle.loads(pickle.dumps(X[rows, ...]))):
            np.testing.assert_array_equal(features_among(part).read("layers"), layers[rows])
    assert features_among(X[:, :5]) is None
    X[[0, 1]] = X[[1, 0]]
    assert features_among(X) is None
    with pytest.raises(InputError, match="no detail 'fast'"):
        ImageEncoder(detail="fast").fit(IMAGES)


def test_it_shares_the_cache_and_the_vectors_of_a_collection(collection, monkeypatch):
    items, vectors = collection.vectors()
    monkeypatch.delattr(type(collection.workspace.encoder), "encode")
    found = ImageEncoder("picsom").transform([collection.folder / path for path, _ in items])
    np.testing.assert_array_equal(found, vectors)


def test_a_codebook_is_learned_in_fit():
    with pytest.raises(NotFittedError):
        ImageEncoder("sift").transform(IMAGES[:1])
    fitted = ImageEncoder("sift").fit(IMAGES[:2])
    counts = fitted.transform(IMAGES[2:4])
    assert counts.sum(1).all()
    assert (counts[0] != counts[1]).any()


def test_a_bad_image_is_named(encoder):
    with pytest.raises(InputError, match=r"lost\.png: cannot be read"):
        pipeline().fit([IMAGES[0], "lost.png"], ["red", "blue"])
    with pytest.raises(InputError, match="no images"):
        ImageEncoder().transform([])
