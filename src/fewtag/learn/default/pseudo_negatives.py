"""Unlabelled images that stand in for the noes of a tag that has too few.

Each function gives (sample rows, m) weights. Such a row is probably a no, as silence is.
"""

import numpy as np

from fewtag.learn.records import UNKNOWN, Evidence

ROWS = 200
_PER_YES = 2
_ANCHOR_WEIGHT = 100


def against_lone_yeses(evidence: Evidence, rows: int, *, named: bool) -> np.ndarray:
    """Any image serves to tell a tag's yeses from, if it has nothing else.

    With names, the model picks its best guesses first. Those are not typical of the tag, and are
    left to `against_chosen_yeses`.
    """
    answers = evidence.answers
    yeses = ((answers == 1) & ~(evidence.chosen[:, None] & named)).sum(0)
    silences = (evidence.partial[:, None] & (answers == UNKNOWN)).sum(0)
    lacking = ~(answers == 0).any(0) & (silences < yeses)
    return np.tile(np.float32(lacking * _PER_YES * yeses / rows), (rows, 1))


def against_chosen_yeses(evidence: Evidence, match: np.ndarray) -> np.ndarray:
    """The half of the images that fit a name least, while the model's own picks are mostly yeses.

    Nothing else then says that the tag is ever absent, and it would spread to every image.
    """
    answers, chosen = evidence.answers, evidence.chosen[:, None]
    yeses, noes = ((answers == 1) & chosen).sum(0), (answers == 0).sum(0)
    lopsided = np.maximum(yeses - noes, 0) / np.maximum(yeses, 1)
    fair_answers = ((answers != UNKNOWN) & ~chosen).sum(0)
    unlike = match < np.median(match, axis=0)
    each = _ANCHOR_WEIGHT * lopsided / (1 + fair_answers) / np.maximum(unlike.sum(0), 1)
    return (unlike * each).astype(np.float32)
