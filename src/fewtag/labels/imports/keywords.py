"""The photos' keywords as a source of labels, less the guesses that came from earlier exports."""

from collections.abc import Mapping, Sequence

from fewtag.core.hierarchy import is_below
from fewtag.core.progress import Progress
from fewtag.core.records import LabelRow, LabelSet
from fewtag.core.tags import ancestors, leaf
from fewtag.core.wording import counted, listed
from fewtag.formats.xmp.fields import key, keys, level_keys
from fewtag.formats.xmp.keywords import KeywordLabels, read_keywords
from fewtag.labels.guess_ledger import GuessLedger
from fewtag.labels.imports.edited_copies import guesses_in_copies, guesses_in_replacements
from fewtag.labels.imports.sources import KEYWORDS
from fewtag.labels.imports.stale_saves import Save, find_stale_saves
from fewtag.project.workspace import Workspace
from fewtag.store.guesses import has_guesses

Answers = dict[str, dict[str, bool]]
"""By path and tag."""


def needs_pixels(workspace: Workspace, sources: Sequence[object]) -> bool:
    """Whether new files must be read before these sources, to find copies of exported pictures."""
    return KEYWORDS in sources and workspace.exists and has_guesses(workspace.database)


def read_keyword_labels(
    workspace: Workspace, paths: Sequence[str], encoding: str | None, on_purpose: bool | None
) -> LabelSet:
    """People's keywords as yeses, and the guesses that they removed as noes.

    `on_purpose` settles the removals that a save from a stale catalogue could have made.
    """
    ledger, earlier = GuessLedger(workspace), _earlier_answers(workspace)
    ledger.memory.encoding = encoding or ledger.memory.encoding
    labels = read_keywords(workspace.folder, paths, workspace.progress, ledger.memory)
    new_rows = [row for row in labels.rows if row.path not in earlier]
    added = {
        row.path: level_keys(row.answers) - level_keys(earlier.get(row.path, ()))
        for row in labels.rows
        if not ledger.entry(row.path)
    }
    guesses = guesses_in_replacements(ledger, added)
    guesses |= guesses_in_copies(workspace, ledger, new_rows)
    guesses |= _judge_saves(workspace, ledger, labels, earlier)
    _settle_or_ask(workspace, ledger, labels, on_purpose)
    answers: Answers = {row.path: _answers_of(row) for row in labels.rows}
    if guesses:
        held = {path: entry.held for path in guesses if (entry := ledger.entry(path))}
        ledger.record({path: held.get(path, []) + its for path, its in guesses.items()}, {})
        again = read_keywords(workspace.folder, sorted(guesses), Progress(), ledger.memory)
        answers = {path: its for path, its in answers.items() if path not in guesses}
        answers |= {row.path: _answers_of(row) for row in again.rows}
    for path, tags in ledger.doubtful.items():
        its, doubtful = answers.get(path, {}), keys(tags)
        answers[path] = {tag: yes for tag, yes in its.items() if yes or key(tag) not in doubtful}
    # An undo clears the record of a removal, and the correction should outlast it.
    for path, before in earlier.items():
        its = answers.setdefault(path, {})
        said = keys(its) | level_keys(tag for tag, is_yes in its.items() if is_yes)
        its |= {tag: False for tag, yes in before.items() if not yes and key(tag) not in said}
    if workspace.exists:
        ledger.save()
    if removed := sum(not is_yes for its in answers.values() for is_yes in its.values()):
        workspace.progress.note(f"Guesses removed in the photo manager count as noes: {removed:,}.")
    rows = [LabelRow(path, answers[path]) for path in sorted(answers) if answers[path]]
    return LabelSet(rows, list(dict.fromkeys(t for r in rows for t in r.answers)), labels.problems)


