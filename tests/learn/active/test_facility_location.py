import numpy as np

from fewtag.learn.active.facility_location import SHARPNESS, FacilityLocation, centred


def test_lazy_search_equals_the_plain_greedy_one():
    rng = np.random.default_rng(0)
    points = centred(rng.normal(size=(65, 6)))
    worth, need = rng.random((2, 60))
    kernel = np.exp(SHARPNESS * (points @ points[:60].T - 1))
    taken = list(range(60, 65))
    for _ in range(12):
        gains = np.maximum(kernel[:60] - kernel[taken].max(axis=0), 0) @ need
        taken.append((worth * gains).argmax())
    assert FacilityLocation(points[:60], points[60:]).pick(12, worth, need) == taken[5:]
