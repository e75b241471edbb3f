import pytest

from fewtag.labels.imports.stale_saves import Save, find_stale_saves

UNTOUCHED = {f"old/{number}": Save(export=1) for number in range(30)}


def changed(folder, *tags, **facts):
    return {f"{folder}/{n}": Save(its.split(), **facts) for n, its in enumerate(tags)}


@pytest.mark.parametrize(
    ("saves", "doubtful", "certain"),
    [
        (changed("old", "a", "b", "c", "a"), 0, 0),
        (changed("old", "a b", "c"), 0, 0),
        (changed("old", "a b", "c", "", has_other_cause=True), 2, 0),
        (changed("old", "a", "b", "a", export=2), 3, 3),
        (changed("album", "a", "b", "a"), 3, 3),
        (changed("album", "a", "a", "a"), 3, 0),
        (changed("album", "a", "b", "a", "", ""), 3, 0),
        (changed("album", "", "", "", was_reverted=True) | changed("album", "a"), 1, 0),
        (changed("album", "", "a", "a", "a") | changed("album", "", is_informed=True), 0, 0),
        (changed("album", "a", "a", "a") | changed("old", "", is_informed=True), 3, 0),
    ],
)
def test_corrections_are_told_from_a_save_of_everything(saves, doubtful, certain):
    assert tuple(map(len, find_stale_saves(UNTOUCHED | saves))) == (doubtful, certain)
