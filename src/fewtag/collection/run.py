"""One whole run of `fewtag tag`: check everything, then store, encode, fit and write."""

import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from fewtag.collection.collection import Collection
from fewtag.collection.labels import grouping, importing
from fewtag.collection.labels.answers import Conflict, conflicts
from fewtag.collection.labels.importing import FOLDERS, KEYWORDS, Imported
from fewtag.collection.labels.imports.copies import conflicts_of_copies
from fewtag.collection.labels.imports.storing import ImportReport, changed_pictures, store_sources
from fewtag.collection.labels.keywords import needs_pixels
from fewtag.collection.labels.only_tags import hold_only_tags, restore_all_tags
from fewtag.collection.modelling import earlier
from fewtag.collection.modelling.fitting import check_can_fit, model_path
from fewtag.collection.modelling.model import Model, read_model, write_model
from fewtag.collection.outputs.destinations import check_destinations, remember_inputs, writing
from fewtag.collection.workspace import Workspace
from fewtag.core.errors import InputError
from fewtag.core.records import Problem, Tag, TaggedItem
from fewtag.formats.read.vocabulary import read_tags
from fewtag.formats.write.outputs import write_scores, write_tags
from fewtag.learn.records import Quality
from fewtag.store.log import Source


@dataclass(frozen=True)
class Request:
    """The flags of `fewtag tag` that are not a `Collection`'s own."""

    output: Path
    scores: Path | None = None
    report: Path | None = None
    """Only checked here: the caller writes it."""
    save_model: Path | None = None
    model: Path | None = None
    keep_learning: bool | None = None
    """Whether fits start from `model`. None leaves it as it was."""
    asked: Mapping[str, str | None] = field(default_factory=dict)
    """The encoder, method and detail that were named, which a saved model must agree with."""
    labels: Sequence[str] = ()
    tags: Path | None = None
    only_tags: bool | None = None
    """False is `--all-tags`, and None leaves it as it was."""
    partial: bool | None = None
    single_label: bool | None = None
    one_of: Sequence[str] = ()
    any_of: Sequence[str] = ()
    regions: Path | None = None
    encoding: str | None = None
    separator: str | None = None
    columns: str | None = None
    region_confidence: float | None = None
    bom: bool = False
    names: bool = True
    min_precision: float | None = None
    exclude: Sequence[str] = ()
    limit: int | None = None
    scheduler: str | None = None

    @property
    def outputs(self) -> list[Path]:
        return [path for path in (self.output, self.scores, self.report, self.save_model) if path]

    @property
    def inputs(self) -> list[Path]:
        files = [Path(source) for source in self.labels if source not in (KEYWORDS, FOLDERS)]
        return [*files, *filter(None, (self.tags, self.regions, self.model))]


@dataclass(frozen=True)
class Outcome:
    images: int
    regions: int | None
    encoded: int
    cached: int
    labelled: int
    given: dict[str, int]
    """For every tag, the lines of the output that have it."""
    untagged: int
    no_skill: list[str]
    no_evidence: list[str]
    """Tags with neither a yes nor a name that is read, which are given to nothing."""
    groups: dict[str, list[str]]
    looks_single_label: bool
    sources: list[Source]
    imports: list[ImportReport]
    skipped: list[Problem]
    unmatched: list[Problem]
    warnings: list[Problem]
    conflicts: list[Conflict]
    quality: Quality
    seconds: float


