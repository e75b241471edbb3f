"""The table of observations: of each medium and each event, beside those that people made."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime

from fewtag.core.records import UNSURE, GivenTag
from fewtag.core.tags import leaf
from fewtag.formats.read.annotations.camtrap import OWN_ID
from fewtag.formats.read.tabular.cells import guard
from fewtag.formats.write.camtrap.package import Entry, own_id, parse_time, time_text, unused
from fewtag.formats.write.camtrap.revision import Revision
from fewtag.formats.write.events import EMPTY, TrapEvent
from fewtag.formats.write.megadetector import kind_of

_TABLE, _ID = "observations", "observationID"
_PLACE = ("deploymentID", "mediaID", "eventID", "eventStart", "eventEnd", "observationLevel")
_SPECIES = ("observationType", "scientificName")
_OF_THE_ANIMAL = {*_SPECIES, "classificationMethod", "count", "lifeStage", "sex", "behavior"}
"""Whoever edits one of these has looked at the animal, and outranks a later guess."""
_NOTHING = ("blank", "unknown")


def list_observations(
    revision: Revision,
    events: Iterable[TrapEvent],
    findings_of: Callable[[str], list[GivenTag]],
    id_of: Mapping[str, str],
) -> list[str]:
    """Fill the table. Returns the files whose answer contradicts a person's observation in it."""
    theirs = []
    if revision.source:
        # In a source that fewtag wrote, untouched rows give way to today's guesses and answers.
        stated = Revision(revision.source.folder).earlier[_TABLE].values()
        answered = {x for path, x in id_of.items() if any(y.by_person for y in findings_of(path))}
        answered |= {x.cells["eventID"] for x in stated if x.cells["mediaID"] in answered}
        for cells, edits, _ in stated:
            is_made_again = _is_guess(cells) or _subject(cells) in answered
            if edits or not (is_made_again and cells[_ID].startswith(OWN_ID)):
                theirs.append(cells)
    earlier_event = {
        row.cells["mediaID"]: row.cells["eventID"]
        for row in revision.earlier[_TABLE].values()
        if row.cells["mediaID"] and "eventID" not in row.edits
    }
    made, disputed = _observe(theirs, events, findings_of, id_of, earlier_event)
    if not revision.has_record:
        _find_corrections(revision, made)
    rows = revision.merge(_TABLE, _with_edited(revision, made, earlier_event))
    media = {"", *(row["mediaID"] for row in revision.tables["media"])}
    unlisted = {row.cells["mediaID"] for row in revision.earlier["media"].values()} - media
    if any(x.edits and x.cells["mediaID"] not in media for x in revision.earlier[_TABLE].values()):
        revision.at_risk.add(_TABLE)
    # Drop rows about unlisted media, except those that the source package came with.
    rows[:] = [
        row
        for row in rows
        if row["mediaID"] in media or (revision.source and row["mediaID"] not in unlisted)
    ]
    return disputed


def _observe(
    theirs: list[Entry],
    events: Iterable[TrapEvent],
    findings_of: Callable[[str], list[GivenTag]],
    id_of: Mapping[str, str],
    earlier_event: Mapping[str, str],
) -> tuple[list[Entry], list[str]]:
    """Add fewtag's observations to the source's, replacing unclassified ones. Also the disputes."""
    of_medium: dict[str, list[Entry]] = defaultdict(list)
    of_site: dict[str, list[tuple[datetime, datetime, Entry]]] = defaultdict(list)
    for row in (row for row in theirs if row["observationType"] != "unclassified"):
        if row["observationLevel"] == "media":
            of_medium[row["mediaID"]].append(row)
        else:
            span = parse_time(row["eventStart"]), parse_time(row["eventEnd"])
            of_site[row["deploymentID"]].append((*span, row))
    added, disputed, replaced, spans, taken = [], [], set(), defaultdict(list), set[str]()
    for event in events:
        site, media = event.captures[0].site, [id_of[x.path] for x in event.captures]
        former = (earlier_event.get(medium, "") for medium in media)
        event_id = next((x for x in former if x.startswith(OWN_ID) and x not in taken), None)
        taken.add(event_id := event_id or unused(own_id("event", media[0]), taken))
        around = [x for x in of_site[site] if x[0] <= event.end and event.start <= x[1]]
        # Observations of events must not overlap, or animals would be counted twice.
        if not around:
            place = _place(site, "", event_id, event.start, event.end)
            added += [_observation(place, finding) for finding in event.findings]
            spans[site].append((event.start, event.end))
        for medium, capture in zip(media, event.captures, strict=True):
            known = [row for start, end, row in around if start <= capture.start <= end]
            its_event = known[0]["eventID"] if known else event_id
            place = _place(site, medium, its_event, capture.start, capture.end)
            found = [_observation(place, finding) for finding in findings_of(capture.path)]
            added += (news := [x for x in found if _is_news(x, [*known, *of_medium[medium]])])
            others = (x for x in of_medium[medium] if not _is_guess(x))
            if news and any(not any(_agree(x, row) for row in found) for x in others):
                disputed.append(capture.path)
            replaced.add(medium)

    def is_replaced(row: Entry) -> bool:
        if row["observationType"] != "unclassified" or row["cameraSetupType"]:
            return False
        if row["observationLevel"] == "media":
            return row["mediaID"] in replaced
        first, last = parse_time(row["eventStart"]), parse_time(row["eventEnd"])
        return any(start <= last and first <= end for start, end in spans[row["deploymentID"]])

    ids = {row[_ID] for row in theirs}
    added = [row | {_ID: unused(row[_ID], ids)} for row in added]
    return [*(row for row in theirs if not is_replaced(row)), *added], disputed


