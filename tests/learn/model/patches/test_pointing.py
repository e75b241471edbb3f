from dataclasses import replace

import numpy as np
import pytest

from fewtag.core.features import PATCHES, VECTOR, Features
from fewtag.core.patches import Patches
from fewtag.learn.evaluation.ranking import mean_average_precision
from fewtag.learn.model.fitting import fit_default
from fewtag.learn.model.linear.training import Trainer
from fewtag.learn.model.summary import Summary
from fewtag.learn.names import Names
from fewtag.learn.records import Evidence
from fewtag.learn.space import unit_rows

ITEMS, WIDTH, TAGS = 200, 64, 10
CLICK = [(0.37, 0.37, 0.37, 0.37)]
"""On patch 5 of the 16."""


def features_of(patches):
    packed = [Patches.pack(x, np.arange(16).reshape(4, 4)).to_bytes() for x in unit_rows(patches)]
    return Features({VECTOR: np.float32(patches.mean(1)), PATCHES: Patches.from_bytes(packed)})


def test_three_pointers_overrule_a_useless_name_and_the_evidence_lies_where_they_point():
    rng = np.random.default_rng(0)
    patches, truth = rng.normal(size=(ITEMS, 16, WIDTH)), np.arange(ITEMS)[:, None] % 8 == 0
    # The thing lies along the first half of the axes, and every text along the second.
    half = np.arange(WIDTH) < WIDTH // 2
    patches[truth[:, 0], 5] += 1.5 * half
    features = features_of(patches)
    summary, yeses = Summary.of(features, seed=0), np.array([0, 8, 16])
    code = Names(*np.split(unit_rows(rng.normal(size=(30, WIDTH)) * ~half), [1]))
    plain = Evidence.plain(features.take(yeses), np.ones((3, 1), np.int8), yeses)
    pointed = replace(plain, pointers={(row, 0): CLICK for row in range(3)})
    fits = [fit_default(each, summary, code, seed=0) for each in (plain, pointed)]
    before, after = (mean_average_precision(np.int8(truth), x.on_sample) for x in fits)
    assert before < 0.6 and after > 0.95
    peaks = fits[1].scorer.evidence(plain.features, np.arange(3), np.zeros(3, int))
    assert all(x <= 0.37 <= right and y <= 0.37 <= bottom for (x, y, right, bottom), _ in peaks)


def trust_in(patches, texts, rows, pointers=()):
    """Item i has tag i % TAGS, and these first rows are labelled."""
    features, rows = features_of(patches), np.arange(rows)
    answers = np.int8(rows[:, None] % TAGS == np.arange(TAGS))
    evidence = replace(Evidence.plain(features.take(rows), answers, rows), pointers=dict(pointers))
    summary, names = Summary.of(features, seed=0), Names(texts[:TAGS], texts[TAGS:])
    return Trainer(evidence, summary.vectors, names, summary.experts.values()).trust(rows)


@pytest.fixture
def things():
    """Patches in which each item shows a small thing, and texts, of which the first name those."""
    rng = np.random.default_rng(0)
    patches, texts = rng.normal(size=(ITEMS, 16, WIDTH)), unit_rows(rng.normal(size=(40, WIDTH)))
    patches[:, 5] += 9 * texts[np.arange(ITEMS) % TAGS]
    return patches, texts


def test_a_private_name_among_names_of_things_loses_its_trust_without_a_pointer(things):
    patches, texts = things
    texts[0] = texts[-1]
    trust = trust_in(patches, texts[:-1], rows=2 * TAGS)
    assert trust[0] < 0.35 and trust[1:].min() > 0.9


def test_one_pointer_at_a_thing_too_small_to_see_does_not_overrule_its_name(things):
    patches, texts = things
    patches[0, 5] -= 14 * texts[0]
    assert trust_in(patches, texts, rows=TAGS, pointers={(0, 0): CLICK})[0] > 0.35


def test_names_that_no_patch_shows_keep_their_trust(things):
    patches, texts = things
    moods = texts[np.arange(ITEMS) % TAGS]
    patches[:, 5] -= 9 * moods
    assert trust_in(patches + 0.3 * moods[:, None], texts, rows=4 * TAGS).min() > 0.5
