"""Labels from the folders that images were sorted into."""

from collections.abc import Sequence

from fewtag.core.records import LabelRow, LabelSet
from fewtag.core.tags import LEVEL_SEPARATOR, tag_key
from fewtag.formats.read.builder import LabelSetBuilder
from fewtag.formats.read.tabular.cells import NONE_OF_THE_TAGS

_NOT_SORTED_YET = {"unlabelled", "unlabeled", "unsorted"}


def labels_from_folders(paths: Sequence[str]) -> LabelSet:
    """An image's folder is its tag: `bird/heron/1.jpg` is `bird|heron`.

    Images in the top folder or under `unsorted` are unlabelled; those in `(none)` have no tag.
    """
    builder = LabelSetBuilder()
    for path in paths:
        folders = path.split("/")[:-1]
        keys = [tag_key(folder) for folder in folders]
        if any(keys) and _NOT_SORTED_YET.isdisjoint(keys):
            place = f"folder {'/'.join(folders)}"
            tags = [] if NONE_OF_THE_TAGS in keys else [LEVEL_SEPARATOR.join(folders)]
            builder.add(LabelRow(path, builder.yeses(tags, place), None, place, None, not tags))
    return builder.finish("folders")
