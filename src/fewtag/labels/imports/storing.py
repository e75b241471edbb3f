"""Storing a source's answers, and saying what they came to."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from fewtag.core.records import LabelSet, Problem, Tag
from fewtag.core.wording import listed
from fewtag.labels import grouping
from fewtag.labels.imports import row_photos, tag_names
from fewtag.labels.imports.imported import Imported
from fewtag.labels.imports.listings import make_listings, tags_denied, token_of, wordings
from fewtag.labels.imports.sources import (
    FOLDERS,
    KEYWORDS,
    former_name,
    place_of,
    short_name,
    source_name,
)
from fewtag.labels.imports.tag_names import with_full_names
from fewtag.labels.only_tags import importing_labels
from fewtag.project.workspace import Workspace
from fewtag.store.log import REVIEW, Listing

UNSETTLED, _LISTED_TAGS = "unsettled_imports", "listed_tags"


@dataclass(frozen=True)
class ImportReport:
    """How a source was read, and what it gave. Noes include those that a listing implies."""

    source: str
    reading: str
    remarks: list[str]
    items: int
    yeses: int
    noes: int
    untagged: int
    """Of the items, those that have none of the tags."""
    blanks: int
    withdrawn: int
    """Items whose answers a blank took back."""
    unlisted: frozenset[str]
    """Paths that only an earlier import listed. They keep their answers. See `settle_unlisted`."""
    new_tags: list[str]
    expected: list[row_photos.Expected]


class _Run(NamedTuple):
    """What the sources of one run share."""

    imports: Sequence[Imported]
    asked: list[str]
    """The tags of `--tags`."""
    known: set[int]
    """The tags that were in use before the source at hand."""
    partial: bool | None
    has_model: bool


def store_sources(
    workspace: Workspace,
    imports: Sequence[Imported],
    *,
    tags: Sequence[Tag],
    partial: bool | None,
    has_model: bool = False,
) -> list[ImportReport]:
    """Store the tags and the answers of sources that have been read: all of them, or none.

    With `has_model`, a saved model will guess at tags that the vocabulary may not hold yet.
    """
    database, names = workspace.database, [tag.name for tag in tags]
    with importing_labels(workspace, tags):
        workspace.vocabulary.add(tags, declared=True)
        if tags:
            tag_names.respell(workspace, database.setting(_LISTED_TAGS, []), names)
            database.remember(_LISTED_TAGS, names)
        known = {tag.id for tag in workspace.vocabulary.active()}
        for imported in imports if len(imports) > 1 else ():
            # A whole answer also speaks of the tags that a later file of the same run brings.
            full = with_full_names(workspace, imported, imports).labels.tags
            workspace.vocabulary.add(map(Tag, full), declared=False)
        run = _Run(imports, names, known, partial, has_model)
        reports = [_store(workspace, imported, run) for imported in imports]
    if any(imported.has_boxes for imported in imports):
        workspace.choose(regions=True)
    for report in reports:
        say_how(workspace, report.source, report.reading, report.remarks)
        workspace.progress.note(f"  {_counts(report)}")
    return reports


def say_how(workspace: Workspace, source: str, reading: str, remarks: Sequence[str]) -> None:
    workspace.progress.note(f"Read {short_name(workspace, source)}{reading and ': '}{reading}.")
    for remark in remarks:
        workspace.progress.note(f"  {remark[0].upper()}{remark[1:]}.")


def note_relisted(workspace: Workspace, file: Path, paths: Iterable[str]) -> None:
    """fewtag has written these rows blank over a file of labels, so they withdraw no answer."""
    log, source = workspace.log, source_name(workspace, file)
    if log.details(source):
        answered = {listing.named for listing in log.standing(source)}
        log.keep_details(source, relisted=sorted(answered.intersection(paths)))


def settle(workspace: Workspace) -> None:
    """Set aside the tags that imports dropped. Renamed files must be read before that is known."""
    if unsettled := workspace.database.setting(UNSETTLED):
        with workspace.database.transaction():
            for source, covered in unsettled.items():
                tag_names.set_aside_dropped(workspace, source, covered)
            workspace.database.remember(UNSETTLED, {})


def settle_unlisted(workspace: Workspace, report: ImportReport) -> ImportReport:
    """Once the listed files are read: say how many are unlisted, less those only renamed."""
    standing = workspace.log.standing(report.source) if report.unlisted else []
    unlisted = report.unlisted.intersection(listing.named for listing in standing)
    if unlisted:
        name = short_name(workspace, report.source)
        workspace.progress.note(
            f"No longer listed in {name}, and keeping their answers: {len(unlisted):,}."
        )
    return replace(report, unlisted=unlisted)


def changed_pictures(workspace: Workspace, reports: Sequence[ImportReport]) -> list[Problem]:
    """The rows whose path shows another picture than they were written for."""
    problems = []
    for report in reports:
        found = row_photos.surprises(workspace, report.source, report.expected)
        if len(found) >= report.items > 0:
            # The run may end for want of labels, before it lists what to check.
            name, (path, reason) = short_name(workspace, report.source), found[0]
            workspace.progress.note(f"No path in {name} shows the same picture: {path} {reason}.")
        problems += found
    return problems


def unmatched_rows(workspace: Workspace, imported: Imported) -> list[Problem]:
    """The rows that could not be used, less those whose photo has only been renamed."""
    lost = {x.path for x in imported.unmatched} - {x.path for x in imported.labels.problems}
    if not (lost := lost and lost - {row.path for _, row in imported.matched}):
        return imported.unmatched
    present = {file.photo for file in workspace.catalogue.files()}
    standing = workspace.log.standing(imported.source)
    followed = {(x.named, x.item.box) for x in standing if x.item.photo in present}
    found = lost - {x.path for x in imported.labels.rows if (x.path, x.box) not in followed}
    return [problem for problem in imported.unmatched if problem.path not in found]


def _store(workspace: Workspace, imported: Imported, run: _Run) -> ImportReport:
    log, vocabulary, source = workspace.log, workspace.vocabulary, imported.source
    (imports, names, known, partial, _), is_file = run, source not in (KEYWORDS, FOLDERS)
    remarks = _follow_move(workspace, imported) if is_file else []
    earlier, details = log.standing(source), log.details(source)
    if is_file:
        imported = row_photos.with_former_paths(imported, earlier)
    as_written = wordings(imported)
    imported = with_full_names(workspace, imported, imports)
    labels, corrects = imported.labels, bool(imported.corrects)
    was_partial = [x.partial for x in log.sources() if x.name == source]
    if partial is None and source == KEYWORDS:
        partial = all(was_partial)
    ids = vocabulary.add(map(Tag, [*labels.tags, *names]), declared=False)
    _follow_spelling(workspace, imported, earlier, details.get("tags"))
    if labels.whole_vocabulary and not corrects:
        marked = set(details.get("tags", ()) if details.get("whole") else ())
        species = [tag for tag in labels.tags if tag not in marked]
        vocabulary.mark_classes(tag_names.tags_named(workspace, species))

    denied = tags_denied(workspace, imported, imports, known)
    listings, expected = make_listings(workspace, imported, ids, as_written, earlier, denied, names)
    relisted = set(details.get("relisted", ()))
    blanks = list(row_photos.withdrawals(workspace, imported, earlier, {x.item for x in listings}))
    blanks = [blank for blank in blanks if blank.named not in relisted]
    logged = [*listings, *blanks]
    log.record_import(source, logged, token=token_of(logged), partial=partial, corrects=corrects)
    log.keep_details(
        source,
        tags=labels.tags,
        full_names=imported.full_names,
        corrects=imported.corrects,
        corrected=[row.path for row in labels.rows] if corrects else [],
        whole=labels.whole_vocabulary,
        read_with=imported.read_with,
        relisted=sorted(relisted.difference(row.path for row in labels.rows)),
    )
    if is_file:
        log.keep_details(source, place=place_of(workspace, workspace.folder / source))
    grouping.take_from_source(workspace, source, labels)
    if earlier:
        once = filter(None, map(vocabulary.find, details.get("tags", ())))
        tag_names.set_aside_dropped(workspace, source, set(ids.values()), once)
        unsettled = workspace.database.setting(UNSETTLED, {})
        workspace.database.remember(UNSETTLED, unsettled | {source: list(ids.values())})

    implies = not (any(was_partial) if partial is None else partial)
    own = {ids[name] for name in (*labels.tags, *names)}
    own |= denied if labels.whole_vocabulary else set()
    said = [value for listing in listings for value in listing.answers.values()]
    untagged = [x.denied for x in listings if x.denied is not None and not x.answers]
    implying = (x for x in listings if x.implied_no and implies and (x.answers or x.denied is None))
    implied = [*(len(own) - len(own & x.answers.keys()) for x in implying), *map(len, untagged)]
    new = set(ids.values()) - known
    new_tags = [x.name for x in vocabulary.active() if x.id in new]
    known |= new
    named = {row.path for row in labels.rows}
    answered = {x.named for x in earlier if x.answers or x.denied is not None}
    blank = [row for row in labels.blanks if row.box or row.path not in named]
    unlisted = answered - named - {row.path for row in labels.blanks} - {""}
    advises = is_file and labels.rows
    advice = _guesses_that_stand(workspace, labels, own, run.has_model) if advises else []
    return ImportReport(
        source,
        labels.reading,
        [*remarks, *labels.remarks, *advice],
        items=sum(bool(x.answers or x.implied_no or x.denied is not None) for x in listings),
        yeses=said.count(1),
        noes=said.count(0) + sum(implied),
        untagged=len(untagged),
        blanks=0 if corrects else len(blank),
        withdrawn=sum(x.named in answered for x in blanks),
        unlisted=frozenset(unlisted if is_file and not corrects else ()),
        new_tags=new_tags,
        expected=expected,
    )


def _guesses_that_stand(
    workspace: Workspace, labels: LabelSet, own: set[int], has_model: bool
) -> list[str]:
    """A remark, if a file may be meant as a correction but speaks of its `own` tags only."""
    spoken = tag_names.with_parents(workspace, own)
    others = [tag.name for tag in workspace.vocabulary.active() if tag.id not in spoken]
    if has_model and not labels.whole_vocabulary:
        others = ["the model's other tags"]
    # With a single label, a yes is a no to every other tag.
    is_single = grouping.group_parents(workspace) is None
    if is_single or not others or all(row.none_apply for row in labels.rows):
        return []
    advice = "; to count them as absent, list them in --tags" * labels.implies_no
    return [f"its tags do not include {listed(others)}, so guesses at those stand{advice}"]


def _follow_move(workspace: Workspace, imported: Imported) -> list[str]:
    former = former_name(workspace, workspace.folder / imported.source, imported.matched)
    if former is None:
        return []
    workspace.log.rename_source(former, imported.source)
    return [f"it takes the place of {former}"]


def _follow_spelling(
    workspace: Workspace, imported: Imported, earlier: list[Listing], before: list[str] | None
) -> None:
    """A new spelling is a correction if the source lists the same images again."""
    named = {row.path for _, row in imported.matched} | {""}
    if imported.source in (KEYWORDS, FOLDERS) or any(x.named in named for x in earlier):
        sources = {known.name for known in workspace.log.sources()} - {REVIEW}
        if before is None and sources == {imported.source}:
            # States of version 1 kept no spellings. The only source gave those that are in use.
            before = [tag.name for tag in workspace.vocabulary.active()]
        tag_names.respell(workspace, before or [], imported.labels.tags)


def _counts(report: ImportReport) -> str:
    text = (
        f"Labelled {report.items:,}, with {report.yeses:,} yes and {report.noes:,} no; "
        + (f"{report.untagged:,} with none of the tags; " if report.untagged else "")
        + f"{report.blanks:,} blank; {len(report.new_tags):,} new "
        + ("tag" if len(report.new_tags) == 1 else "tags")
    )
    text += f": {listed(report.new_tags)}." if report.new_tags else "."
    if report.withdrawn:
        text += f" Now blank, and so withdrawn: {report.withdrawn:,}."
    return text
