"""What every format's writer is given."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from fewtag.core.records import UNSURE, GivenTag, TaggedItem
from fewtag.core.tags import ancestors, tag_key
from fewtag.pipeline.predicting import Predictions
from fewtag.project.workspace import Workspace
from fewtag.store.catalogue import FileEntry


class ExportJob(NamedTuple):
    workspace: Workspace
    predictions: Predictions
    output: Path
    """The file or folder. For keywords it is the folder of images."""
    dry_run: bool
    files: Sequence[FileEntry] | None = None
    """Keywords only: the files of the predictions' table, if those are not all there are."""
    exclude_tags: Sequence[str] = ()
    may_embed: Callable[[str], bool] | None = None
    """Keywords only: whether the image at a path is known to be complete."""

    @property
    def tags(self) -> list[str]:
        """The model's tags, without the excluded ones, by any former name, and those below them."""
        vocabulary = self.workspace.vocabulary
        ids = set(map(vocabulary.find, self.exclude_tags))
        present = [tag.name for tag in vocabulary.active() if tag.id in ids]
        excluded = set(map(tag_key, [*self.exclude_tags, *present]))
        keys = {name: tag_key(name) for name in self.predictions.model.names}
        return [name for name, key in keys.items() if excluded.isdisjoint([key, *ancestors(key)])]

    def tagged(self, *, evidence: bool = False) -> Iterator[TaggedItem]:
        """The items with those `tags`. One that has only excluded tags is unsure, not empty."""
        allowed = set(self.tags)
        for item in self.predictions.tagged(evidence=evidence):
            if self.exclude_tags and (item.tags or item.unsure):
                tags = tuple(tag for tag in item.tags if tag.name in allowed)
                unsure = tuple(tag for tag in item.unsure if tag.name in allowed)
                unnamed = () if tags else (GivenTag(UNSURE, 0.0, False),)
                item = item._replace(tags=tags, unsure=unsure or unnamed)
            yield item
