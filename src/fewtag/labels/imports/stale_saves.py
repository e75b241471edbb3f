"""Telling a person's corrections from a photo manager's save of keywords that it read long ago.

Such a save removes all that fewtag has added since, and brings back all that it has withdrawn.
A manager saves a photo because somebody changed it, or saves many on command. So if a few photos
lose their guesses and nothing else in them changes, removing the guesses was the change.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

_FEWEST_FILES = 3
_DOUBTFUL_SHARE, _CERTAIN_SHARE = 1 / 3, 3 / 4


class Save(NamedTuple):
    """What has become of an exported image's keywords."""

    reverted: Sequence[str] = ()
    """The tags in which it has gone back to an older state, since it was last read."""
    was_reverted: bool = False
    """It had gone back before, as when a slow save of an album is read in several runs."""
    has_other_cause: bool = False
    """Something else has changed too, which may be why it was saved."""
    is_informed: bool = False
    """It lost some of the last export's guesses and kept others, so the manager had read those."""
    export: int | None = None
    """Which export last added a guess to it."""


class Verdict(NamedTuple):
    doubtful: set[str]
    """The paths whose changes may come from a stale save, and so do not count as answers."""
    certain: set[str]
    """Those of them where no person would have made the changes."""


def find_stale_saves(saves: Mapping[str, Save]) -> Verdict:
    """`saves` has every exported image, by path."""
    informed = {(_folder(path), x.export) for path, x in saves.items() if x.is_informed}
    saves = {p: x for p, x in saves.items() if (_folder(p), x.export) not in informed}
    doubtful = {path for path, x in saves.items() if x.reverted and x.has_other_cause}
    certain: set[str] = set()
    for paths in _batches(saves):
        changed = [path for path in paths if saves[path].reverted]
        so_far = sum(bool(saves[path].reverted or saves[path].was_reverted) for path in paths)
        if so_far >= max(_FEWEST_FILES, _DOUBTFUL_SHARE * len(paths)):
            doubtful.update(changed)
            # A person may well take one tag off a whole album.
            tags = {tag for path in changed for tag in saves[path].reverted}
            if len(changed) > _CERTAIN_SHARE * len(paths) and len(tags) > 1:
                certain.update(changed)
    return Verdict(doubtful, certain)


def _batches(saves: Mapping[str, Save]) -> Iterable[list[str]]:
    """All the files, those of each folder, and those of each export."""
    batches: dict[str | int, list[str]] = defaultdict(list)
    for path, save in saves.items():
        batches[_folder(path)].append(path)
        if save.export is not None:
            batches[save.export].append(path)
    return [list(saves), *batches.values()]


def _folder(path: str) -> str:
    return path.rpartition("/")[0]
