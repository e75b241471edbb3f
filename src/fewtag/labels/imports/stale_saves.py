"""Telling a person's corrections from a photo manager's save of keywords that it read long ago.

Such a save removes all that fewtag has added since, and brings back all that it has withdrawn.
In one file with one keyword, that looks exactly like a correction, and is taken for one.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

_FEWEST_FILES = 3
_DOUBTFUL_SHARE, _CERTAIN_SHARE = 1 / 3, 3 / 4


class Verdict(NamedTuple):
    doubtful: set[str]
    """The paths whose changes may come from a stale save, and so do not count as answers."""
    certain: set[str]
    """Those of them where no person would have made the changes."""


def find_stale_saves(changes: Mapping[str, Sequence[str]], exports: Mapping[str, int]) -> Verdict:
    """`changes` has, for each exported image, the tags in which it went back to an older state.

    `exports` tells which export last added a guess to an image.
    """
    doubtful = {path for path, tags in changes.items() if len(tags) > 1}
    certain: set[str] = set()
    for paths in _batches(changes, exports):
        changed = [path for path in paths if changes[path]]
        if len(changed) >= max(_FEWEST_FILES, _DOUBTFUL_SHARE * len(paths)):
            doubtful.update(changed)
            # A person may well take one tag off a whole album.
            tags = {tag for path in changed for tag in changes[path]}
            if len(changed) > _CERTAIN_SHARE * len(paths) and len(tags) > 1:
                certain.update(changed)
    return Verdict(doubtful, certain)


def _batches(paths: Collection[str], exports: Mapping[str, int]) -> Iterator[Collection[str]]:
    """All the files, those of each folder, and those of each export."""
    batches: dict[str | int, list[str]] = defaultdict(list)
    for path in paths:
        batches[path.rpartition("/")[0]].append(path)
        if path in exports:
            batches[exports[path]].append(path)
    yield paths
    yield from batches.values()
