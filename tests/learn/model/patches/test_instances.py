import numpy as np
import pytest

from fewtag.core.features import PATCHES, Features
from fewtag.core.patches import Patches, rotate
from fewtag.learn.model.patches import instances
from fewtag.learn.model.patches.instances import Yeses, learn_directions
from fewtag.learn.model.patches.sample import PatchSample
from fewtag.learn.space import unit_rows

WIDTH = 64


@pytest.mark.parametrize("at_once", [7, 1000])
def test_tags_learned_together_get_the_directions_that_each_would_alone(monkeypatch, at_once):
    random = np.random.default_rng(0)
    vectors, thing = random.normal(size=(40, 16, WIDTH)), random.normal(size=WIDTH)
    vectors[:12, 5] += 3 * thing
    cells = np.arange(16).reshape(4, 4)
    patches = Patches.from_bytes([Patches.pack(x, cells).to_bytes() for x in unit_rows(vectors)])
    sample, no_name = PatchSample(patches), np.zeros(WIDTH, np.float32)
    features = Features({PATCHES: patches})
    name = sample.standardised(random.normal(size=(1, WIDTH)).astype(np.float32))[0]
    tags = [
        Yeses(range(12), [()] * 12, no_name),
        Yeses([3], [()], name),
        Yeses([30, 3, 8], [[(0, 0, 0.3, 0.3)], (), ()], name),
    ]
    alone = [next(learn_directions(features, [tag], sample)) for tag in tags]
    monkeypatch.setattr(instances, "_YESES_AT_ONCE", at_once)
    np.testing.assert_allclose(list(learn_directions(features, tags, sample)), alone, atol=1e-3)
    assert unit_rows(alone[0]) @ unit_rows(rotate(thing)) > 0.8
