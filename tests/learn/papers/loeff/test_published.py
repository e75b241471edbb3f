import numpy as np
import pytest
from sklearn.metrics import average_precision_score

from fewtag.learn.model.linear.scorer import LinearScorer
from fewtag.learn.model.linear.summary import summarise_vectors
from fewtag.learn.papers.loeff.design import Design
from fewtag.learn.papers.loeff.multitask import MultiTaskTagger
from fewtag.learn.papers.loeff.multitask_cv import MultiTaskTaggerCV
from fewtag.learn.papers.loeff.path import RegularisationPath
from fewtag.learn.papers.loeff.published import fit_published
from fewtag.learn.papers.loeff.tuning import ALPHAS, DEFAULT, MANIFOLDS, Setting, climb
from fewtag.learn.records import Evidence
from tests.learn.worlds import of_vectors

RATES = np.geomspace(0.4, 0.02, 12)


@pytest.fixture(scope="module")
def collection():
    """Vectors, the truth of 12 tags from common to rare, and the summary."""
    random = np.random.default_rng(0)
    vectors = random.normal(size=(3000, 24))
    scores = vectors[:, :4] @ random.normal(size=(4, 12))
    scores = scores / scores.std(0) + 0.4 * random.normal(size=scores.shape)
    truth = scores.argsort(0).argsort(0) >= len(scores) * (1 - RATES)
    vectors = (vectors + 3).astype(np.float16)
    return vectors, truth.astype(np.int8), summarise_vectors(vectors, seed=0)


def evidence_of(vectors, answers, groups=None, partial=False):
    never = np.zeros(len(vectors), bool)
    groups = np.arange(len(vectors)) if groups is None else groups
    return Evidence(
        of_vectors(np.float32(vectors)), np.int8(answers), groups, ~never, never, never | partial
    )


def test_the_path_is_the_estimators_with_the_papers_smoothing(collection):
    vectors, truth, summary = collection
    rows = summary.space(vectors[:200])
    path = RegularisationPath(Design.padded(rows, summary.smoothness), truth[:200])
    weights = path.solve(0.5, 0, tol=1e-9)
    tagger = MultiTaskTagger(alpha=0.5, manifold=0, smoothing=1, tol=1e-9).fit(rows, truth[:200])
    assert weights == pytest.approx(np.vstack([tagger.coef_.T, tagger.intercept_]), abs=0.02)


def test_the_manifold_term_is_the_estimators(collection):
    vectors, truth, summary = collection
    rows, known = summary.space(vectors), truth.copy()
    known[200:] = -1
    path = RegularisationPath(Design.padded(rows[:200], summary.smoothness), truth[:200])
    weights = path.solve(0.5, 10, tol=1e-9)
    tagger = MultiTaskTagger(alpha=0.5, manifold=10, smoothing=1, tol=1e-9).fit(rows, known)
    # Only roughly: the estimator's Laplacian also reaches the intercept.
    assert weights[:-1] == pytest.approx(tagger.coef_.T, abs=0.1)
    assert np.abs(tagger.coef_).max() > 0.5


@pytest.mark.parametrize("labelled", [60, 600])
def test_probabilities_rank_well_and_mean_what_they_say(collection, labelled):
    vectors, truth, summary = collection
    fit = fit_published(evidence_of(vectors[:labelled], truth[:labelled]), summary, seed=0)
    probabilities, truth = (
        fit.scorer.probabilities(of_vectors(vectors[labelled:])),
        truth[labelled:],
    )
    assert average_precision_score(truth, probabilities) > 0.4  # chance is 0.14
    for low, high in (0, 0.1), (0.1, 0.4), (0.4, 0.7), (0.7, 1):
        kept = (low < probabilities) & (probabilities <= high)
        assert truth[kept].mean() == pytest.approx(probabilities[kept].mean(), abs=0.1)


def test_held_out_probabilities_show_skill_only_where_there_is_some(collection):
    vectors, truth, summary = collection
    answers = truth[:90].copy()
    answers[:, 8:] = np.random.default_rng(1).random((90, 4)) < 0.5
    copies = np.repeat(np.arange(90), 3)
    fit = fit_published(evidence_of(vectors[copies], answers[copies], copies), summary, seed=0)
    seen = fit.scorer.probabilities(of_vectors(vectors[copies]))
    noise, real = answers[copies, 8:], answers[copies, :4]
    assert average_precision_score(noise, seen[:, 8:]) > 0.7
    assert average_precision_score(noise, fit.held_out[:, 8:]) < 0.6
    assert average_precision_score(real, fit.held_out[:, :4]) > 0.6  # chance is 0.28


