"""Storing a source's answers, and saying what they came to."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

from fewtag.core.records import Draw, Item, LabelRow, Problem, Tag
from fewtag.formats.read.refusals import listed
from fewtag.labels import grouping
from fewtag.labels.imports import placing, tag_names
from fewtag.labels.imports.imported import Imported
from fewtag.labels.imports.sources import (
    FOLDERS,
    KEYWORDS,
    former_name,
    place_of,
    short_name,
)
from fewtag.labels.only_tags import importing_labels
from fewtag.learn.records import UNKNOWN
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
    blanks: int
    withdrawn: int
    """Items whose answers a blank took back."""
    unlisted: frozenset[str]
    """Paths that only an earlier import listed. They keep their answers. See `settle_unlisted`."""
    new_tags: list[str]
    expected: list[placing.Expected]


def store_sources(
    workspace: Workspace, imports: Sequence[Imported], *, tags: Sequence[Tag], partial: bool | None
) -> list[ImportReport]:
    """Store the tags and the answers of sources that have been read: all of them, or none."""
    database, names = workspace.database, [tag.name for tag in tags]
    with importing_labels(workspace, tags):
        workspace.vocabulary.add(tags, declared=True)
        if tags:
            tag_names.respell(workspace, database.setting(_LISTED_TAGS, []), names)
            database.remember(_LISTED_TAGS, names)
        beside = [tag for imported in imports for tag in imported.labels.tags]
        reports = [_store(workspace, imported, names, beside, partial) for imported in imports]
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


def settle(workspace: Workspace) -> None:
    """Once files are read, it shows which rows replaced others, and so which tags have gone."""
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
        found = placing.surprises(workspace, report.source, report.expected)
        if len(found) >= report.items > 0:
            # The run may end for want of labels, before it lists what to check.
            name, (path, reason) = short_name(workspace, report.source), found[0]
            workspace.progress.note(f"No path in {name} shows the same picture: {path} {reason}.")
        problems += found
    return problems


def with_full_names(
    workspace: Workspace, imported: Imported, beside: Sequence[str] = ()
) -> Imported:
    """`Sea` beside a known `Water|Sea` is that tag."""
    if not tag_names.has_short_names(workspace, imported.labels.tags, beside):
        return imported
    labels, earlier = imported.labels, workspace.catalogue.earlier_photos()
    paths = {path for path, _ in imported.matched}
    photos = {earlier.get(x.path, x.photo) for x in workspace.catalogue.files() if x.path in paths}
    if imported.source in (KEYWORDS, FOLDERS):
        photos = workspace.log.photos_of(imported.source)
    names, remarks = tag_names.full_names(workspace, imported.source, labels.tags, beside, photos)
    tags = list(dict.fromkeys(names.get(tag, tag) for tag in labels.tags))
    return replace(
        imported,
        labels=replace(labels, tags=tags, remarks=[*labels.remarks, *remarks]),
        matched=[(path, tag_names.renamed(row, names)) for path, row in imported.matched],
        waiting=[tag_names.renamed(row, names) for row in imported.waiting],
    )


def _store(
    workspace: Workspace,
    imported: Imported,
    names: list[str],
    beside: list[str],
    partial: bool | None,
) -> ImportReport:
    """Log a source's answers. An image that it lists says no to its other tags, and to `names`."""
    log, vocabulary, source = workspace.log, workspace.vocabulary, imported.source
    remarks = _follow_move(workspace, imported)
    if not any(row.digest for _, row in imported.matched[:1]):  # A backup spells its tags in full.
        imported = with_full_names(workspace, imported, beside)
    labels, earlier, details = imported.labels, log.standing(source), log.details(source)
    was_partial = [known.partial for known in log.sources() if known.name == source]
    if partial is None and source == KEYWORDS:
        partial = all(was_partial)
    in_use = {tag.id for tag in vocabulary.active()}
    ids = vocabulary.add(map(Tag, [*labels.tags, *names]), declared=False)
    _follow_spelling(workspace, imported, earlier, details.get("tags"))

    listings, expected = _listings(workspace, imported, ids, earlier)
    blanks = list(placing.withdrawals(workspace, imported, earlier, {x.item for x in listings}))
    digest = hashlib.sha256()
    for implied_no in {listing.implied_no for listing in listings}:
        digest.update(repr(sorted(implied_no)).encode())
    for x in (*listings, *blanks):
        digest.update(repr(x._replace(implied_no=frozenset([len(x.implied_no)]))).encode())
    log.record_import(source, [*listings, *blanks], token=digest.hexdigest(), partial=partial)
    log.keep_details(source, tags=labels.tags, corrects=imported.corrects)
    if source not in (KEYWORDS, FOLDERS):
        log.keep_details(source, place=place_of(workspace, workspace.folder / source))
    grouping.take_from_source(workspace, source, imported.one_of)
    if earlier:
        once = filter(None, map(vocabulary.find, details.get("tags", ())))
        tag_names.set_aside_dropped(workspace, source, set(ids.values()), once)
        unsettled = workspace.database.setting(UNSETTLED, {})
        workspace.database.remember(UNSETTLED, unsettled | {source: list(ids.values())})

    implies = not (any(was_partial) if partial is None else partial)
    own = {ids[name] for name in (*labels.tags, *names)}
    said = [value for listing in listings for value in listing.answers.values()]
    implied = (len(own) - len(own & x.answers.keys()) for x in listings if x.implied_no and implies)
    named, answered = {row.path for row in labels.rows}, {x.named for x in earlier if x.answers}
    return ImportReport(
        source,
        labels.reading,
        [*remarks, *labels.remarks],
        items=sum(bool(x.answers or x.implied_no) for x in listings),
        yeses=said.count(1),
        noes=said.count(0) + sum(implied),
        blanks=0
        if imported.corrects
        else sum(bool(x.box) or x.path not in named for x in labels.blanks),
        withdrawn=sum(x.named in answered for x in blanks),
        unlisted=frozenset()
        if imported.corrects or source in (KEYWORDS, FOLDERS)
        else frozenset(answered - named - {row.path for row in labels.blanks} - {""}),
        new_tags=[tag.name for tag in vocabulary.active() if tag.id not in in_use],
        expected=expected,
    )


