"""Which answers are likely to be mistakes."""

import numpy as np

from fewtag.learn.records import UNKNOWN, Evidence

SLIPS_PER_YES = 0.2
"""People are assumed to give one wrong answer, either way, for every five tags that apply."""


def rank_suspects(
    evidence: Evidence, held_out: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Every answer's row, column and chance of being wrong, most suspect first.

    A model that disagrees with a person is more often wrong than the person is. So the held-out
    probability is only the prior, which Bayes' rule weighs against the chance of a slip.
    """
    rows, columns = np.nonzero(evidence.answers != UNKNOWN)
    if len(rows) == 0:
        return rows, columns, np.zeros(0)
    against = np.abs(evidence.answers[rows, columns] - held_out[rows, columns].astype(float))
    slip = SLIPS_PER_YES * np.clip(held_out.mean(dtype=float), 1e-3, 0.25)
    chance = slip * against / (slip * against + (1 - slip) * (1 - against))
    order = np.argsort(-chance, kind="stable")
    return rows[order], columns[order], chance[order]
