import numpy as np

from fewtag.review.live.index.shortlists import EDGE, REACH, SAMPLE, Shortlist, make_shortlists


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


def test_only_the_likeliest_and_the_doubtful_rows_are_scored_again():
    rows = np.arange(10_000)
    shortlist = Shortlist(rows, np.linspace(0, 1, len(rows), dtype=np.float32))
    again = set(shortlist.in_reach(rows != 9_999, 0.2))
    assert len(again) == REACH and {9_998, 5_000, 2_000} <= again and not {0, 9_999} & again
    # As many where the views want the same rows.
    assert len(shortlist.in_reach(rows <= 5_000, 0.5)) == REACH
