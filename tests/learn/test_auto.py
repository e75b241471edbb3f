import numpy as np
from sklearn.metrics import average_precision_score

from fewtag.learn.auto import fit_auto
from fewtag.learn.names import Names
from fewtag.learn.records import Evidence
from fewtag.learn.space import unit_rows
from fewtag.learn.summary import summarise
from fewtag.learn.thresholds import choose_thresholds


def test_labels_names_or_both_find_the_tags():
    rng = np.random.default_rng(0)
    truth, concepts = rng.random((400, 5)) < 0.15, unit_rows(rng.normal(size=(5, 48)))
    vectors = (truth @ concepts + rng.normal(size=(400, 48)) / 5 + 0.3).astype(np.float32)
    names = Names(concepts, unit_rows(rng.normal(size=(7, 48))))
    summary = summarise(vectors, seed=0)
    for n, known in [(100, None), (0, names), (100, names)]:
        no = np.zeros(n, bool)
        evidence = Evidence(vectors[:n], truth[:n].astype(np.int8), np.arange(n), no, no, no)
        fit = fit_auto(evidence, summary, known, seed=0)
        probabilities = fit.scorer.probabilities(vectors)
        assert average_precision_score(truth[100:], probabilities[100:]) > 0.85
        given = probabilities >= choose_thresholds(fit, evidence, summary.sample)
        assert (given == truth).mean() > 0.85
