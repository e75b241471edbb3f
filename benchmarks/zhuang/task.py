"""One repeat of one task, by every method. Workers import it, so it is not in the script."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import expit
from sklearn.preprocessing import normalize
from sklearn.svm import SVC

from benchmarks.zhuang.data import A_SIDE
from fewtag import SemiSupervisedLDA, SupervisedLDA, graphs
from fewtag.learn.papers.zhuang.class_mass import normalise_mass
from fewtag.learn.papers.zhuang.semi_supervised_lda import graph_features
from fewtag.learn.papers.zhuang.topics.corpus import Corpus
from fewtag.learn.papers.zhuang.topics.em import TopicModel, fit_topics, starting_topics
from fewtag.learn.papers.zhuang.topics.responses import Classes

GRAPHS = {
    "kNN": partial(graphs.knn_graph, n_neighbors=3),
    "ℓ1": graphs.l1_graph,
    "LLE": partial(graphs.lle_graph, n_neighbors=3),
    "LR": graphs.low_rank_graph,
}
LITERAL = {"fit_weight": 1 / 9, "prior_weight": 0, "normalisation": None}
TRUTH = np.repeat([1, 0], A_SIDE)


def draw_task(counts, images, name, seed):
    """The training and the test counts of one repeat."""
    random = np.random.default_rng([seed, *name.encode()])
    sides = [
        random.permutation(np.flatnonzero(split & side))[:A_SIDE]
        for split in (~images.is_test, images.is_test)
        for side in (images.classes == name, images.classes != name)
    ]
    return np.split(counts[np.concatenate(sides)], 2)


@dataclass(frozen=True)
class Task:
    """Counts in the order of TRUTH, which is random within each side."""

    train: np.ndarray
    test: np.ndarray
    seed: int

    def accuracies(self):
        """Per cent of the test images, by method."""
        literal = {name: build(normalize(self.train)) for name, build in GRAPHS.items()}
        default = {name: build(graph_features(self.train)) for name, build in GRAPHS.items()}
        shares = self._unsupervised_shares()
        everything = SupervisedLDA(random_state=self.seed).fit(self.train, TRUTH)
        guesses = {"sLDA-200": everything.predict(self.test)}
        for a_side, names in (20, GRAPHS), (3, ["LR"]):
            y = np.where(np.arange(len(TRUTH)) % A_SIDE < a_side, TRUTH, -1)
            options = {
                "s-SSLDA": {"graph": None, "normalisation": None},
                "s-SSLDA + mass": {"graph": None},
                **{f"literal {name}": {"graph": literal[name], **LITERAL} for name in names},
                **{f"default {name}": {"graph": default[name]} for name in names},
            }
            found = self._supervised(y >= 0) | _over_topics(*shares, y >= 0)
            for method, chosen in options.items():
                model = SemiSupervisedLDA(random_state=self.seed, **chosen)
                found[method] = model.fit(self.train, y).predict(self.test)
            guesses |= {f"{method}-{2 * a_side}": guess for method, guess in found.items()}
        return {method: 100 * np.mean(guess == TRUTH) for method, guess in guesses.items()}

    def _supervised(self, known):
        """Methods that see the labelled images alone, then with the test classes' balance."""
        X, y = self.train[known], TRUTH[known]
        margins = SVC(C=10).fit(graph_features(X), y).decision_function(graph_features(self.test))
        guesses = {}
        for method, chances in {
            "sLDA": SupervisedLDA(random_state=self.seed).fit(X, y).predict_proba(self.test),
            "SVM": expit(np.column_stack([-margins, margins])),
        }.items():
            guesses[method] = chances.argmax(axis=1)
            balanced = normalise_mass(chances, np.full(2, 0.5), "excess")
            guesses[f"{method} + mass"] = balanced.argmax(axis=1)
        return guesses

    def _unsupervised_shares(self):
        corpus, defaults = Corpus(self.train), SupervisedLDA()
        topics = starting_topics(corpus, defaults.n_topics, np.random.RandomState(self.seed))
        model = fit_topics(corpus, TopicModel(topics, defaults.doc_topic_prior), defaults.max_iter)
        return model.shares(corpus), model.shares(Corpus(self.test))


def _over_topics(train, test, known):
    """The paper does not say how plain LDA classifies: by its best topic, or by all of them."""
    means = np.array([train[known & (side == TRUTH)].mean(axis=0) for side in (0, 1)])
    best = np.argmax((means[1] - means[0]) / (train[known].std(axis=0) + 1e-9))
    coef = Classes(np.eye(2)[TRUTH], known[:, None]).regress(train, SupervisedLDA().penalty)
    return {
        "LDA, one topic": test[:, best] > means[:, best].mean(),
        "LDA + softmax": (test @ coef.T).argmax(axis=1),
    }


def accuracies(train, test, seed):
    return Task(train, test, seed).accuracies()
