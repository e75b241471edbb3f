import numpy as np
from scipy import optimize

from fewtag.learn import calibration


def test_the_gradient_is_that_of_the_loss(monkeypatch):
    rng, errors, minimize = np.random.default_rng(0), [], calibration.minimise
    scores = rng.normal(-2, 4, (80, 5))
    answers = rng.integers(-1, 2, scores.shape)

    def checking(loss, start, **options):
        point = rng.normal(0, 0.1, len(start))
        numeric = optimize.approx_fprime(point, lambda at: loss(at)[0], 1e-7)
        errors.append(np.abs(loss(point)[1] - numeric).max() / np.abs(numeric).max())
        return minimize(loss, start, **options)

    monkeypatch.setattr(calibration, "minimise", checking)
    calibration.calibrate(scores, answers, answers < 0, adapt=3)
    assert errors[0] < 1e-4
