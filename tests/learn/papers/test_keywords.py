import numpy as np

from fewtag.learn.papers.keywords import with_reliable_noes
from fewtag.learn.records import UNKNOWN, Evidence
from tests.learn.worlds import of_vectors


def test_a_missing_keyword_is_a_no_only_on_an_image_unlike_those_that_have_it():
    random, numbers = np.random.default_rng(0), np.arange(120)
    truth, is_written = numbers % 3 == 0, numbers % 6 == 0
    rows = random.normal(size=(120, 6)) + 6 * truth[:, None]
    given = np.int8(np.where(is_written, 1, UNKNOWN))[:, None]
    given[3], never = 0, np.zeros(120, bool)
    evidence = Evidence(of_vectors(rows), given, numbers, never, never, numbers != 1)
    answers = with_reliable_noes(evidence, rows, seed=0)[:, 0]
    assert (answers[truth & ~is_written] == UNKNOWN).mean() > 0.6
    assert answers[[0, 1, 3]].tolist() == [1, UNKNOWN, 0] and not answers[~truth][1:].any()
