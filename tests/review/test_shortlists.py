import numpy as np

from fewtag.review.live.index.shortlists import EDGE, SAMPLE, make_shortlists


def test_a_shortlist_is_bounded_and_holds_the_best_unanswered_rows_of_all():
    rng = np.random.default_rng(0)
    probabilities = rng.random((30_000, 3), np.float32)
    answers = rng.choice(np.array([-1, 0, 1], np.int8), probabilities.shape, p=[0.8, 0.1, 0.1])
    thresholds, scored = np.array([0.1, 0.5, 0.8]), []

    def score(rows):
        scored.extend(rows)
        return probabilities[rows], answers[rows]

    shortlists = make_shortlists(rng.permutation(30_000), score, thresholds)
    assert sorted(scored) == list(range(30_000))
    for tag, shortlist in enumerate(shortlists):
        assert len(shortlist.rows) <= SAMPLE + 2 * EDGE
        assert (shortlist.probabilities == probabilities[shortlist.rows, tag]).all()
        open_rows = np.flatnonzero(answers[:, tag] == -1)
        chances = probabilities[open_rows, tag]
        for cost in (-chances, np.abs(chances - thresholds[tag])):
            assert set(open_rows[np.argsort(cost)[:EDGE]]) <= set(shortlist.rows)