def _earlier_answers(workspace: Workspace) -> Answers:
    """What the keywords have said of each file, if anything has been exported."""
    if not has_guesses(workspace.database):
        return {}
    names = {tag.id: tag.name for tag in workspace.vocabulary.active()}
    latest: dict[int, dict[str, bool]] = {}
    for action, listings in workspace.log.current_actions():
        if action.source == KEYWORDS:
            answers: dict[int, dict[str, bool]] = {}
            for listing in listings:
                its = {names[t]: bool(x) for t, x in listing.answers.items() if t in names}
                answers.setdefault(listing.item.photo, {}).update(its)
            latest |= answers
    return {f.path: latest[f.photo] for f in workspace.catalogue.files() if f.photo in latest}


def _judge_saves(
    workspace: Workspace, ledger: GuessLedger, labels: KeywordLabels, earlier: Answers
) -> Mapping[str, list[str]]:
    """Note the doubtful removals. Returns the withdrawn guesses that a stale save brought back."""
    entries = {path: entry for path in ledger.pixels if (entry := ledger.entry(path))}
    guessed = keys(leaf(text) for entry in entries.values() for text in entry.held)
    now, saves, wiped, returned = {x.path: x.answers for x in labels.rows}, {}, {}, {}
    for path in labels.wiped.keys() | entries.keys():
        entry, all_wiped = entries.get(path), labels.wiped.get(path, [])
        known = {(key(tag), is_yes) for tag, is_yes in earlier.get(path, {}).items()}
        known |= {(key(tag), False) for tag in ledger.doubtful.get(path, ())}
        new = {t: yes for t, yes in now.get(path, {}).items() if (key(t), yes) not in known}
        added = [tag for tag, is_yes in new.items() if is_yes]
        wiped[path] = [tag for tag in all_wiped if tag in new]
        returned[path] = [t for t in entry.withdrawn if key(t) in keys(added)] if entry else []
        reverted = _leaves([*wiped[path], *returned[path]])
        # One tag that comes back, or one that replaces a guess of its kind, is a correction.
        is_correction = len(reverted) == 1 and all(
            tag in reverted or (leaf(tag) in guessed and ancestors(tag) == ancestors(reverted[0]))
            for tag in _leaves(added)
        )
        saves[path] = Save(
            reverted,
            was_reverted=len(all_wiped) > len(wiped[path]),
            has_other_cause=path in labels.edited or bool(added and not is_correction),
            is_informed=len(new) > len(added) + len(wiped[path]),
            export=entry.export if entry else None,
        )
    verdict = find_stale_saves(saves)
    for path, tags in labels.wiped.items():
        still = [tag for tag in ledger.doubtful.pop(path, ()) if key(tag) in keys(tags)]
        if doubtful := still + (wiped[path] if path in verdict.doubtful else []):
            ledger.doubtful[path] = doubtful
        if path in verdict.certain and wiped[path]:
            ledger.lost[path] = [*ledger.lost.get(path, ()), *wiped[path]]
    stale = {p: returned[p] for p in verdict.doubtful if returned[p]}
    if paths := verdict.certain | stale.keys():
        again = " The next export writes the guesses again." if verdict.certain else ""
        workspace.progress.note(
            "A photo manager seems to have saved its older keywords over the last export, so "
            f"nothing is learned from that in {counted(len(paths), 'photo')}, such as {min(paths)}."
            + again
        )
    return stale


def _settle_or_ask(
    workspace: Workspace, ledger: GuessLedger, labels: KeywordLabels, on_purpose: bool | None
) -> None:
    if on_purpose:
        ledger.doubtful.clear()
        ledger.lost.clear()
    elif on_purpose is False:
        ledger.lost.update(ledger.doubtful)
    elif paths := sorted((ledger.doubtful.keys() - ledger.lost.keys()) & labels.wiped.keys()):
        workspace.progress.note(
            f"The last export's guesses have gone from {listed(paths)}. If you deleted them, add "
            "--on-purpose, and they count as noes. If a photo manager saved its older keywords "
            "over them, add --by-accident, and the next export writes them again (in Python, "
            "on_purpose=True or False). Until then, nothing is learned from that."
        )


def _leaves(tags: Sequence[str]) -> list[str]:
    return [key(tag) for tag in tags if not any(is_below(other, tag) for other in tags)]


def _answers_of(row: LabelRow) -> dict[str, bool]:
    return {tag: bool(is_yes) for tag, is_yes in row.answers.items()}