def _listings(
    workspace: Workspace, imported: Imported, ids: dict[str, int], earlier: list[Listing]
) -> tuple[list[Listing], list[placing.Expected]]:
    rows = [*(row for _, row in imported.matched), *imported.waiting]
    covered = frozenset(ids.values() if imported.labels.implies_no else ())
    everything = covered.union(tag.id for tag in workspace.vocabulary.active())
    # A correction says no to tags that it does not bring into use.
    others = {tag for row in rows for tag in row.answers} - ids.keys()
    ids = ids | {tag: found for tag in others if (found := workspace.vocabulary.find(tag))}
    answers = [_answers_by_id(row, ids) for row in rows]
    photos, expected = placing.place_rows(workspace, imported, answers, earlier)
    photos += [
        workspace.catalogue.photo_showing(row.digest or b"", row.path.removesuffix(" (replaced)"))
        for row in imported.waiting
    ]
    listings = []
    for photo, row, given in zip(photos, rows, answers, strict=True):
        implied_no = everything if row.none_apply else covered
        if row.partial or (imported.source == KEYWORDS and not any(given.values())):
            implied_no = frozenset()
        draw = Draw.RANDOM if row.random else Draw.CHOSEN if row.chosen else Draw.UNKNOWN
        pointers = {ids[tag]: areas for tag, areas in row.pointers.items() if tag in ids}
        item = Item(photo, row.box)
        listings.append(Listing(item, given, implied_no, draw, row.partial, pointers, row.path))
    return listings, expected


def _follow_move(workspace: Workspace, imported: Imported) -> list[str]:
    if imported.source in (KEYWORDS, FOLDERS):
        return []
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


def _answers_by_id(row: LabelRow, ids: dict[str, int]) -> dict[int, int]:
    answers: dict[int, int] = {}
    for name, value in row.answers.items():
        if name in ids:
            code = UNKNOWN if value is None else int(value)
            answers[ids[name]] = max(code, answers.get(ids[name], UNKNOWN))
    return answers


def _counts(report: ImportReport) -> str:
    text = (
        f"Labelled {report.items:,}, with {report.yeses:,} yes and {report.noes:,} no; "
        f"{report.blanks:,} blank; {len(report.new_tags):,} new "
        + ("tag" if len(report.new_tags) == 1 else "tags")
    )
    text += f": {listed(report.new_tags)}." if report.new_tags else "."
    if report.withdrawn:
        text += f" Now blank, and so withdrawn: {report.withdrawn:,}."
    return text
