"""Turning a source's rows into listings for the log. An unchanged row keeps its earlier answers."""

import hashlib
import zlib
from collections.abc import Iterable, Mapping, Sequence
from functools import cache

from fewtag.core.records import Draw, Item, LabelRow
from fewtag.core.tags import most_specific
from fewtag.labels.grouping import groups_of
from fewtag.labels.imports import row_photos
from fewtag.labels.imports.imported import Imported
from fewtag.labels.imports.sources import KEYWORDS
from fewtag.labels.imports.tag_names import tags_named, with_parents
from fewtag.learn.records import UNKNOWN
from fewtag.project.workspace import Workspace
from fewtag.store.log import Listing

_FEWEST_FOR_A_QUESTION = 2
"""A file with fewer tags, none of them known, is taken for a correction and not a new question."""


def wordings(imported: Imported) -> list[int]:
    """A checksum of each row's answers, as the source wrote them."""
    labels, checksums = imported.labels, []
    for row in _rows(imported):
        # A correction's noes are inferred from the guesses that it removed, so they are left out.
        written = sorted(pair for pair in row.answers.items() if pair[1] or not imported.corrects)
        kind = labels.implies_no, labels.whole_vocabulary, row.none_apply, row.partial
        checksums.append(zlib.crc32(repr((written, kind)).encode()))
    return checksums


def token_of(listings: Iterable[Listing]) -> str:
    """Equal for two imports that say the same."""
    digest, set_hash = hashlib.sha256(), cache(lambda tags: tags and hash(tuple(sorted(tags))))
    for x in listings:
        sets = set_hash(x.implied_no), set_hash(x.denied)
        rest = x.item, x.draw, x.pointers, x.named, x.wording
        digest.update(repr((sorted(x.answers.items()), sets, rest)).encode())
    return digest.hexdigest()


def tags_denied(
    workspace: Workspace, imported: Imported, imports: Sequence[Imported], known: set[int]
) -> frozenset[int]:
    """The tags that the source's whole answers say no to: all in use, less other questions.

    Another question is a group, or a source other than a column of species, of whose tags this
    source names none. `imports` come in the same run, and the `known` tags were in use before.
    """
    log, vocabulary = workspace.log, workspace.vocabulary
    tags = vocabulary.active()
    denied = frozenset(tag.id for tag in tags)
    if imported.corrects:
        return denied
    own, questions = tags_named(workspace, imported.labels.tags), list[set[int]]()
    is_question = len(most_specific(imported.labels.tags)) >= _FEWEST_FOR_A_QUESTION
    if is_question or own & known:
        for group in groups_of(workspace, [tag.name for tag in tags]):
            names = [tags[column].name for column in group.columns]
            questions.append(tags_named(workspace, names))
    if is_question:
        sources = {source.name: log.details(source.name) for source in log.sources()}
        sources |= {
            x.source: {"tags": x.labels.tags, "whole": x.labels.whole_vocabulary} for x in imports
        }
        asked = {name: its.get("tags", ()) for name, its in sources.items() if not its.get("whole")}
        questions += [
            tags_named(workspace, its) for x, its in asked.items() if x != imported.source
        ]
    same = set[int]().union(*(question for question in questions if question & own))
    return denied - (set[int]().union(*questions) - same)


def make_listings(
    workspace: Workspace,
    imported: Imported,
    ids: Mapping[str, int],
    wordings: Sequence[int],
    earlier: list[Listing],
    denied: frozenset[int],
    asked: Sequence[str],
) -> tuple[list[Listing], list[row_photos.Expected]]:
    """`ids` are those of the source's tags and of the `asked` ones, which `--tags` lists.

    An unchanged row keeps its answers and noes, whatever their names have come to mean. It gains
    only the noes to tags that are new to the source or asked, and loses those to a tag that was
    corrected away, such as a typo.
    """
    labels, vocabulary, rows = imported.labels, workspace.vocabulary, _rows(imported)
    covered = frozenset(ids.values() if labels.implies_no else ())
    with_none = (
        covered if labels.whole_vocabulary else covered | {x.id for x in vocabulary.active()}
    )
    last = set(workspace.log.details(imported.source).get("tags", ()))
    gained = covered & tags_named(workspace, {*labels.tags} - last | {*asked})
    dropped = tags_named(workspace, last - {*labels.tags}) - tags_named(
        workspace, [*labels.tags, *asked]
    )
    named = {row.path for row in (*labels.rows, *labels.blanks)}
    unlisted = (x for x in earlier if x.named not in named) if dropped else ()
    dropped -= with_parents(
        workspace, {t for x in unlisted for t in x.answers if x.answers[t] == 1}
    )
    updated = cache(lambda noes, more: noes - dropped | more)

    # A correction says no to tags that it does not bring into use.
    others = {tag for row in rows for tag in row.answers} - ids.keys()
    ids = {tag: found for tag in others if (found := vocabulary.find(tag))} | dict(ids)
    before = {(x.named, x.item.box, x.wording): x for x in earlier}
    unchanged = [before.get((x.path, x.box, w)) for x, w in zip(rows, wordings, strict=True)]
    answers = [
        old.answers if old else _by_id(row, ids) for row, old in zip(rows, unchanged, strict=True)
    ]
    photos, expected = row_photos.place_rows(workspace, imported, answers, earlier)
    by_item = {(x.item, x.wording): x for x in earlier}
    listings = []
    for photo, row, given, wording, old in zip(
        photos, rows, answers, wordings, unchanged, strict=True
    ):
        item = Item(photo, row.box)
        if old := old or by_item.get((item, wording)):
            given, implied_no, whole = old.answers, old.implied_no, old.denied
            if implied_no or whole is not None:
                implied_no, whole = (
                    updated(implied_no, gained),
                    whole and updated(whole, frozenset()),
                )
        elif row.partial or (imported.source == KEYWORDS and not any(given.values())):
            implied_no, whole = frozenset(), None
        else:
            implied_no = with_none if row.none_apply else covered
            whole = denied if row.none_apply or labels.whole_vocabulary else None
        draw = Draw.RANDOM if row.random else Draw.CHOSEN if row.chosen else Draw.UNKNOWN
        pointers = {ids[tag]: areas for tag, areas in row.pointers.items() if tag in ids}
        listings.append(
            Listing(item, given, implied_no, draw, row.partial, pointers, row.path, whole, wording)
        )
    return listings, expected


def _rows(imported: Imported) -> list[LabelRow]:
    return [*(row for _, row in imported.matched), *imported.waiting]


def _by_id(row: LabelRow, ids: Mapping[str, int]) -> dict[int, int]:
    answers: dict[int, int] = {}
    for name, value in row.answers.items():
        if name in ids:
            code = UNKNOWN if value is None else int(value)
            answers[ids[name]] = max(code, answers.get(ids[name], UNKNOWN))
    return answers
