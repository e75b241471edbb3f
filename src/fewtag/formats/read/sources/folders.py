"""Labels from the folders that images were sorted into."""

import re
from collections.abc import Sequence

from fewtag.core.records import LabelRow, LabelSet
from fewtag.core.tags import LEVEL_SEPARATOR, tag_key
from fewtag.formats.read.builder import LabelSetBuilder
from fewtag.formats.read.refusals import listed, quoted
from fewtag.formats.read.tabular.cells import NONE_OF_THE_TAGS

_NOT_SORTED_YET = {"unlabelled", "unlabeled", "unsorted"}
_SPLITS = {"train", "training", "val", "valid", "validation", "dev", "eval", "test", "testing"}


def labels_from_folders(paths: Sequence[str]) -> LabelSet:
    """An image's folder is its tag: `bird/heron/1.jpg` is `bird|heron`.

    Images in the top folder or under `unsorted` are unlabelled; those in `(none)` have no tag.
    The splits of a data set are no tags, so `train/cat` and `test/cat` are both `cat`.
    """
    builder = LabelSetBuilder()
    splits = _splits({tuple(path.split("/")[:-1]) for path in paths})
    passed_over = listed([quoted(name) for name in sorted({split[-1] for split in splits})])
    builder.describe(
        "each image's folder as its tag" + (f", but for {passed_over}" if splits else "")
    )
    for path in paths:
        parts = tuple(path.split("/")[:-1])
        folders = [name for depth, name in enumerate(parts, 1) if parts[:depth] not in splits]
        keys, place = [tag_key(folder) for folder in folders], f"folder {'/'.join(parts)}"
        if any(keys) and _NOT_SORTED_YET.isdisjoint(keys):
            tags = [] if NONE_OF_THE_TAGS in keys else [LEVEL_SEPARATOR.join(folders)]
            builder.add(LabelRow(path, builder.yeses(tags, place), None, place, None, not tags))
        else:
            builder.add_blank(LabelRow(path, {}))
    return builder.finish("folders")


def _splits(folders: set[tuple[str, ...]]) -> set[tuple[str, ...]]:
    """Folders with a split's name, beside another such or alone. Beside `bus`, `train` is a tag."""
    children: dict[tuple[str, ...], set[str]] = {}
    for parts in folders:
        for depth, name in enumerate(parts):
            children.setdefault(parts[:depth], set()).add(name)
    splits = set[tuple[str, ...]]()
    for parent, names in children.items():
        named = {name for name in names if _split_name(name)}
        others = {name for name in names - named if tag_key(name) not in _NOT_SORTED_YET}
        alone = not others and all((*parent, name) in children for name in named)
        if len(named) > 1 or alone:
            splits.update((*parent, name) for name in named)
    return splits


def _split_name(name: str) -> bool:
    """`Train`, `val2017`, `test_set` or `seg_train`."""
    words = re.findall("[a-z]+", name.casefold())
    rest = [word for word in words if word not in ("set", "data", "images", "seg", "split")]
    return len(rest) == 1 and rest[0] in _SPLITS