def test_validation_weakens_a_manifold_term_that_hurts():
    """The tags lie along faint features, which vary freely between neighbours."""
    random = np.random.default_rng(2)
    centres = 3 * random.normal(size=(30, 30))
    faint = random.normal(size=(1500, 8))
    vectors = np.column_stack([centres[random.integers(0, 30, 1500)], 3 * faint])
    evidence = evidence_of(vectors[:90], faint[:90] > 0)
    fit = fit_published(evidence, summarise_vectors(vectors, seed=0), seed=0)
    assert fit.settings["manifold"] < DEFAULT.manifold


def test_the_method_and_the_estimator_choose_the_same_weights():
    """Only the estimator has the intercept in its manifold term, which can tip a near tie."""
    chosen = set()
    for seed, strength in enumerate([2, 3, 6, 12, 1], 1):
        random = np.random.default_rng(seed)
        centres, kinds = 3 * random.normal(size=(30, 30)), random.integers(0, 30, 600)
        faint = random.normal(size=(600, 8))
        vectors = np.column_stack([centres[kinds], strength * faint])
        truth = (faint if seed % 2 else centres[kinds, :8] + faint) > 0
        summary = summarise_vectors(vectors, seed=0)
        fit = fit_published(evidence_of(vectors[:90], truth[:90]), summary, seed=seed)
        known = np.where(np.arange(600)[:, None] < 90, truth, -1)
        tagger = MultiTaskTaggerCV(smoothing=1, random_state=seed)
        tagger.fit(summary.space(vectors), known)
        assert Setting(**fit.settings) == (tagger.alpha_, tagger.manifold_)
        chosen.add(Setting(**fit.settings))
    assert len(chosen) >= 3


def test_the_climb_ends_on_the_peak_of_its_grid():
    def score(setting):
        return -abs(np.log(setting.alpha / 0.01)) - abs(setting.manifold - 64)

    assert climb(score, DEFAULT, ALPHAS, MANIFOLDS) == (0.01, 100)
    assert climb(score, Setting(0.003, 0), ALPHAS, [0]) == (0.01, 0)


def test_tags_with_one_kind_of_answer_or_none_get_one_probability(collection):
    vectors, truth, summary = collection
    answers = truth[:30, :4].copy()
    answers[:, 1:] = [0, 1, -1]
    fit = fit_published(evidence_of(vectors[:30], answers), summary, seed=0)
    probabilities = fit.scorer.probabilities(of_vectors(vectors))
    assert np.ptp(probabilities, axis=0).astype(bool).tolist() == [True, False, False, False]
    never, always, unasked = probabilities[0, 1:]
    assert never < 0.01 and always > 0.9 and never < unasked < 0.1


def test_keywords_alone_are_enough(collection):
    vectors, truth, summary = collection
    yeses = np.where(truth[:200] == 1, 1, -1)
    fit = fit_published(evidence_of(vectors[:200], yeses, partial=True), summary, seed=0)
    assert average_precision_score(truth, fit.scorer.probabilities(of_vectors(vectors))) > 0.5


@pytest.mark.parametrize("labelled", [0, 1, 2, 3, 5])
@pytest.mark.parametrize("images", [5, 3000])
def test_tiny_inputs_have_defined_results(collection, labelled, images):
    vectors = collection[0][:images]
    summary = collection[2] if images == 3000 else summarise_vectors(vectors, seed=0)
    answers = np.arange(labelled)[:, None] % 2
    fit = fit_published(evidence_of(vectors[:labelled], answers), summary, seed=0)
    probabilities = fit.scorer.probabilities(of_vectors(vectors))
    assert ((probabilities > 0) & (probabilities < 1)).all()
    if labelled < 2:
        assert fit.held_out is None
    else:
        assert np.isfinite(fit.held_out).all() and fit.held_out.shape == (labelled, 1)
        assert probabilities[1] > probabilities[0]
    assert fit.settings == DEFAULT._asdict()


def test_identical_images_with_opposite_answers_are_a_toss_up():
    vectors = np.ones((6, 8), np.float16)
    evidence = evidence_of(vectors, np.arange(6)[:, None] % 2, np.zeros(6, int))
    fit = fit_published(evidence, summarise_vectors(vectors, seed=0), seed=0)
    assert fit.held_out is None
    assert fit.scorer.probabilities(of_vectors(vectors)) == pytest.approx(0.5, abs=0.35)


def test_a_fit_repeats_and_survives_saving(collection):
    vectors, truth, summary = collection
    first, second = (
        fit_published(evidence_of(vectors[:40], truth[:40]), summary, seed=3) for _ in range(2)
    )
    restored = LinearScorer.from_arrays(second.scorer.to_arrays())
    assert restored.probabilities(of_vectors(vectors)) == pytest.approx(
        first.scorer.probabilities(of_vectors(vectors))
    )
