"""Which column of a table serves as what. Where two readings are plausible, the user decides."""

from collections.abc import Iterable, Mapping, Sequence

from fewtag.core.errors import InputError
from fewtag.core.records import Box
from fewtag.core.tags import LEVEL_SEPARATOR, tag_key
from fewtag.formats.read.builder import LabelSetBuilder
from fewtag.formats.read.refusals import MissingColumnError, quoted
from fewtag.formats.read.tabular import headings
from fewtag.formats.read.tabular.cells import DIGEST, MACHINES, NONE_OF_THE_TAGS, is_epithet
from fewtag.formats.read.tabular.columns import Column, profile_columns
from fewtag.formats.read.tabular.layout import Layout, flag_for, titles
from fewtag.formats.read.tabular.sheets import Sheet, no_header_error

_HIGHEST_GRADE = 5


def find_layout(
    sheet: Sheet, roles: Mapping[str, Sequence[str]], builder: LabelSetBuilder
) -> Layout:
    """The roles that the user gave, and the others from headings and cells."""
    survey, with_tags = _Survey(sheet, roles, builder), not builder.keep_unlabelled
    path = survey.take_path()
    layout = Layout(path, survey.take_folder(path), survey.take_corners())
    layout.digest = survey.take_digest()
    if with_tags:
        survey.take_tags(layout)
    if layout.lists or not with_tags:
        survey.take_qualifiers(layout)
    layout.unused = survey.free
    return layout


