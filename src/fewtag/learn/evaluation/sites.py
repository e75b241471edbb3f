"""Folders that are sites or shoots, of which only some have labels.

Validation should ask of the model what the collection does. Where most unlabelled images lie in
folders without a label, an image that is held out must lose its whole folder too.
"""

from dataclasses import dataclass

import numpy as np

from fewtag.learn.evaluation.intervals import count_groups

FEWEST_SITES = 4
_LEAST_UNSEEN = 0.2
_MOST_CONFINED = 0.5


@dataclass(frozen=True)
class Sites:
    """Folders at one depth, as numbers from 0."""

    labelled: np.ndarray
    unlabelled: np.ndarray

    @property
    def unseen(self) -> np.ndarray:
        """Which unlabelled items lie in a folder that has no label."""
        return ~np.isin(self.unlabelled, self.labelled)

    @property
    def share_to_hold_out(self) -> float:
        """The share of labelled items to hold out with their folder, to match the unlabelled."""
        # An item that is alone in its folder loses it in any fold.
        alone = float(np.mean(np.bincount(self.labelled)[self.labelled] == 1))
        return max(float(self.unseen.mean()) - alone, 0) / max(1 - alone, 1e-9)


def find_sites(labelled: np.ndarray, unlabelled: np.ndarray, answers: np.ndarray) -> Sites | None:
    """The topmost level of folders by which to validate, if any, from the items' folder paths."""
    if not len(unlabelled):
        return None
    folders, places = np.unique(np.concatenate([labelled, unlabelled]), return_inverse=True)
    levels = [folder.split("/") for folder in folders]
    for depth in range(1, max(map(len, levels)) + 1):
        numbers = np.unique(["/".join(x[:depth]) for x in levels], return_inverse=True)[1][places]
        sites = Sites(*np.split(numbers, [len(labelled)]))
        if (
            count_groups(sites.labelled) >= FEWEST_SITES
            and sites.share_to_hold_out >= _LEAST_UNSEEN
            and not _are_classes(sites.labelled, answers)
        ):
            return sites
    return None


def _are_classes(folders: np.ndarray, answers: np.ndarray) -> bool:
    """Whether images were sorted into the folders by tag: then all in one have the same tags."""
    sizes = np.bincount(folders)
    yeses = np.zeros((len(sizes), answers.shape[1]))
    np.add.at(yeses, folders, answers == 1)
    # A tag that all of a folder has, and at most one other folder, as in train/cat and val/cat.
    own = (yeses == sizes[:, None]) & ((yeses > 0).sum(0) <= 2)
    return bool(own.any(1)[folders].mean() > _MOST_CONFINED)
