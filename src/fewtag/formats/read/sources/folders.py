"""Labels from the folders that images were sorted into."""

import re
from collections.abc import Container, Sequence
from functools import cache

from fewtag.core.records import UNSURE, LabelRow, LabelSet
from fewtag.core.tags import LEVEL_SEPARATOR, tag_key
from fewtag.core.wording import listed
from fewtag.formats.read.builder import LabelSetBuilder
from fewtag.formats.read.refusals import quoted
from fewtag.formats.read.tabular.cells import NONE_OF_THE_TAGS
from fewtag.images.masks import IMAGE_FOLDERS

_NOT_SORTED_YET = {"unlabelled", "unlabeled", "unsorted", UNSURE}
_SPLITS = {"train", "training", "val", "valid", "validation", "dev", "eval", "test", "testing"}
_SPLIT_PADDING = ("set", "data", "images", "seg", "split", "public", "private", "mixed")
_CONTAINERS = {"data", *IMAGE_FOLDERS}
_NO_DEFECT = re.compile(r"good|ok|normal|pass|defect[ _-]?free|non?[ _-]?defect(ive)?", re.I)


def labels_from_folders(
    paths: Sequence[str], *, has_masks: bool = False, unchecked: Container[str] = ()
) -> LabelSet:
    """An image's folder is its tag: `bird/heron/1.jpg` is `bird|heron`.

    Images in the top folder or under `unsorted` are unlabelled, as are the `unchecked` ones that a
    machine has sorted. Those in `(none)` have no tag. The splits of a data set are no tags, so
    `train/cat` and `test/cat` are both `cat`. In a set that `has_masks`, `good` is no defect.
    """
    builder = LabelSetBuilder()
    splits, passed_over = _splits({tuple(path.split("/")[:-1]) for path in paths}), set[str]()

    @cache
    def tags_of(parts: tuple[str, ...]) -> list[str] | None:
        folders = [name for depth, name in enumerate(parts, 1) if parts[:depth] not in splits]
        keys = list(map(tag_key, folders))
        if not any(keys) or not _NOT_SORTED_YET.isdisjoint(keys):
            return None
        if has_masks:
            folders = [name for name in folders if tag_key(name) not in _CONTAINERS]
            if not folders or parts in splits:
                return None
            folders = [name for name in folders if not _NO_DEFECT.fullmatch(name)]
            passed_over.update(set(parts) - set(folders))
        return [] if NONE_OF_THE_TAGS in keys or not folders else [LEVEL_SEPARATOR.join(folders)]

    for path in paths:
        parts = tuple(path.split("/")[:-1])
        tags, place = tags_of(parts), f"folder {'/'.join(parts)}"
        if tags is None or path in unchecked:
            builder.skip_predictions(tags is not None)
            builder.add_blank(LabelRow(path, {}))
        else:
            builder.add(LabelRow(path, builder.yeses(tags, place), None, place, None, not tags))
    passed_over.update(split[-1] for split in splits)
    good = set(filter(_NO_DEFECT.fullmatch, passed_over))
    others = listed(list(map(quoted, sorted(passed_over - good))))
    builder.describe("each image's folder as its tag" + (others and f", but for {others}"))
    if good:
        builder.describe(f"beside masks, {listed(list(map(quoted, sorted(good))))} is no defect")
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
    rest = [word for word in words if word not in _SPLIT_PADDING]
    return len(rest) == 1 and rest[0] in _SPLITS
