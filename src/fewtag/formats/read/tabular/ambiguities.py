"""Columns of tags that have a second plausible reading. Each refusal shows what settles it."""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Sequence
from itertools import islice

from fewtag.core.errors import InputError
from fewtag.core.tags import LEVEL_SEPARATOR, tag_key
from fewtag.formats.read.refusals import quoted
from fewtag.formats.read.tabular import headings
from fewtag.formats.read.tabular.cells import answer_word, as_answer
from fewtag.formats.read.tabular.columns import Column
from fewtag.formats.read.tabular.layout import Layout, flag_for, titles
from fewtag.formats.read.tabular.sheets import Sheet

_CELLS_COMPARED = 300
_ROWS_COMPARED = 20_000
_SEPARATED = re.compile(r"[;,\n]|^\[")


def check_separator(column: Column, familiar: Container[str]) -> None:
    """Refuse cells that may list several tags between spaces or bars, unless they are known."""
    if any(map(_SEPARATED.search, column.filled)):
        return
    cells = column.filled[:_CELLS_COMPARED]
    new = [cell for cell in cells if tag_key(cell) not in familiar]
    for mark, example in (" ", _parted_by_spaces(new, cells)), ("|", _parted_by_bars(new, cells)):
        if example:
            raise InputError(
                f'{quoted(example)} may be several tags (--separator "{mark}") '
                'or one (--separator ";"); say which'
            )


def check_qualifiers(sheet: Sheet, layout: Layout) -> None:
    """Refuse a table in which another column may say that a row's tag does not apply."""
    as_listed = flag_for("tags", layout.lists)
    signs = [column for column in layout.lists if headings.is_prediction(column.title)]
    # A person's certainty goes from 1 to 5, or so. Beside predictions, a score is theirs.
    if layout.confidence and not set(layout.confidence.numbers) <= set(range(1, 11)):
        beside = any(headings.is_prediction(column.title) for column in layout.unused)
        signs += [] if beside else [layout.confidence]
    if signs and not (layout.verified or layout.given_by):
        raise InputError(
            f"{titles(signs[:1])} suggests a model's guesses, which are no labels. "
            f"If a person has checked every row, pass {as_listed}"
        )
    if layout.answer or layout.corners or len(layout.lists) > 1:
        return
    for column in layout.unused:
        is_count = column.name in headings.COUNT and column.words["0"]
        is_marks = column.holds_answers and not headings.is_bookkeeping(column.title)
        # A count of 0 for a tag that is also counted; marks that differ for one image or one tag.
        by_tag = is_count or len(layout.lists[0].filled) == 1
        keys = layout.lists if by_tag else [*filter(None, [layout.folder, layout.path])]
        if (is_count or is_marks) and _varies_within(sheet, column, keys):
            raise InputError(
                f"{titles([column])} may say yes or no to each row's tag "
                f"({flag_for('tags', layout.lists, ('answer', column.title))}), "
                f"or mean something else ({as_listed}); say which"
            )


def _varies_within(sheet: Sheet, column: Column, keys: Sequence[Column]) -> bool:
    seen = defaultdict(set)
    last = max(other.index for other in (column, *keys))
    for _, cells in islice(sheet.rows(), _ROWS_COMPARED):
        if last < len(cells) and (word := answer_word(cells[column.index])):
            key = tuple(cells[other.index].strip() for other in keys)
            if any(key):
                seen[key].add(as_answer(word))
    return any(len(answers) > 1 for answers in seen.values())


def _parted_by_spaces(new: list[str], cells: list[str]) -> str | None:
    """A cell whose words look like tags of their own, if a third of those with spaces do."""
    split = {tuple(cell.casefold().split()): set(cell.casefold().split()) for cell in cells}
    in_cells = Counter(word for words in split.values() for word in words)
    firsts, lasts = ({words[end] for words in split if len(words) > 1} for end in (0, -1))

    def is_a_list(words: tuple[str, ...]) -> bool:
        if any("_" in word for word in words) or all(word.isdecimal() for word in words):
            return True
        # "red fox" ends in "fox", and is one tag all the same.
        parts = [x for x in split if split[x] <= split[words] and x != words[-len(x) :]]
        recur = all(in_cells[word] > 1 for word in words)
        turned = words[-1] in firsts or words[0] in lasts
        return (recur and turned) or any(recur or len(part) > 1 for part in parts)

    spaced = [cell for cell in new if " " in cell]
    lists = [cell for cell in spaced if is_a_list(tuple(cell.casefold().split()))]
    return lists[0] if lists and 3 * len(lists) >= len(spaced) else None


def _parted_by_bars(new: list[str], cells: list[str]) -> str | None:
    """A cell whose lower level also heads other cells, which no hierarchy does."""
    split = [tag_key(cell).split(LEVEL_SEPARATOR) for cell in cells]
    alone = {levels[0] for levels in split if len(levels) == 1}
    heads = {levels[0] for levels in split if len(levels) > 1}
    for cell in new:
        head, *lower = tag_key(cell).split(LEVEL_SEPARATOR)
        if lower and ({head, *lower} <= alone or not (heads - {head}).isdisjoint(lower)):
            return cell
    return None