def tag_folder(collection: Collection, request: Request) -> Outcome:
    started, workspace = time.perf_counter(), collection.workspace
    _note_dropped_options(workspace, request)
    workspace.choose(names=request.names, min_precision=request.min_precision, limit=request.limit)
    check_destinations(workspace, request.outputs, request.inputs)
    tags = _read_vocabulary(collection, request)
    model = _read_model(workspace, request)
    scanned = collection.scan(request.exclude)
    if model and request.keep_learning:
        collection.adopt(model, keep_tags=True)
        earlier.keep_as_start(workspace, model)
        model = None
    early = None
    if needs_pixels(workspace, request.labels) and not model:
        early = collection.encode(limit=request.limit, scheduler=request.scheduler)
    imports, boxes, reports = _take_labels(collection, request, tags)
    if model:
        _adopt(collection, model)
    else:
        _explain_detail(workspace, request.asked.get("detail"))
    encoded = collection.encode(limit=request.limit, scheduler=request.scheduler)
    encoded = early or encoded
    changed = changed_pictures(workspace, reports)
    if not model:
        collection.fit(names=request.names, min_precision=request.min_precision)
    elif request.min_precision:
        adopted, labels = read_model(model_path(workspace)), collection.predictions().labels
        write_model(
            earlier.cut_for_precision(adopted, labels, request.min_precision), model_path(workspace)
        )

    predictions, regions = collection.predictions(), workspace.options.regions
    counts: Counter[str | None] = Counter()

    def counted() -> Iterator[TaggedItem]:
        for item in predictions.tagged():
            counts.update([tag.name for tag in item.tags] if item.tags else [None])
            yield item

    workspace.require_folder()
    workspace.progress.start("Writing", 1)
    if request.scores:
        with writing(workspace, request.scores, bom=request.bom) as path:
            write_scores(path, predictions.model.names, predictions.scores(), regions=regions)
    with writing(workspace, request.output, guesses=True, bom=request.bom) as path:
        write_tags(path, counted(), regions=regions)
    if request.save_model:
        collection.save_model(request.save_model)
    workspace.progress.advance(1)

    read = [*imports, *filter(None, [boxes])]
    mismatches = [problem for x in read for problem in importing.size_mismatches(workspace, x)]
    answers = predictions.labels.answers
    clashes = grouping.clashes(workspace, answers.items, answers.tags, answers.values)
    return Outcome(
        images=predictions.table.images,
        regions=len(predictions.table.line_rows) if regions else None,
        encoded=encoded.encoded,
        cached=encoded.cached,
        labelled=len(predictions.labels.rows),
        given={name: counts[name] for name in predictions.model.names},
        untagged=counts[None],
        no_skill=predictions.model.no_skill,
        no_evidence=[predictions.model.names[tag] for tag in predictions.model.no_evidence],
        groups=predictions.model.groups.by_parent(),
        looks_single_label=not model
        and grouping.looks_single_label(workspace, answers.tags, predictions.labels.values),
        sources=workspace.log.sources(),
        imports=reports,
        skipped=sorted([*scanned.skipped, *encoded.skipped]),
        unmatched=list(dict.fromkeys(problem for x in read for problem in x.unmatched)),
        warnings=list(
            dict.fromkeys([*_replaced(encoded.replaced, imports, changed), *mismatches, *clashes])
        ),
        conflicts=[*conflicts(workspace, answers), *conflicts_of_copies(workspace, answers)],
        quality=predictions.model.quality,
        seconds=time.perf_counter() - started,
    )


def _note_dropped_options(workspace: Workspace, request: Request) -> None:
    last = workspace.options
    dropped = [f"--exclude {glob}" for glob in last.exclude if glob not in request.exclude]
    if last.min_precision and not request.min_precision:
        dropped.append(f"--min-precision {last.min_precision:g}")
    if request.names and not (last.names or request.model):
        dropped.append("--no-names")
    if dropped:
        workspace.progress.note(
            f"The last run had {', '.join(dropped)}, and this one has not. "
            "Options in fewtag.toml hold for every run."
        )


def _read_vocabulary(collection: Collection, request: Request) -> list[Tag]:
    if request.only_tags and not request.tags:
        raise InputError("--only-tags needs --tags")
    if request.partial is not None and not request.labels:
        collection.workspace.progress.note("--partial changes nothing without --labels.")
    if request.columns and not (request.labels or request.regions):
        collection.workspace.progress.note("--columns changes nothing without --labels.")
    if not (request.labels or request.tags or request.model or collection.workspace.exists):
        check_can_fit(collection.workspace, has_tags=False, has_labels=False)
    return read_tags(request.tags, encoding=request.encoding) if request.tags else []


