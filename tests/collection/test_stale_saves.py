import pytest

from fewtag.labels.imports.stale_saves import find_stale_saves

UNTOUCHED = {f"old/{number}": [] for number in range(30)}


def changed(folder, *tags):
    return {f"{folder}/{number}": its.split() for number, its in enumerate(tags)}


@pytest.mark.parametrize(
    ("changes", "doubtful", "certain"),
    [
        (changed("old", "a", "b", "c", "a"), 0, 0),
        (changed("old", "a b", "c"), 1, 0),
        (changed("album", "a", "b", "a"), 3, 3),
        (changed("album", "a", "a", "a"), 3, 0),
        (changed("album", "a", "b", "a", "", ""), 3, 0),
    ],
)
def test_corrections_are_told_from_a_save_of_everything(changes, doubtful, certain):
    assert tuple(map(len, find_stale_saves(UNTOUCHED | changes, {}))) == (doubtful, certain)


def test_a_save_that_takes_back_only_the_last_export():
    changes = changed("old", "a", "b", "a")
    exports = dict.fromkeys(UNTOUCHED, 1) | dict.fromkeys(changes, 2)
    assert find_stale_saves(UNTOUCHED | changes, exports).certain == changes.keys()
