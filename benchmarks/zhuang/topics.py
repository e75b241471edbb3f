"""SupervisedLDA on LabelMe: against tomotopy, and against the full bound.

python -m benchmarks.zhuang.topics peer [SWEEPS...]    tomotopy is scored after each number
python -m benchmarks.zhuang.topics bound [TOKENS...]   documents are cut to each length
"""

from functools import partial
from itertools import pairwise

import numpy as np

from benchmarks.common import DATA
from benchmarks.zhuang.baselines import fit_full_bound
from benchmarks.zhuang.data import read_labelme
from benchmarks.zhuang.timing import run_part, timed
from fewtag.learn.papers.zhuang.supervised_lda import SupervisedLDA
from fewtag.learn.papers.zhuang.topics.corpus import Corpus
from fewtag.learn.papers.zhuang.topics.em import TopicModel, fit_topics, starting_topics
from fewtag.learn.papers.zhuang.topics.responses import Classes

SWEEPS = (4, 8, 16, 32, 64, 128)
LENGTHS = (5, 20, 100, 2401)


def against_tomotopy(*stops):
    """Fit time in CPU seconds, and test accuracy. tomotopy is stopped at its best on test."""
    import tomotopy

    (X, y), (X_test, y_test) = (read_labelme(DATA, split) for split in ("train", "test"))
    runs = [timed(SupervisedLDA(30, random_state=seed).fit, X, y) for seed in range(8)]
    ours = np.median([seconds for _, seconds in runs])
    scores = [100 * model.score(X_test, y_test) for model, _ in runs]
    print(f"SupervisedLDA: {ours:.2f} s, {np.mean(scores):.1f}%; by seed {np.round(scores, 1)}")

    def tokens(counts):
        return np.repeat(np.arange(len(counts)), counts.astype(int)).astype(str).tolist()

    # It has no softmax response, so each class is a binary one. The priors are SupervisedLDA's.
    peer = tomotopy.SLDAModel(k=30, vars="b" * 8, alpha=0.5, eta=0.01, nu_sq=[100] * 8, seed=0)
    for counts, one_hot in zip(X, np.eye(8)[y], strict=True):
        peer.add_doc(tokens(counts), y=one_hot.tolist())
    spent, results = 0.0, []
    for done, sweeps in pairwise((0, *(stops or SWEEPS))):
        spent += timed(peer.train, sweeps - done, workers=1)[1]
        documents = [peer.make_doc(tokens(counts)) for counts in X_test]
        peer.infer(documents, iterations=50, workers=1)
        guesses = np.argmax([peer.estimate(document) for document in documents], axis=1)
        results.append((100 * np.mean(guesses == y_test), -spent))
        print(f"tomotopy, {sweeps} sweeps: {spent:.1f} s, {results[-1][0]:.1f}%", flush=True)
    best, when = max(results)
    print(f"tomotopy's best, {best:.1f}%, takes {-when / ours:.0f} times as long")
    if when == results[-1][1]:
        print("It was still improving, so that is a lower bound.")


def against_full_bound(*lengths):
    """Both forms from the same start, on documents cut down to a few random tokens."""
    (X, y), (X_test, y_test) = (read_labelme(DATA, split) for split in ("train", "test"))
    print("tokens | accuracy: full bound, shortcut, no labels | topics' distance from the")
    print("full bound's: shortcut, no labels | seconds: full bound, shortcut")
    for length in lengths or LENGTHS:
        seeds = range(3 if length <= 20 else 1)
        runs = [_three_fits(X, y, X_test, y_test, length, seed) for seed in seeds]
        print(length, " ".join(f"{value:.3f}" for value in np.mean(runs, axis=0)), flush=True)


def _three_fits(X, y, X_test, y_test, length, seed):
    draw = np.random.default_rng(seed).multivariate_hypergeometric
    X, X_test = (np.array([draw(row.astype(int), length) for row in part]) for part in (X, X_test))
    corpus, one_hot, defaults = Corpus(X), np.eye(8)[y], SupervisedLDA()
    rounds, penalty = defaults.max_iter, defaults.penalty
    response = Classes(one_hot, np.ones((len(y), 1)))
    model_of = partial(TopicModel, alpha=defaults.doc_topic_prior)
    start = model_of(starting_topics(corpus, 30, np.random.RandomState(seed)))
    (topics, coef), slow = timed(fit_full_bound, X, one_hot, start, rounds, penalty)
    shortcut, quick = timed(fit_topics, corpus, start, rounds, response, penalty)
    others = shortcut, fit_topics(corpus, start, rounds)
    fits = [(model_of(topics), coef)]
    fits += [(model, response.regress(model.shares(corpus), penalty)) for model in others]
    guesses = [(model.shares(Corpus(X_test)) @ coef.T).argmax(axis=1) for model, coef in fits]
    distances = [np.abs(model.topics - topics).sum(axis=1).mean() / 2 for model in others]
    return *(100 * np.mean(guess == y_test) for guess in guesses), *distances, slow, quick


if __name__ == "__main__":
    run_part(__doc__, peer=against_tomotopy, bound=against_full_bound)
