import numpy as np
import pytest

from fewtag.core.patches import Patches
from fewtag.learn.model.patches.frames import best_of_views


def best(*items):
    """Each item is a list of views, as pairs of time and score."""
    times, scores = np.concatenate(items).T
    views = np.zeros(len(times), [("time", "f4")])
    views["time"] = times
    return best_of_views(scores[:, None], Patches(views, np.cumsum([0, *map(len, items)])))[:, 0]


def photo(*scores):
    return [(np.nan, score) for score in scores]


def test_what_two_views_of_a_photo_show_counts_more_than_a_stray_match_in_one():
    twice, once, untiled = best(photo(4, 0, 4, 0, 0), photo(0, 0, 0, 4.5, 0, 0, 0), photo(3))
    assert (twice, once, untiled) == pytest.approx((4, 3.6, 3))


def test_tiles_of_different_frames_or_items_do_not_bear_each_other_out():
    clip, next_clip = [(0, 5), (0, 0), (1, 0), (1, 5)], [(1, 5), (1, 0)]
    assert best(clip, next_clip, photo(5, 0)) == pytest.approx([4, 4, 4])