def _find_corrections(revision: Revision, made: list[Entry]) -> None:
    """An id is made from the species, so the same id with another species was corrected."""
    for cells in made:
        if row := revision.earlier[_TABLE].get(cells[_ID]):
            is_signed = row.cells["classifiedBy"] not in ("", "fewtag")
            is_confirmed = row.cells["classifiedBy"] == "fewtag" and not _is_guess(row.cells)
            if is_signed or is_confirmed or not _agree(row.cells, cells):
                columns = (*_SPECIES, "classificationMethod", "classifiedBy")
                row.edits.update({x: row.cells[x] for x in columns if row.cells[x] != cells[x]})


def _with_edited(
    revision: Revision, made: list[Entry], earlier_event: Mapping[str, str]
) -> list[Entry]:
    """`made`, reconciled with the rows that a person has edited or added.

    If an edited row is no longer made, its edits pass to the row that replaces it. But a guess
    never replaces a row in which a person has described the animal.
    """
    earlier, at = revision.earlier[_TABLE], defaultdict(list)
    for cells in made:
        at[_subject(cells)].append(cells)
    # An event that has merged into another is found through its files.
    now = {earlier_event.get(x["mediaID"]): x["eventID"] for x in made if x["mediaID"]}
    ids, judged, overruled = {row[_ID] for row in made}, set(), set()
    for key, row in [(key, row) for key, row in earlier.items() if row.edits]:
        subject = _subject(row.cells)
        subject = subject if subject in at else now.get(subject, subject)
        is_corrected = not row.edits.keys().isdisjoint(_SPECIES)
        if is_judged := row.is_added or not _OF_THE_ANIMAL.isdisjoint(row.edits):
            judged.add(subject)
        if row.is_added:
            overruled.add(subject)
        if row.is_added or key in ids:
            continue
        answers = [x for x in at[subject] if not _is_guess(x)]
        heirs = alike = [x for x in at[subject] if _agree(x, row.cells)]
        if not (alike or is_corrected):
            heirs = answers if is_judged else at[subject]
        heirs = [x for x in heirs if x[_ID] not in earlier]
        if heirs and not (is_judged and heirs[0]["observationType"] in _NOTHING):
            earlier[heirs[0][_ID]] = earlier.pop(key)
        elif alike or is_corrected or not answers:
            place = {x: at[subject][0][x] for x in _PLACE} if at[subject] else {}
            made.append(row.unedited | place)
            overruled.add(subject)

    def yields(row: Entry) -> bool:
        if row[_ID] not in earlier:
            return _subject(row) in judged
        is_void = row["observationType"] in _NOTHING and not earlier[row[_ID]].edits
        return is_void and _subject(row) in overruled

    return [row for row in made if not (_is_own_guess(row) and yields(row))]


def _subject(row: Entry) -> str:
    return row["mediaID"] or row["eventID"]


def _place(site: str, medium: str, event: str, start: datetime, end: datetime) -> Entry:
    cells = site, medium, event, time_text(start), time_text(end), "media" if medium else "event"
    return dict(zip(_PLACE, cells, strict=True))


def _observation(place: Entry, finding: GivenTag) -> Entry:
    name, confidence, by_person = finding
    kind = {EMPTY: "blank", UNSURE: "unknown"}.get(name) or kind_of(name)
    return {
        **place,
        _ID: own_id(_subject(place), name),
        "observationType": kind,
        "scientificName": {"animal": guard(leaf(name)), "human": "Homo sapiens"}.get(kind, ""),
        "classificationMethod": "human" if by_person else "machine",
        "classifiedBy": "" if by_person else "fewtag",
        "classificationProbability": "" if by_person or name == UNSURE else f"{confidence:.6g}",
    }


def _is_guess(row: Entry) -> bool:
    return row["classificationMethod"] == "machine"


def _is_own_guess(row: Entry) -> bool:
    return _is_guess(row) and row[_ID].startswith(OWN_ID)


def _agree(row: Entry, other: Entry) -> bool:
    names = _SPECIES if row["observationType"] == "animal" else _SPECIES[:1]
    return all(row[x].lower() == other[x].lower() for x in names)


def _is_news(row: Entry, known: Sequence[Entry]) -> bool:
    """Whether to add it: a guess if nothing is known, an answer if no person's row agrees."""
    return not known if _is_guess(row) else all(_is_guess(x) for x in known if _agree(row, x))
