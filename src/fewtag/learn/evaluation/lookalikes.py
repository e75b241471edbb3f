"""Finding tags that can be told from most pictures, but not from each other.

Two people's names both mark photos of people. Each ranks far above chance, and yet a model that
recognises no faces can only toss a coin between them.
"""

import numpy as np

from fewtag.learn.evaluation.mann_whitney import group_means, mann_whitney

_LEAST_AUC, _P_VALUE = 0.75, 0.01
_PLAIN_AUC = 0.95
"""From this AUC on, no p-value is required: three examples of each tag could not reach one."""
_FEWEST = 3
_FEWEST_UNRELATED = 5
"""Siblings must prove that they differ. Among all other tags, a few would fail that by chance."""
_LEAST_SHARE = 0.25
"""A look-alike with fewer pictures, for each of the tag's, cannot spoil many guesses."""
_COMPARED = 3


def find_lookalikes(
    yeses: np.ndarray,
    probabilities: np.ndarray,
    groups: np.ndarray,
    parents: np.ndarray,
    is_compared: np.ndarray,
) -> list[list[int]]:
    """For each tag, the tags that its (n, m) held-out probabilities cannot tell it from.

    `parents` has the name of each tag's parent, or "".
    A tag is compared with the few that it ranks highest, and with all its siblings together.
    """
    probabilities = probabilities.clip(1e-6, 1 - 1e-6)
    odds = np.log(probabilities / (1 - probabilities))
    counts = yeses.sum(axis=0)
    yes = yeses.astype(np.float32)
    together = yes.T @ yes
    apart = counts - together  # [tag, other]: the other's pictures without the tag.
    means = (odds * ~yeses).T.astype(np.float32) @ yes / np.maximum(apart, 1)

    def is_confused(tag: int, others: np.ndarray) -> bool:
        theirs = yeses[:, others].any(axis=1)
        sides = yeses[:, tag] & ~theirs, theirs & ~yeses[:, tag]
        sizes = [len(np.unique(groups[side])) for side in sides]
        are_siblings = bool(parents[tag]) and parents[others[0]] == parents[tag]
        fewest = _FEWEST if are_siblings else _FEWEST_UNRELATED
        if min(sizes) < fewest or sides[1].sum() < _LEAST_SHARE * counts[tag]:
            return False
        margins = odds[:, tag] - odds[:, others].max(axis=1)
        for scores in (odds[:, tag], margins):
            auc, p_value = mann_whitney(*(group_means(scores[x], groups[x]) for x in sides))
            if auc >= _LEAST_AUC and (not are_siblings or p_value <= _P_VALUE or auc >= _PLAIN_AUC):
                return False
        return True

    found: list[list[int]] = [[] for _ in parents]
    for tag in np.flatnonzero(is_compared).tolist():
        is_sibling = (parents == parents[tag]) & bool(parents[tag])
        # Tags that mostly go together, such as sea and beach, are no alternatives.
        is_alternative = together[tag] <= 2 / 3 * np.minimum(counts, counts[tag])
        enough = apart[tag] >= max(_FEWEST, _LEAST_SHARE * counts[tag])
        others = np.flatnonzero(is_compared & (is_sibling | is_alternative) & enough)
        others = others[np.argsort(-means[tag, others])[:_COMPARED]]
        found[tag] = [other for other in others.tolist() if is_confused(tag, np.array([other]))]
        siblings = np.flatnonzero(is_sibling & (apart[tag] > 0))
        if not found[tag] and len(siblings) > 1 and is_confused(tag, siblings):
            found[tag] = siblings[np.argsort(-counts[siblings])[:_COMPARED]].tolist()
    return found
