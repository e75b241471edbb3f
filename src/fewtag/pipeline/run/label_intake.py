"""Reading and storing the labels, tags and regions that a request names."""

from pathlib import Path
from typing import NamedTuple

from fewtag.core.errors import InputError
from fewtag.core.records import Tag
from fewtag.labels import editing
from fewtag.labels.imports import reading
from fewtag.labels.imports.reading import Imported
from fewtag.labels.imports.storing import UNSETTLED, ImportReport, store_sources
from fewtag.labels.only_tags import hold_only_tags, restore_all_tags
from fewtag.labels.ordinary import ordinary_items
from fewtag.pipeline.destinations import remember_inputs
from fewtag.pipeline.fitting import check_can_fit, check_classes
from fewtag.project.options import Request
from fewtag.project.workspace import Workspace


class Intake(NamedTuple):
    imports: list[Imported]
    boxes: Imported | None
    reports: list[ImportReport]

    @property
    def read(self) -> list[Imported]:
        return [*self.imports, *filter(None, [self.boxes])]


def take_labels(workspace: Workspace, request: Request, tags: list[Tag]) -> Intake:
    """Read every source, and store them only if all can be read and can lead to a model."""
    alone = len({*map(Path, request.labels), *filter(None, [request.regions])}) == 1
    imports = [
        reading.read_source(
            workspace,
            source,
            tags=tags,
            regions=request.regions is not None,
            encoding=request.encoding,
            separator=request.separator,
            columns=request.columns,
            alone=alone,
            all_rows=request.all_rows,
            on_purpose=request.on_purpose,
        )
        for source in dict.fromkeys(request.labels)
    ]
    boxes = None
    if request.regions:
        boxes = reading.read_boxes(
            workspace,
            request.regions,
            encoding=request.encoding,
            columns=request.columns,
            min_confidence=workspace.options.region_confidence,
            alone=alone,
        )
    for imported in imports:
        if not (imported.has_answers or imported.corrects):
            why = " ({}: {})".format(*imported.unmatched[0]) if imported.unmatched else ""
            workspace.progress.note(f"No image is labelled in {imported.source}{why}.")
    if not (request.model or workspace.options.fixed_model):
        _check_has_a_use(workspace, request, imports, tags)
    with workspace.database.importing(UNSETTLED):
        if request.only_tags is False:
            restore_all_tags(workspace)
        borrows = bool(request.model and not request.keep_learning)
        reports = store_sources(
            workspace, imports, tags=tags, partial=request.partial, has_model=borrows
        )
        remember_inputs(workspace, filter(None, (request.tags, request.regions)))
        if request.only_tags:
            hold_only_tags(workspace)
            editing.add_tags(workspace, tags, only=True)
        editing.choose_groups(workspace, request.single_label, request.one_of, request.any_of)
        if not (request.model or workspace.options.fixed_model):
            check_classes(workspace)
        # Regions from a file hold until they are cleared. Those that came with labels give way
        # to labels for whole images.
        is_whole = any(x.matched for x in imports) and not any(x.has_boxes for x in imports)
        if boxes or (is_whole and not workspace.catalogue.regions()):
            reading.store_regions(workspace, boxes)
    return Intake(imports, boxes, reports)


def _check_has_a_use(
    workspace: Workspace, request: Request, imports: list[Imported], tags: list[Tag]
) -> None:
    """Good examples alone lead to no model, but `unusual` can use them."""
    has_tags = bool(tags or workspace.vocabulary.active() or any(x.labels.tags for x in imports))
    has_answers = any(x.has_answers for x in imports)
    if has_tags or not (has_answers or ordinary_items(workspace)):
        has_labels = has_answers or bool(workspace.log.sources())
        check_can_fit(workspace, has_tags=has_tags, has_labels=has_labels)
    elif request.watch:
        raise InputError(
            "--watch needs a tag, and every label is (none): leave it out, then run fewtag unusual"
        )
