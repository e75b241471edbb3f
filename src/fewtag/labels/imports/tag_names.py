"""Fitting a source's tags to the vocabulary, and following the source's corrections to them."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from fewtag.core.hierarchy import with_ancestors
from fewtag.core.records import LabelRow
from fewtag.core.tags import LEVEL_SEPARATOR, ancestors, leaf, tag_key
from fewtag.core.wording import listed
from fewtag.formats.read.refusals import quoted
from fewtag.labels.imports.imported import Imported
from fewtag.labels.imports.sources import FOLDERS, KEYWORDS
from fewtag.labels.standing_rows import standing_rows
from fewtag.project.workspace import Workspace


def with_full_names(
    workspace: Workspace, imported: Imported, imports: Sequence[Imported] = ()
) -> Imported:
    """Expand `Sea` to `Water|Sea`, if that tag is known or comes with the other `imports`.

    A name keeps the meaning that it had at the source's last import.
    """
    if any(row.digest for _, row in imported.matched[:1]):  # A backup spells its tags in full.
        return imported
    labels, details = imported.labels, workspace.log.details(imported.source)
    meant = {tag: tag for tag in details.get("tags", ())} | details.get("full_names", {})
    new = [tag for tag in labels.tags if tag not in meant]
    beside = [tag for other in (imported, *imports) for tag in other.labels.tags]
    names, remarks = _full_names(workspace, imported, new, beside)
    names |= {tag: meant[tag] for tag in labels.tags if meant.get(tag, tag) != tag}
    if not (names or remarks):
        return imported
    tags = list(dict.fromkeys(names.get(tag, tag) for tag in labels.tags))
    return replace(
        imported,
        labels=replace(labels, tags=tags, remarks=[*labels.remarks, *remarks]),
        matched=[(path, _renamed(row, names)) for path, row in imported.matched],
        waiting=[_renamed(row, names) for row in imported.waiting],
        full_names=names,
    )


def _full_names(
    workspace: Workspace, imported: Imported, tags: Sequence[str], new: Sequence[str]
) -> tuple[dict[str, str], list[str]]:
    """The nested tag that each of `tags` stands for, and remarks. `new` tags come with the run.

    Tags that only the rows now being replaced gave do not count as known.
    """
    vocabulary = workspace.vocabulary
    in_use, source = {tag.name: tag.id for tag in vocabulary.active()}, imported.source
    if _longer_names(with_ancestors([*in_use, *new])).keys().isdisjoint(map(tag_key, tags)):
        return {}, []
    paths, earlier = {path for path, _ in imported.matched}, workspace.catalogue.earlier_photos()
    photos = {earlier.get(x.path, x.photo) for x in workspace.catalogue.files() if x.path in paths}
    if source in (KEYWORDS, FOLDERS):
        photos = workspace.log.photos_of(source)
    before, others = set[int](), set[int]()
    for row in standing_rows(workspace)[1]:
        replaced = row.action.source == source and row.item.photo in photos
        (before if replaced else others).update(t for t, x in row.answers.items() if x == 1)
    going = with_parents(workspace, before) - with_parents(workspace, others)
    known = [name for name, tag in in_use.items() if tag not in going]
    names = with_ancestors([*known, *new])
    longer, own = _longer_names(names), {tag_key(name) for name in known}
    own.update(tag_key(parent) for name in names for parent in ancestors(name))
    found, remarks = {}, []
    for tag in tags:
        fitting = [] if tag_key(tag) in own else list(longer.get(tag_key(tag), {}).values())
        if len(fitting) == 1 and vocabulary.find(tag) in (None, *going, *_aside(workspace)):
            found[tag] = fitting[0]
        elif len(fitting) > 1:
            others_too = listed(list(map(quoted, fitting)))
            remarks.append(f"{quoted(tag)} is a tag of its own, since it fits {others_too}")
    if found:
        remarks.append(listed([f"{quoted(tag)} is {quoted(name)}" for tag, name in found.items()]))
    return found, remarks


def _renamed(row: LabelRow, names: dict[str, str]) -> LabelRow:
    if names.keys().isdisjoint(row.answers):
        return row
    # Where a row has both names, a yes beats a no, and a no beats "unknown".
    in_order = sorted(row.answers.items(), key=lambda pair: (None, False, True).index(pair[1]))
    return replace(
        row,
        answers={names.get(tag, tag): value for tag, value in in_order},
        pointers={names.get(tag, tag): areas for tag, areas in row.pointers.items()},
    )


def respell(workspace: Workspace, before: Iterable[str], now: Iterable[str]) -> None:
    """Where a source has changed the case of a tag, the vocabulary follows it."""
    was = {tag_key(name): leaf(name) for name in reversed(with_ancestors(before))}
    for name in with_ancestors(now):
        if was.pop(tag_key(name), leaf(name)) != leaf(name):
            current = (
                x.name for x in workspace.vocabulary.active() if tag_key(x.name) == tag_key(name)
            )
            for old in current:
                workspace.vocabulary.rename(
                    old, LEVEL_SEPARATOR.join([*ancestors(old)[-1:], leaf(name)])
                )


def set_aside_dropped(
    workspace: Workspace, source: str, covered: Collection[int], once: Iterable[int] = ()
) -> None:
    """A tag that only replaced rows of this source gave, such as a typo, goes out of use.

    `covered` are the source's tags now, and `once` those of its last import.
    """
    actions = workspace.log.current_actions()
    if sum(action.source == source for action, _ in actions) < 2:
        return
    present = {file.photo for file in workspace.catalogue.files()}
    replaced = Counter(
        tag for action, listings in actions if action.source == source
        for listing in listings for tag in listing.answers
    )  # fmt: skip
    given, unanswered = set[int](), set(once)
    for row in standing_rows(workspace)[1]:
        unanswered.difference_update(row.answers)
        if row.action.source == source:
            replaced.subtract(tag for listing in row.listings for tag in listing.answers)
        # The row of a missing photo cannot be corrected, so it keeps no tag in use.
        if row.action.source != source or row.item.photo in present:
            given.update(tag for tag, value in row.answers.items() if value == 1)
    dropped = with_parents(workspace, unanswered.union(+replaced))
    dropped -= with_parents(workspace, given.union(covered))
    kept = {tag.id for tag in workspace.vocabulary.active()} - dropped
    workspace.vocabulary.keep_only(with_parents(workspace, kept), spare_declared=True)


def tags_named(workspace: Workspace, names: Iterable[str]) -> set[int]:
    """The tags that these names lead to, and all above them."""
    return with_parents(workspace, set(filter(None, map(workspace.vocabulary.find, names))))


def with_parents(workspace: Workspace, ids: set[int]) -> set[int]:
    """The tags that these ids refer to after merges, and all above them."""
    merged, vocabulary = workspace.vocabulary.merged(), workspace.vocabulary
    ids = {merged.get(tag, tag) for tag in ids}
    parents = with_ancestors(x.name for tag, x in vocabulary.records().items() if tag in ids)
    return ids.union(filter(None, map(vocabulary.find, parents)))


def _longer_names(names: Iterable[str]) -> dict[str, dict[str, str]]:
    """For the key of each ending, such as `sea`, the names that end so, by their own key."""
    longer: dict[str, dict[str, str]] = defaultdict(dict)
    for name in names:
        levels = tag_key(name).split(LEVEL_SEPARATOR)
        for start in range(1, len(levels)):
            longer[LEVEL_SEPARATOR.join(levels[start:])].setdefault(tag_key(name), name)
    return longer


def _aside(workspace: Workspace) -> list[int]:
    return [tag.id for tag in workspace.vocabulary.out_of_use(deleted=False)]
