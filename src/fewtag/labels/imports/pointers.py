"""Pointers from the masks that lie beside labelled images."""

from collections import defaultdict
from dataclasses import replace

from fewtag.core.records import LabelRow
from fewtag.core.tags import most_specific
from fewtag.images.masks import marked_areas
from fewtag.labels.imports.imported import Imported
from fewtag.project.workspace import Workspace


def with_mask_pointers(workspace: Workspace, imported: Imported) -> Imported:
    """A mask shows where its image's tag is, if the image has just one."""
    if not workspace.masks:
        return imported
    masks = defaultdict(list)
    for mask, image in workspace.masks.items():
        masks[image].append(workspace.folder / mask)

    def pointed(path: str, row: LabelRow) -> LabelRow:
        if path not in masks or row.box or row.pointers:
            return row
        tags = most_specific([tag for tag, value in row.answers.items() if value])
        areas = marked_areas(masks[path]) if len(tags) == 1 else ()
        return replace(row, pointers=dict.fromkeys(tags, areas)) if areas else row

    return replace(imported, matched=[(path, pointed(path, row)) for path, row in imported.matched])
