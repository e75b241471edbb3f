import numpy as np
import pytest

from fewtag.core.features import Features
from fewtag.learn.discovery import clusters, layout, points
from fewtag.learn.discovery.clusters import find_clusters, split
from fewtag.learn.discovery.layout import lay_out
from fewtag.learn.discovery.naming import Namer, shipped_words
from fewtag.learn.discovery.points import Cloud, by_topics, reduced
from fewtag.learn.graphs.neighbours import exact_neighbours
from fewtag.learn.space import unit_rows


def blobs(sizes, noise=0.08):
    random = np.random.default_rng(0)
    kinds = random.permutation(np.repeat(np.arange(len(sizes)), sizes))
    rows = np.eye(24)[kinds] + random.normal(0, noise, (len(kinds), 24))
    return kinds, cloud_of(rows)


def cloud_of(rows, describe=lambda features: features.vectors):
    return Cloud.of(reduced(describe, Features.of_vectors(np.float32(rows)), lambda _: None))


@pytest.fixture
def few_landmarks(monkeypatch):
    for module in (points, clusters, layout):
        monkeypatch.setattr(module, "LANDMARKS", 100)


@pytest.mark.parametrize("sizes", [(60, 50), (90, 60, 30, 4), range(30, 18, -1)])
def test_clear_kinds_give_their_own_number_and_the_largest_comes_first(sizes):
    kinds, cloud = blobs(sizes)
    found = find_clusters(cloud)
    assert [kinds[rows].tolist() for rows in found] == [[k] * n for k, n in enumerate(sizes)]


def test_without_clear_kinds_there_are_few_enough_to_look_through():
    assert 6 <= len(find_clusters(blobs([600], noise=1)[1])) <= 20


def test_the_most_typical_come_first():
    _, cloud = blobs((40, 40))
    for rows in find_clusters(cloud, 2):
        likeness = cloud.points[rows] @ cloud.points[rows].mean(0)
        assert (np.diff(likeness) <= 1e-6).all()


@pytest.mark.parametrize("count", [1, 7, 99, 130, 300])
def test_a_given_number_is_met_and_every_item_is_in_one_cluster(few_landmarks, count):
    found = find_clusters(blobs((150, 100, 50), noise=0.3)[1], count)
    assert len(found) == count
    assert sorted(np.concatenate(found)) == list(range(300))


def test_items_beyond_the_landmarks_follow_their_kind_into_clusters_and_onto_the_map(few_landmarks):
    kinds, cloud = blobs((200, 120, 80))
    assert [set(kinds[rows]) for rows in find_clusters(cloud)] == [{0}, {1}, {2}]
    places = lay_out(cloud, 0)
    assert (kinds[exact_neighbours(places, 1)[0][:, 0]] == kinds).mean() > 0.99
    assert len(np.unique(places, axis=0)) == 400
    assert -1e-6 <= places.min() < places.max() <= 1 + 1e-6


def test_the_frames_of_a_burst_get_room_on_the_map():
    kinds, cloud = blobs([10] * 6, noise=1e-4)
    nearest, gaps = exact_neighbours(lay_out(cloud, 0), 1)
    assert gaps.min() > 0.03
    assert (kinds[nearest[:, 0]] == kinds).all()


@pytest.mark.parametrize("size", [1, 2, 3, 6, 30])
@pytest.mark.parametrize("noise", [0, 1])
def test_tiny_collections_and_equal_items(size, noise):
    cloud = cloud_of(1 + noise * np.random.default_rng(0).normal(size=(size, 5)))
    for count in None, 2, 50:
        found = find_clusters(cloud, count)
        assert sorted(np.concatenate(found)) == list(range(size))
        assert not count or len(found) == (min(count, size) if noise else 1)
    assert np.isfinite(lay_out(cloud, 0)).all()


def test_a_split_parts_the_two_kinds_in_a_cluster():
    kinds, cloud = blobs((30, 20, 10))
    halves = split(cloud.points, np.flatnonzero(kinds > 0))
    assert [kinds[rows].tolist() for rows in halves] == [[1] * 20, [2] * 10]


def test_counts_of_words_are_clustered_by_their_topics():
    random = np.random.default_rng(0)
    topics, kinds = random.dirichlet(np.full(60, 0.2), 3), np.arange(90) % 3
    counts = np.float32([random.multinomial(random.integers(30, 600), topics[k]) for k in kinds])
    found = find_clusters(cloud_of(counts, by_topics(counts, 0)), 3)
    assert sorted(kinds[rows].tolist() for rows in found) == [[k] * 30 for k in range(3)]


class TestNames:
    """Each text has an axis of its own, and an image lies between the axes of what it shows."""

    def names(self, narrowness, *kinds):
        prompts = []
        Namer.of(
            np.ones((1, 500)), 0, lambda texts: prompts.extend(texts) or np.eye(len(texts), 500)
        )
        images = np.random.default_rng(0).normal(0, 0.002, (20 * len(kinds), 500))
        for at, shown in enumerate(kinds):
            for word, strength in shown.items():
                images[20 * at : 20 * at + 20, prompts.index(f"a photo of {word}.")] += strength
        images[:, -1] = 1
        images = unit_rows(images)
        namer = Namer.of(images, narrowness, lambda texts: np.eye(len(texts), 500))
        return [namer.name(images, rows) for rows in np.arange(len(images)).reshape(-1, 20)]

    def test_a_cluster_gets_the_word_that_fits_it_or_none(self):
        assert self.names(0, {"dog": 0.1}, {"sunset": 0.1}, {}) == ["dog", "sunset", None]

    def test_a_word_that_fits_every_cluster_names_none(self):
        kinds = {"canyon": 0.12}, {"canyon": 0.14}, {"canyon": 0.12, "elk": 0.16}
        assert self.names(1, *kinds) == [None, None, "elk"]

    def test_among_microscope_images_a_chance_likeness_is_no_name(self):
        cell = {"a microscope image": 0.12}
        assert self.names(1, cell, cell, cell | {"flowers": 0.13}) == [None] * 3

    def test_the_words_are_distinct_and_few_enough_to_encode_soon(self):
        words = shipped_words()
        assert 200 < len({word.lower() for word in words}) == len(words) < 450
