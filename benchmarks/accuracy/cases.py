"""The default model and the two baselines, each scored on a collection's test rows."""

import warnings
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from benchmarks.common import SINGLE_LABEL, Dataset, load
from fewtag.core.features import Features
from fewtag.core.records import Tag
from fewtag.learn.evaluation.groups import group_near_copies
from fewtag.learn.evaluation.metrics import measure
from fewtag.learn.evaluation.thresholds import choose_thresholds
from fewtag.learn.model.fitting import fit_default
from fewtag.learn.model.summary import Summary
from fewtag.learn.names import Names, describe_names
from fewtag.learn.records import Evidence, Fit
from fewtag.learn.space import unit_rows

PROBE_STRENGTHS = (1, 10, 100)
Size = int | str
"""A number of labelled images: 0, that of a published draw, or "all"."""


class Figures(NamedTuple):
    """In percent."""

    map: float
    macro_f1: float
    calibration_error: float


@dataclass(frozen=True)
class Case:
    """A collection whose images are all there to learn from, and some of its tags."""

    data: Dataset
    summary: Summary

    @cached_property
    def names(self) -> Names:
        return self.named(self.data.tags)

    def named(self, texts: list[str]) -> Names:
        return describe_names([Tag(text) for text in texts], self.data.embed)

    def only(self, tags: list[str]) -> "Case":
        truth = self.data.truth[:, [self.data.tags.index(tag) for tag in tags]]
        return replace(self, data=replace(self.data, tags=tags, truth=truth))

    def labels(self, size: Size) -> list[Evidence]:
        """One for each draw."""
        draws = self.data.draws(size) if size else [np.zeros(0, int)]
        return [self.evidence(rows) for rows in draws]

    def fit(self, evidence: Evidence, names: Names | None, **options) -> Fit:
        return fit_default(evidence, self.summary, names, seed=0, **options)

    def tag(self, fit: Fit) -> tuple[np.ndarray, np.ndarray]:
        """The test rows' probabilities, and the tags that they are given."""
        cuts = choose_thresholds(fit.expected(self.summary.sample))
        probabilities = fit.scorer.probabilities(self.test_features)
        return probabilities, probabilities >= cuts

    def run(self, labels: list[Evidence], names: Names | None, **options) -> Figures:
        """The default model's figures, averaged over the draws."""
        fits = (self.fit(evidence, names, **options) for evidence in labels)
        return mean([self.score(*self.tag(fit)) for fit in fits])

    def normalised(self, probabilities: np.ndarray) -> np.ndarray:
        """As `--single-label` makes them, where each image has one class."""
        one_each = self.data.folder.name in SINGLE_LABEL
        return probabilities / probabilities.sum(1, keepdims=True) if one_each else probabilities

    def score(self, probabilities: np.ndarray, given: np.ndarray) -> Figures:
        found = measure(self.test_truth.astype(np.int8), probabilities, given)
        error = 1 if found.calibration_error is None else found.calibration_error
        return Figures(100 * found.map, 100 * found.macro_f1, 100 * error)

    def cosine(self) -> float:
        """The mAP of the plain cosine between an image and "a photo of {tag}."."""
        texts = self.data.embed([f"a photo of {tag.lower()}." for tag in self.data.tags])
        scores = unit_rows(self.test_vectors) @ unit_rows(texts).T
        return self.score(scores, scores > 0).map

    def probe(self, labels: list[Evidence]) -> Figures:
        """Each figure at the strength that suits it best, picked on the test rows."""
        by_strength = []
        for strength in PROBE_STRENGTHS:
            scores = [probe(evidence, self.test_vectors, strength) for evidence in labels]
            scores = list(map(self.normalised, scores))
            by_strength.append(mean([self.score(each, each >= 0.5) for each in scores]))
        return Figures(*np.max(by_strength, axis=0))

    @property
    def test_vectors(self) -> np.ndarray:
        return self.data.vectors[self.data.is_test]

    @property
    def test_truth(self) -> np.ndarray:
        return self.data.truth[self.data.is_test]

    @property
    def test_features(self) -> Features:
        return self.data.features.take(self.data.is_test)

    def evidence(self, rows: np.ndarray) -> Evidence:
        features, answers = self.data.features.take(rows), self.data.truth[rows].astype(np.int8)
        groups = group_near_copies(features.vectors, np.full(len(rows), np.nan))
        return Evidence.plain(features, answers, groups)


@cache
def case_of(name: str, encoder: str = "siglip2", detail: str = "whole") -> Case:
    return case_from(load(name, encoder, detail=detail), standardise=encoder == "picsom")


def case_from(data: Dataset, *, standardise: bool = False) -> Case:
    shuffled = data.features.take(np.random.default_rng(0).permutation(len(data.features)))
    return Case(data, Summary.of(shuffled, seed=0, standardise=standardise))


@cache
def probe_figures(name: str, size: Size) -> Figures:
    return case_of(name).probe(case_of(name).labels(size))


def probe(evidence: Evidence, vectors: np.ndarray, strength: float) -> np.ndarray:
    """Probabilities from scikit-learn's balanced logistic regression, tag by tag."""
    labelled, rows = unit_rows(evidence.vectors), unit_rows(vectors)
    result = np.tile(evidence.answers.mean(0), (len(rows), 1))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        for tag, answers in enumerate(evidence.answers.T):
            if 0 < answers.sum() < len(answers):
                model = LogisticRegression(C=strength, class_weight="balanced")
                result[:, tag] = model.fit(labelled, answers).predict_proba(rows)[:, 1]
    return result


def mean(figures: list[Figures]) -> Figures:
    return Figures(*np.mean(figures, axis=0))


def print_row(*cells: object) -> None:
    """A row of a Markdown table."""
    texts = (f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("|", " | ".join(texts), "|", flush=True)


def print_header(*titles: str) -> None:
    print()
    print_row(*titles)
    print_row(*["---"] * len(titles))
