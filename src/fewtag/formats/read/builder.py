"""Builds a `LabelSet` from any reader's rows: unifies spellings, merges rows, lists problems."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from fewtag.core.errors import InputError
from fewtag.core.records import Box, LabelRow, LabelSet, Problem
from fewtag.core.tags import LEVEL_SEPARATOR, MAX_TAGS, clean_tag, tag_key
from fewtag.formats.read.refusals import quoted

MAX_TAG_LENGTH = 1000
MAX_TAG_LEVELS = 32


class Spellings:
    """The tags met so far, each as it was first spelled."""

    def __init__(self) -> None:
        self.by_key: dict[str, str] = {}
        self.by_text: dict[str, str] = {}

    def spell(self, text: str, place: str) -> str:
        """The one spelling of this tag, or "" if the text is blank. Enforces the limits."""
        if text in self.by_text:
            return self.by_text[text]
        if len(text) > MAX_TAG_LENGTH or text.count(LEVEL_SEPARATOR) >= MAX_TAG_LEVELS:
            raise InputError(
                f"{place}: the tag {quoted(text)} is over the limit of "
                f"{MAX_TAG_LENGTH:,} characters or {MAX_TAG_LEVELS} levels"
            )
        tag = clean_tag(text)
        if tag:
            tag = self.by_key.setdefault(tag_key(tag), tag)
        if len(self.by_key) > MAX_TAGS:
            raise InputError(f"{place}: more than the limit of {MAX_TAGS:,} different tags")
        self.by_text[text] = tag
        return tag


class LabelSetBuilder:
    """Collects what a source says, row by row, into a LabelSet.

    `tag_names` are the tags that the user lists with it, `vocabulary` those in use already, and
    `declared` those that the user has listed before.
    `keep_unlabelled` also keeps the items without an answer, for a list of regions.
    """

    def __init__(
        self,
        tag_names: Sequence[str] = (),
        vocabulary: Iterable[str] = (),
        declared: Iterable[str] = (),
        *,
        keep_unlabelled: bool = False,
    ) -> None:
        self.tag_names = tag_names
        self.known_keys = {tag_key(name) for name in (*tag_names, *declared)}
        self.familiar_keys = self.known_keys.union(map(tag_key, vocabulary))
        self.implies_no = True
        self.remarks: list[str] = []
        self.one_of: list[str] = []
        self.any_of: list[str] = []
        self.whole_vocabulary = False
        self.headings: tuple[str, ...] = ()
        self.keep_unlabelled = keep_unlabelled
        self._spellings = Spellings()
        self._rows: dict[object, LabelRow] = {}
        self._blanks: dict[object, LabelRow] = {}
        self._reading: list[str] = []
        self._problems: list[Problem] = []
        self._disputed: set[tuple[str, Box | None, str]] = set()
        self._predictions = 0
        self._closed = self._yeses_alone = self._exported = False

    def describe(self, reading: str, *, instead: bool = False) -> None:
        """Say what the source was taken for, after or `instead` of what has been said."""
        self._reading = [reading] if instead else [*self._reading, reading]

    def cover(self, text: str, place: str) -> str:
        """Count a tag among those that the source covers; returns its spelling, or ""."""
        return self._spellings.spell(text, place)

    def yeses(self, texts: Iterable[str], place: str) -> dict[str, bool | None]:
        """The answers of a row that lists these tags."""
        met = self._spellings.by_text.get
        return {tag: True for text in texts if (tag := met(text) or self.cover(text, place))}

    def close_vocabulary(self) -> None:
        """Imply no answer for tags that the source does not cover, even those of `tag_names`."""
        self._closed = True

    def take_yeses_alone(self, *, exported: bool = False) -> None:
        """Mark the source as partial: it may leave tags out. `exported` says fewtag wrote it."""
        self.implies_no, self._yeses_alone = False, True
        self._exported |= exported

    def take_explicit_answers(self) -> None:
        """Each row says yes or no to its own tag, and nothing of the others."""
        self.implies_no = False

    def add(self, row: LabelRow) -> None:
        """Take a row whose tags come from `cover`. Rows about the same item are merged."""
        earlier = self._rows.setdefault(_item(row), row)
        if earlier is row:
            return
        answers = self._merged_answers(earlier, row)
        none_apply = earlier.none_apply or row.none_apply
        if none_apply and any(answers.values()):
            none_apply = False
            reason = "one row gives it tags and another says that it has none; the tags count"
            self.leave_out(row.path, row.place, reason)
        flags = none_apply, earlier.random or row.random, earlier.partial or row.partial
        has_flags = any(flags) or earlier.none_apply or earlier.exported
        if has_flags or row.pointers or answers is not earlier.answers:
            added = {t: (*earlier.pointers.get(t, ()), *row.pointers[t]) for t in row.pointers}
            self._rows[_item(row)] = replace(
                earlier,
                answers=answers,
                none_apply=none_apply,
                random=flags[1],
                partial=flags[2],
                exported=earlier.exported and row.exported,
                pointers={**earlier.pointers, **added},
            )

    def add_unlabelled(self, row: LabelRow) -> None:
        """Take note of an item that is named, but has no answer."""
        if self.keep_unlabelled:
            self.add(row)
        else:
            self.add_blank(row)

    def add_blank(self, row: LabelRow) -> None:
        """Withdraw the source's earlier answers for the item, unless another row answers for it."""
        self._blanks[_item(row)] = replace(row, answers={}) if row.answers else row

    def leave_out(self, path: str, place: str, reason: object) -> None:
        """List a row, or a part of one, that is not used."""
        self._problems.append(Problem(path, f"{place}: {reason}"))

    def skip_predictions(self, count: int = 1) -> None:
        """A model's guesses are counted, and never become a person's answers."""
        self._predictions += count

    def finish(self, name: str) -> LabelSet:
        """The result; `name` stands for the source in problems that concern all of it."""
        rows = list(self._rows.values())
        if not (self.implies_no or self.keep_unlabelled):
            rows = [row for row in rows if row.answers or row.none_apply]
        if self._yeses_alone:
            rows = [replace(x, partial=True, exported=x.exported or self._exported) for x in rows]
        covered = self._spellings.by_key
        uncovered = [tag for tag in self.tag_names if tag_key(tag) not in covered]
        if self._closed and self.implies_no and uncovered and not self.whole_vocabulary:
            unknown = dict.fromkeys(uncovered)
            rows = [replace(row, answers={**unknown, **row.answers}) for row in rows]
        if self._predictions and not self.keep_unlabelled:
            reason = f"predictions are not read as labels ({self._predictions:,} left out)"
            self._problems.append(Problem(name, reason))
        return LabelSet(
            rows,
            list(covered.values()),
            self._problems,
            self.implies_no,
            self.remarks,
            reading="; ".join(self._reading),
            blanks=[row for item, row in self._blanks.items() if item not in self._rows],
            one_of=[tag for tag in dict.fromkeys(self.one_of) if tag not in self.any_of],
            any_of=list(dict.fromkeys(self.any_of)),
            whole_vocabulary=self.whole_vocabulary and self.implies_no,
            headings=self.headings,
        )

    def _merged_answers(self, earlier: LabelRow, row: LabelRow) -> Mapping[str, bool | None]:
        # Rows never share their answers, so the earlier ones can grow in place.
        answers = earlier.answers if isinstance(earlier.answers, dict) else dict(earlier.answers)
        for tag, value in row.answers.items():
            if answers.get(tag) is None:
                if (row.path, row.box, tag) not in self._disputed:
                    answers[tag] = value
            elif value is not None and value != answers[tag]:
                answers[tag] = None
                self._disputed.add((row.path, row.box, tag))
                reason = f"contradicts an earlier row about {quoted(tag)}, which stays unknown"
                self.leave_out(row.path, row.place, reason)
        return answers


def _item(row: LabelRow) -> object:
    if row.box or row.area or row.digest:
        return row.path, row.box, row.area, row.digest
    return row.path
