"""People's answers as a table that reads back, each with the digest of its picture."""

from collections.abc import Sequence
from itertools import chain, tee
from pathlib import Path

from fewtag.core.records import Answer
from fewtag.formats.write.outputs import write_answers, write_suspects
from fewtag.labels.answers import answers_with_items, chosen_items
from fewtag.labels.ordinary import ordinary_answers
from fewtag.pipeline.destinations import writing
from fewtag.project.workspace import Workspace


def write_backup(
    workspace: Workspace,
    path: Path,
    suspects: Sequence[tuple[Answer, float]] | None = None,
    *,
    bom: bool | None = None,
) -> None:
    """Write every answer, or only these with the chance that each is wrong."""
    catalogue, regions = workspace.catalogue, any(item.box for item in workspace.log.items())
    of_photo = catalogue.digests()
    with writing(workspace, path, bom=bom):
        if suspects is not None:
            digests = (of_photo.get(catalogue.photo_at(answer.path)) for answer, _ in suspects)
            write_suspects(path, suspects, regions=regions, digests=digests)
            return
        first, second = tee(chain(answers_with_items(workspace), ordinary_answers(workspace)))
        write_answers(
            path,
            (answer for _, answer in first),
            regions=regions,
            chosen=chosen_items(workspace),
            digests=(of_photo.get(item.photo) for item, _ in second),
        )
