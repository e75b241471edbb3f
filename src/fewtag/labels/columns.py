"""The columns in which answers are worked out, and how they nest and exclude each other."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from fewtag.core.exclusion import TOP, TagGroup, TagGroups
from fewtag.core.hierarchy import with_ancestors
from fewtag.core.tags import LEVEL_SEPARATOR, ancestors, tag_key
from fewtag.labels.grouping import group_parents
from fewtag.project.workspace import Workspace
from fewtag.store.vocabulary import TagRecord


class TagColumns:
    """A column for each tag asked for or in use, and for those whose answers bear on them.

    Merged tags start in columns of their own, at their former places, until `join` is called.
    """

    def __init__(self, workspace: Workspace, tags: Sequence[str] | None = None) -> None:
        vocabulary = workspace.vocabulary
        records, merged = vocabulary.records(), vocabulary.merged()
        self.names = [x.name for x in records.values() if x.in_use] if tags is None else list(tags)
        by_key = {tag_key(x.name): tag for tag, x in records.items() if tag not in merged}
        parents = {tag: by_key.get(_parent_key(records[tag].name)) for tag in by_key.values()}
        for name in with_ancestors(self.names):
            if (key := tag_key(name)) not in by_key:
                by_key[key] = tag = vocabulary.find(name) or -len(by_key) - 1
                if tag < 0:  # A saved model's tag, which the vocabulary lacks.
                    records[tag] = TagRecord(name, True, None, None, False, None, False, True)
                    parents[tag] = by_key.get(_parent_key(name))
        asked = [by_key[tag_key(name)] for name in self.names]

        # Whole trees that are out of use are left out: `--only-tags` can set thousands aside.
        top = {tag: _line(parents, tag)[-1] for tag in parents}
        needed = [tag for tag in parents if records[tag].in_use or records[tag].grouped]
        trees = {top[tag] for tag in (*asked, *needed)}
        parents = {tag: parent for tag, parent in parents.items() if top[tag] in trees}
        for tag, record in records.items():
            if merged.get(tag) in parents and not record.is_alias:
                parents[tag] = record.former_parent if record.merge_rank else record.merged_into

        self.ids = list(parents)
        self.of = {tag: column for column, tag in enumerate(self.ids)}
        """The column of each tag id."""
        for tag, record in records.items():
            if record.is_alias and record.merged_into in self.of:
                self.of[tag] = self.of[record.merged_into or 0]
        self.asked = [self.of[tag] for tag in asked]
        marked = (tag for tag in self.ids if records[tag].is_class)
        self.classes = frozenset(tag for tag in marked if records[merged.get(tag, tag)].in_use)
        self.merges: dict[int, list[tuple[int, int]]] = defaultdict(list)
        """By rank, oldest first: each tag that was merged, and its target."""
        for tag in sorted(self.ids, key=lambda tag: records[tag].merge_rank or 0):
            if (rank := records[tag].merge_rank) and not records[tag].yeses_only:
                self.merges[rank].append((tag, records[tag].merged_into or 0))
        self._parents = {self.of[tag]: self.of.get(parent or 0) for tag, parent in parents.items()}
        self._members = {self.of[t] for t in self.ids if records[t].in_use or records[t].grouped}
        self._group_parents = group_parents(workspace)
        self._rules: TagGroups | None = None

    def __len__(self) -> int:
        return len(self.ids)

    def line(self, column: int) -> list[int]:
        """A column, then those above it."""
        return _line(self._parents, column)

    def join(self, old: int, new: int) -> None:
        """Merge two columns: the tags and children of `old` now belong to `new`."""
        self.of = {tag: new if column == old else column for tag, column in self.of.items()}
        self._parents = {child: new if x == old else x for child, x in self._parents.items()}
        self._parents[old], self._rules = None, None
        self._members.discard(old)

    def propagate(self, values: np.ndarray, strength: np.ndarray) -> np.ndarray:
        """Add to values and strengths what they imply, in place, and give the values."""
        if self._rules is None:
            # Tags out of use can share a name with others, so the rules get paths of columns.
            lines = (reversed(self.line(column)) for column in range(len(self)))
            paths = [LEVEL_SEPARATOR.join(map(str, line)) for line in lines]
            siblings: dict[int | None, list[int]] = defaultdict(list)
            for column in sorted(self._members):
                siblings[self._parents[column]].append(column)
            groups = [
                TagGroup(TOP if parent is None else paths[parent], columns)
                for parent, columns in siblings.items()
                if self._group_parents is None
                or (parent is not None and self.ids[parent] in self._group_parents)
            ]
            self._rules = TagGroups(paths, groups)
        self._rules.propagate_answers(values, strength)
        return values


def _parent_key(name: str) -> str:
    return tag_key("".join(ancestors(name)[-1:]))


def _line(parents: dict[int, int | None], start: int) -> list[int]:
    line = [start]
    while (parent := parents[line[-1]]) is not None and parent not in line:
        line.append(parent)
    return line
