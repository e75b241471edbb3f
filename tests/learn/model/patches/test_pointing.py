from dataclasses import replace

import numpy as np

from fewtag.core.features import PATCHES, VECTOR, Features
from fewtag.core.patches import Patches
from fewtag.learn.evaluation.ranking import mean_average_precision
from fewtag.learn.model.fitting import fit_default
from fewtag.learn.model.summary import Summary
from fewtag.learn.names import Names
from fewtag.learn.records import Evidence
from fewtag.learn.space import unit_rows

ITEMS, WIDTH = 200, 64


def test_three_pointers_overrule_a_useless_name_and_the_evidence_lies_where_they_point():
    rng = np.random.default_rng(0)
    patches, truth = rng.normal(size=(ITEMS, 16, WIDTH)), np.arange(ITEMS)[:, None] % 8 == 0
    # The thing lies along the first half of the axes, and every text along the second.
    half = np.arange(WIDTH) < WIDTH // 2
    patches[truth[:, 0], 5] += 1.5 * half
    packed = [Patches.pack(x, np.arange(16).reshape(4, 4)).to_bytes() for x in unit_rows(patches)]
    features = Features({VECTOR: np.float32(patches.mean(1)), PATCHES: Patches.from_bytes(packed)})
    summary, yeses = Summary.of(features, seed=0), np.array([0, 8, 16])
    code = Names(*np.split(unit_rows(rng.normal(size=(30, WIDTH)) * ~half), [1]))
    plain = Evidence.plain(features.take(yeses), np.ones((3, 1), np.int8), yeses)
    pointed = replace(plain, pointers={(row, 0): [(0.37, 0.37, 0.37, 0.37)] for row in range(3)})
    fits = [fit_default(each, summary, code, seed=0) for each in (plain, pointed)]
    before, after = (mean_average_precision(np.int8(truth), x.on_sample) for x in fits)
    assert before < 0.6 and after > 0.95
    peaks = fits[1].scorer.evidence(plain.features, np.arange(3), np.zeros(3, int))
    assert all(x <= 0.37 <= right and y <= 0.37 <= bottom for (x, y, right, bottom), _ in peaks)
