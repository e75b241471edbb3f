"""Writing tags as keywords, in sidecars or images, and taking them back."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from fewtag.core.errors import InputError
from fewtag.core.records import TaggedItem
from fewtag.core.tags import ancestors, clean_tag
from fewtag.export.job import ExportJob
from fewtag.export.results import Exported, TagChange, count_items
from fewtag.export.withholding import withholding
from fewtag.formats.xmp.changes import SidecarReport
from fewtag.formats.xmp.embed.exiftool import find_exiftool
from fewtag.formats.xmp.fields import key, keys, out_from_under
from fewtag.formats.xmp.write.exporting import export_sidecars, undo_sidecars
from fewtag.labels.guess_ledger import GuessLedger
from fewtag.pipeline.model import Model
from fewtag.project.workspace import Workspace


@dataclass(frozen=True)
class KeywordOptions:
    """How tags become keywords: the arguments of `Collection.export` that go with "xmp"."""

    application: str = "digikam"
    include: Sequence[str] = ()
    embed: bool = False
    under: str | None = None
    exclude_tags: Sequence[str] = ()

    def __post_init__(self) -> None:
        if isinstance(self.include, str) or isinstance(self.exclude_tags, str):
            raise InputError("give a list of tags, not one string")
        object.__setattr__(self, "include", tuple(self.include))
        object.__setattr__(self, "exclude_tags", tuple(self.exclude_tags))
        object.__setattr__(self, "embed", bool(self.embed))
        object.__setattr__(self, "under", clean_tag(self.under or "") or None)


def check_xmp(workspace: Workspace, output: None, **given: Any) -> None:
    options = KeywordOptions(**given)
    if options.under and key(options.under) in keys(t.name for t in workspace.vocabulary.active()):
        raise InputError(f"'{options.under}' is one of your tags: give guesses a new parent")
    if options.embed:
        find_exiftool()


def write_xmp(job: ExportJob, **given: Any) -> Exported:
    workspace, predictions, options = job.workspace, job.predictions, KeywordOptions(**given)
    allowed = withholding(job, options.include)
    ledger, under = GuessLedger(workspace, job.files), options.under or ""
    if under and not job.dry_run:
        ledger.add_parent(under)
    answered: dict[str, set[str]] = {}

    def noting_answers(items: Iterable[TaggedItem]) -> Iterator[TaggedItem]:
        for item in items:
            if names := [tag.name for tag in item.tags if tag.by_person]:
                answered.setdefault(item.path, set()).update(keys(names))
            yield item

    report = export_sidecars(
        workspace.folder,
        noting_answers(allowed.items()),
        application=options.application,
        dry_run=job.dry_run,
        progress=workspace.progress,
        embed=options.embed,
        under=under,
        memory=ledger.memory,
        may_embed=job.may_embed,
    )
    workspace.require_folder()
    if not job.dry_run:
        _record(workspace, ledger, report, answered)
    # A parent such as "Animals" reaches the files in its children's keywords all the same, so it
    # needs a reason only when keywords of its own are withdrawn.
    by_tag = changes_by_tag(report, predictions.model, under)
    written = set(predictions.model.names).difference(allowed.reasons, allowed.excluded)
    parents = {parent for name in written for parent in ancestors(name)}
    parents.difference_update(change.tag for change in by_tag if change.withdrawn)
    reasons = {name: why for name, why in allowed.reasons.items() if name not in parents}
    return Exported(
        items=count_items(predictions),
        sidecars=report,
        withheld=list(reasons),
        reasons=reasons,
        by_tag=by_tag,
    )


def undo_keywords(workspace: Workspace, *, dry_run: bool, embed: bool) -> SidecarReport:
    """It needs no state, and creates none."""
    if embed:
        find_exiftool()
    ledger = GuessLedger(workspace)
    report = undo_sidecars(
        workspace.folder,
        [file.path for file in workspace.find_files()[0]],
        dry_run=dry_run,
        progress=workspace.progress,
        embed=embed,
        memory=ledger.memory,
    )
    if workspace.exists and not dry_run:
        _record(workspace, ledger, report, {})
    return report


def _record(
    workspace: Workspace, ledger: GuessLedger, report: SidecarReport, answered: dict[str, set[str]]
) -> None:
    with workspace.database.transaction():
        ledger.record(report.holding, answered)
        ledger.forget_lost(report.holding)
        ledger.save()
        workspace.catalogue.record_rewrites(report.rewritten)


def changes_by_tag(
    report: SidecarReport, model: Model | None = None, under: str = ""
) -> list[TagChange]:
    """The tags that an export or an undo changes, the most added first."""
    added: Counter[str] = Counter()
    withdrawn: Counter[str] = Counter()
    for change in report.changes:
        added.update(out_from_under(text, under) for text in change.added)
        withdrawn.update(out_from_under(text, under) for text in change.removed)
    estimates = _precisions(model) if model else {}
    changes = [
        TagChange(tag, added[tag], withdrawn[tag], *estimates.get(key(tag), ()))
        for tag in added | withdrawn
    ]
    return sorted(changes, key=lambda change: (-change.added, -change.withdrawn, change.tag))


def _precisions(model: Model) -> Mapping[str, tuple[float | None, str]]:
    return {
        key(name): (
            tag.precision.value if tag.precision else tag.agreed_precision,
            tag.in_words("precision"),
        )
        for name, tag in zip(model.names, model.quality.tags, strict=True)
    }