class _Survey:
    """Takes a table's columns one role at a time."""

    def __init__(
        self, sheet: Sheet, roles: Mapping[str, Sequence[str]], builder: LabelSetBuilder
    ) -> None:
        self._sheet, self._known, self._familiar = sheet, builder.known_keys, builder.familiar_keys
        self._parents = {key.rpartition(LEVEL_SEPARATOR)[0] for key in self._familiar} - {""}
        levels = (key.rpartition(LEVEL_SEPARATOR) for key in self._familiar)
        self._graded = {parent for parent, _, last in levels if parent and last.isdecimal()}
        self._all = profile_columns(sheet)
        self._given = {
            role: [column for title in names if title for column in self._titled(title)]
            for role, names in roles.items()
        }
        named = [column for columns in self._given.values() for column in columns]
        if twice := [column for column in named if named.count(column) > 1]:
            raise InputError(f"--columns names {titles(twice[:1])} twice")
        self.free = [column for column in self._all if column not in named]

    def take_path(self) -> Column:
        if self._given.get("path"):
            return self._given["path"][0]
        # By their cells first: a tag can be called "path" or "image".
        named = self._named(headings.PATH + headings.VAGUE_PATH)
        with_images = [column for column in [*named, *self.free] if column.holds_images]
        with_text = [column for column in named if column.filled and not column.holds_answers]
        # Of a folder and a name without an extension, the name is the one to start from.
        with_text.sort(key=lambda c: (c.name in headings.VAGUE_PATH, c.name in headings.FOLDER))
        usual = [column for column in with_text if column.name in headings.PATH]
        choices = [c for c in with_images if c in named] or usual or with_images or with_text
        if not (choices or named):
            raise self._refusal("no column names the images; name it with --columns path=HEADING")
        return self._take((choices or named)[:1])[0]

    def take_folder(self, path: Column) -> Column | None:
        if "folder" in self._given:
            return next(iter(self._given["folder"]), None)
        if any("/" in cell or "\\" in cell for cell in path.filled):
            return None
        for column in self._named(headings.FOLDER):
            # A camera's folder can be called 1, but hardly 0 or x.
            numbered = column.name != "path" and min(column.numbers, default=0) >= 1
            if numbered or not (column.holds_answers or column.holds_images):
                return self._take([column])[0]
        return None

    def take_corners(self) -> list[Column]:
        if "xmin" in self._given:
            return [column for edge in Box._fields for column in self._given[edge]]
        for names in headings.CORNERS:
            found = [column for name in names for column in self._named([name])[:1]]
            # "left" and "top" can be tags; "xmin" cannot.
            if len(found) == 4 and (names == Box._fields or not found[-1].holds_answers):
                return self._take(found)
        missing = [name for name in Box._fields if not self._named([name])]
        if 0 < len(missing) < 3:
            raise self._refusal(f"the boxes lack the column {' and '.join(missing)}")
        return []

    def take_digest(self) -> Column | None:
        ours = (c for c in self._named(["digest"]) if any(map(DIGEST.fullmatch, c.filled)))
        return self._take_first(ours)

    def take_tags(self, layout: Layout) -> None:
        if self._given.get("tags") or self._given.get("grades"):
            self._sort(self._given.get("tags", []), layout)
            layout.groups += self._given.get("grades", [])
        elif lists := self._usual_lists():
            layout.lists = self._take(lists)
            # Beside lists, a column is one tag's own only if the user listed that tag.
            if not self._named(["answer"]):
                layout.marks = self._take(
                    c for c in self.free if self._is_known(c) and self._is_marks(c)
                )
            self._complete_epithets(layout)
        elif answers := self._given.get("answer"):
            names = [column for column in self._candidates() if column.holds_words]
            layout.lists, layout.marks = (
                (self._take(names), []) if len(names) == 1 else ([], answers)
            )
        else:
            self._sort(self._take(self._unnamed_tags()), layout)
        if layout.groups:
            layout.groups += self._take(c for c in self.free if self._is_group(c) and not c.filled)
        if layout.marks and not layout.lists:
            self._refuse_scores(
                layout.marks + [c for c in self.free if tag_key(c.title) in self._familiar]
            )
            # As when columns were added to a file of suggestions, whose own has only `(none)`.
            layout.lists = self._take(c for c in self._named(headings.TAGS) if c.filled)

    def take_qualifiers(self, layout: Layout) -> None:
        """The columns that say more about the tags that a row lists."""
        layout.confidence = self._take_first(
            column for column in self._named(headings.CONFIDENCE) if column.numbers
        )
        layout.given_by = self._take_first(
            column
            for column in self._named(headings.GIVERS + headings.STATUS)
            if column.name == headings.GIVEN_BY or not MACHINES.isdisjoint(column.words)
        )
        if layout.confidence:
            layout.verified = self._take_answers(headings.VERIFIED)
        if "answer" in self._given:
            layout.answer = next(iter(self._given["answer"]), None)
        elif not layout.marks:
            layout.answer = self._take_first(self._named(["answer"]))
            layout.answer = layout.answer or self._take_answers(headings.ANSWER)
            scores = set(layout.confidence.numbers) if layout.confidence else set()
            is_models = layout.given_by or any(headings.is_prediction(c.title) for c in self.free)
            if not (layout.answer or is_models) and scores - {1} in ({0}, {-1}):
                layout.answer, layout.confidence = layout.confidence, None
        layout.random = self._take_answers([headings.RANDOM])
        if layout.answer:
            layout.partial = self._take_answers([headings.PARTIAL])
            layout.chosen = self._take_answers([headings.CHOSEN])
        layout.nothing_in_it = layout.nothing_in_it or self._take_answers(headings.NOTHING_IN_IT)

    def _usual_lists(self) -> list[Column]:
        """The columns whose headings say that they list tags."""
        found = (
            [c for c in self.free if headings.unnumbered(c.name) in headings.TAGS]
            or self._named(headings.VAGUE_TAGS)[:1]
            or [c for c in self._candidates() if headings.ends_like_tags(c.title) and c.holds_words]
        )
        if not any(column.name[-1].isdigit() for column in found):
            # Of a class by number and by name, the name is the tag.
            names = [column for column in self._named(headings.VAGUE_TAGS) if column.holds_words]
            found = [column for column in found if not column.numbers] or names[:1] or found
        # Among columns of yes and no, one more that is called "label" is a tag of that name.
        of_long_form = self._named([*headings.ANSWER, headings.PARTIAL, headings.CHOSEN])
        marks = [c for c in self._candidates() if c.holds_answers and c not in of_long_form]
        if marks and (len(marks) > 1 or marks[0] not in found):
            none = {NONE_OF_THE_TAGS}
            if all((c in marks and not c.holds_counts) or set(c.values) <= none for c in found):
                return []
        return found

    def _complete_epithets(self, layout: Layout) -> None:
        """Beside a genus, `americanus` alone may be a bear or a hare."""
        genus, species = self._named(["genus"]), layout.lists[0]
        if genus and species.name in headings.EPITHET and any(map(is_epithet, species.filled)):
            layout.genus = self._take(genus[:1])[0]

    def _unnamed_tags(self) -> list[Column]:
        """Without a usual heading, the columns that can only be labels."""
        found = [c for c in self._candidates() if c.name not in headings.TAGS or self._is_marks(c)]
        if self._sheet.header.evidence == 0:
            if self._all[0].name != "path":
                raise no_header_error()
            return self.free[:1]
        marks = [c for c in found if c.holds_answers or (self._is_known(c) and self._is_marks(c))]
        marks += [c for c in found if self._is_known(c) and not c.filled]
        counts = [c for c in found if c.holds_counts and not self._is_known(c)]
        marks = [column for column in marks if column not in counts]
        words = [column for column in found if column.holds_words]
        rest = [c for c in found if c.filled and c not in (*marks, *counts, *words)]
        if any(map(self._is_known, marks)):
            return marks + [column for column in words if self._is_known(column)]
        if len(words + rest) == 1 and not (marks or counts or (rest and rest[0].numbers)):
            return words + rest
        amounts = counts + [c for c in marks if c.words.keys() == {"1"}]
        is_counted = len(words) == len(amounts) == len(marks + counts) == 1
        is_graded = all(headings.is_grade(column.title) for column in words + amounts)
        if is_counted and not (is_graded or self._personal()):
            return words
        self._check_plain(marks, counts, words, rest)
        return sorted(marks + counts + words, key=lambda column: column.index)

    def _check_plain(
        self, marks: list[Column], counts: list[Column], words: list[Column], rest: list[Column]
    ) -> None:
        """Refuse a table in which labels cannot be told from other data."""
        possible = sorted(marks + counts + words, key=lambda column: column.index)
        numbers = [column for column in rest if column.numbers]
        if not any(column.filled for column in self._all):
            raise self._refusal("the table has a header, but no rows")
        if not possible:
            self._refuse_scores(numbers)
            raise self._refusal(
                f"cannot tell which of the columns {titles(self._all)} holds the tags; "
                "name it with --columns tags=HEADING"
            )
        timelapse = any(column.name == "deleteflag" for column in self._all)
        if (
            possible == counts
            and len(counts) == 1
            and not (timelapse or self._is_graded(counts[0]))
        ):
            raise self._refusal(
                f"{titles(counts)} may hold classes ({flag_for('tags', counts)}) "
                f"or count one tag ({flag_for('answer', counts)}); say which"
            )
        grades = [column for column in counts if self._is_grades(column)]
        counts = [column for column in counts if column not in grades]
        # What is counted is often absent. Ages and grades are not.
        doubtful = [c for c in counts if not (c.words["0"] or c.words[""])]
        doubtful = self._personal() or doubtful + (numbers + counts if words else [])
        small = [column for column in counts if max(column.numbers) <= _HIGHEST_GRADE]
        # Several kinds of thing seldom share most pictures, but every picture has all its grades.
        is_crowded = (
            len(small) == len(counts) > 1 and sum(column.share_above_zero for column in counts) > 1
        )
        if not (timelapse or self._personal()) and small and (grades or is_crowded):
            others = [("tags", c.title) for c in possible if c not in small]
            raise self._refusal(
                f"{titles(small)} may hold grades ({flag_for('grades', small, *others)}) or "
                f"counts, of which any above 0 is a yes ({flag_for('tags', possible)}); say which"
            )
        if doubtful:
            likely = [column for column in possible if column not in doubtful] or possible
            raise self._refusal(
                f"cannot tell which of the columns {titles(possible)} hold tags, since "
                f"{titles(dict.fromkeys(doubtful))} may be other data; "
                f"name them, as in {flag_for('tags', likely[:40])}"
            )

    def _refuse_scores(self, columns: list[Column]) -> None:
        if scores := [column for column in columns if column.holds_probabilities]:
            raise self._refusal(
                f"{titles(scores)} hold probabilities, and a model's guesses are no labels"
            )

    def _sort(self, columns: list[Column], layout: Layout) -> None:
        """Tell lists, groups and marks apart, among columns that hold labels."""
        alone = len(columns) == 1
        repeated = len({headings.unnumbered(column.name) for column in columns}) == 1
        long_form = bool(self._given.get("answer"))
        for column in columns:
            usual = not column.title or headings.ends_like_tags(column.title)
            classes = column.holds_counts and (usual or (alone and "tags" in self._given))
            classes &= not self._is_graded(column)
            if (alone and (usual or long_form) and not self._is_known(column)) or classes:
                layout.lists.append(column)
            elif column.title.casefold() == NONE_OF_THE_TAGS:
                layout.nothing_in_it = column
            elif self._is_grades(column) or (
                self._is_group(column) and not (usual or self._is_marks(column))
            ):
                layout.groups.append(column)
            elif self._is_marks(column) or not column.filled:
                layout.marks.append(column)
            else:
                (layout.lists if usual or repeated else layout.groups).append(column)

    def _personal(self) -> list[Column]:
        """Columns that describe a person or a specimen, rather than what the picture shows."""
        return [c for c in self.free if headings.is_personal(c.title) and not self._is_known(c)]

    def _candidates(self) -> list[Column]:
        unnamed = len(self._all) == 2
        return [
            column
            for column in self.free
            if self._is_known(column)
            or (unnamed if not column.title else not headings.is_bookkeeping(column.title))
        ]

    def _is_known(self, column: Column) -> bool:
        return tag_key(column.title) in self._known and column.name not in headings.RESERVED

    def _is_group(self, column: Column) -> bool:
        """Whether tags are nested under its heading already, and its cells are no others."""
        is_parent = tag_key(column.title) in self._parents
        return is_parent and self._familiar.isdisjoint(map(tag_key, column.filled))

    def _is_grades(self, column: Column) -> bool:
        """Each number is a tag below the heading. A later round may have only 0 and 1."""
        is_new = column.holds_counts and headings.is_grade(column.title)
        return self._is_graded(column) or (is_new and not self._is_known(column))

    def _is_graded(self, column: Column) -> bool:
        return bool(column.numbers) and tag_key(column.title) in self._graded

    def _is_marks(self, column: Column) -> bool:
        return column.holds_answers or column.holds_counts

    def _titled(self, title: str) -> list[Column]:
        """The column with this heading or number; failing that, several that commas part."""
        name = headings.heading(title)
        found = [c for c in self._all if c.title == title]
        found = found or [c for c in self._all if name and c.name == name]
        found = found or [c for c in self._all if str(c.index + 1) == title]
        if not found and "," in title:
            return [column for part in title.split(",") for column in self._titled(part.strip())]
        if not found:
            raise MissingColumnError(
                f"--columns names {quoted(title)}, but its columns are {titles(self._all)}"
            )
        return found[:1]

    def _named(self, names: Iterable[str]) -> list[Column]:
        return [column for name in names for column in self.free if column.name == name]

    def _take(self, columns: Iterable[Column]) -> list[Column]:
        taken = list(columns)
        gone = set(taken)
        self.free = [column for column in self.free if column not in gone]
        return taken

    def _take_first(self, columns: Iterable[Column]) -> Column | None:
        return next(iter(self._take(list(columns)[:1])), None)

    def _take_answers(self, names: Iterable[str]) -> Column | None:
        return self._take_first(column for column in self._named(names) if column.holds_answers)

    def _refusal(self, reason: str) -> InputError:
        if self._sheet.header.evidence == 0:
            return no_header_error()
        return InputError(reason)