def _read_model(workspace: Workspace, request: Request) -> Model | None:
    if request.keep_learning is False:
        workspace.choose(earlier_model=None)
    if request.model is None:
        if request.keep_learning and not workspace.options.earlier_model:
            raise InputError("--keep-learning needs --model")
        return None
    if request.save_model and not request.keep_learning:
        raise InputError("give either --model or --save-model, or add --keep-learning")
    if (request.tags and not request.keep_learning) or not request.names:
        raise InputError("a saved model has its own tags: leave out --tags and --no-names")
    if request.single_label is not None or request.one_of or request.any_of:
        raise InputError(
            "a saved model has its own groups: leave out --single-label, --one-of and --any-of"
        )
    model = read_model(request.model)
    if request.keep_learning:
        earlier.check_can_learn_on(model)
    for option, asked in request.asked.items():
        if asked not in (None, getattr(model, option)):
            raise InputError(
                f"{request.model} was made with --{option} {getattr(model, option)}, not {asked}"
            )
    return model


def _explain_detail(workspace: Workspace, asked: str | None) -> None:
    if asked not in (None, workspace.detail):
        workspace.progress.note(f"The {workspace.options.encoder} encoder sees whole images only.")
    elif workspace.options.detail is None and workspace.gives_patches:
        workspace.progress.note(
            "To find small things too, add --detail patches, which encodes the images once more; "
            "--detail whole ends this note."
        )


def _adopt(collection: Collection, model: Model) -> None:
    own = collection.tags
    collection.adopt(model)
    if aside := sorted(set(own) - set(collection.tags)):
        more = f" and {len(aside) - 3:,} more" if len(aside) > 3 else ""
        collection.workspace.progress.note(
            f"The model has no tag {', '.join(aside[:3])}{more}: set aside, with the answers kept."
        )


def _replaced(
    problems: list[Problem], imports: list[Imported], changed: list[Problem]
) -> Iterator[Problem]:
    """Rows that were read in this run label the new pictures, unless `changed` says otherwise."""
    yield from changed
    explained = {problem.path for problem in changed}
    problems = [problem for problem in problems if problem.path not in explained]
    source_of = {path: x.source for x in imports for path, _ in x.matched} if problems else {}
    for path, reason in problems:
        if path in source_of:
            reason = f"now holds other pixels, and {Path(source_of[path]).name} labels those"
        yield Problem(path, reason)


def _take_labels(
    collection: Collection, request: Request, tags: list[Tag]
) -> tuple[list[Imported], Imported | None, list[ImportReport]]:
    """Read every source, and store them only if all can be read and can lead to a model."""
    workspace = collection.workspace
    alone = len({*map(Path, request.labels), *filter(None, [request.regions])}) == 1
    imports = [
        importing.read_source(
            workspace,
            source,
            tags=tags,
            regions=request.regions is not None,
            encoding=request.encoding,
            separator=request.separator,
            columns=request.columns,
            alone=alone,
        )
        for source in dict.fromkeys(request.labels)
    ]
    boxes = None
    if request.regions:
        boxes = importing.read_boxes(
            workspace,
            request.regions,
            encoding=request.encoding,
            columns=request.columns,
            min_confidence=request.region_confidence,
            alone=alone,
        )
    for imported in imports:
        if not (imported.has_answers or imported.corrects):
            why = " ({}: {})".format(*imported.unmatched[0]) if imported.unmatched else ""
            workspace.progress.note(f"No image is labelled in {imported.source}{why}.")
    if not request.model:
        check_can_fit(
            workspace,
            has_tags=bool(tags or collection.tags or any(x.labels.tags for x in imports)),
            has_labels=any(x.has_answers for x in imports) or bool(workspace.log.sources()),
        )
    with workspace.database.transaction():
        if request.only_tags is False:
            restore_all_tags(workspace)
        reports = store_sources(workspace, imports, tags=tags, partial=request.partial)
        remember_inputs(workspace, filter(None, (request.tags, request.regions)))
        if request.only_tags:
            hold_only_tags(workspace)
            collection.add_tags(tags, only=True)
        grouping.choose_groups(workspace, request.single_label, request.one_of, request.any_of)
        # Labels for whole images, without --regions, end the describing of boxes.
        if boxes or (any(x.matched for x in imports) and not any(x.has_boxes for x in imports)):
            importing.store_regions(workspace, boxes)
    return imports, boxes, reports
