"""Pseudo-negatives: unlabelled images used as noes for a tag that has too few.

Each function gives (sample rows, m) weights. The rows get the positive-unlabelled loss.
"""

import numpy as np

from fewtag.learn.records import UNKNOWN, Evidence

ROWS = 200
_PER_YES = 2
_ANCHOR_WEIGHT = 100


def against_lone_yeses(evidence: Evidence, rows: int, *, named: bool) -> np.ndarray:
    """Equal weights on all rows, for the tags that have yeses and no noes.

    Yeses that the model picked by name are not typical, and are left to `against_chosen_yeses`.
    """
    answers = evidence.answers
    yeses = ((answers == 1) & ~(evidence.chosen[:, None] & named)).sum(0)
    silences = evidence.silent.sum(0)
    lacking = ~(answers == 0).any(0) & (silences < yeses)
    return np.tile(np.float32(lacking * _PER_YES * yeses / rows), (rows, 1))


def against_chosen_yeses(evidence: Evidence, match: np.ndarray) -> np.ndarray:
    """Weights on the half of the rows that match a name least, while its picks are mostly yeses.

    Without them nothing says that the tag is ever absent, and it would be given to every image.
    """
    answers, chosen = evidence.answers, evidence.chosen[:, None]
    yeses, noes = ((answers == 1) & chosen).sum(0), (answers == 0).sum(0)
    lopsided = np.maximum(yeses - noes, 0) / np.maximum(yeses, 1)
    fair_answers = ((answers != UNKNOWN) & ~chosen).sum(0)
    unlike = match < np.median(match, axis=0)
    each = _ANCHOR_WEIGHT * lopsided / (1 + fair_answers) / np.maximum(unlike.sum(0), 1)
    return (unlike * each).astype(np.float32)
