"""Seeded runs of everything that bears on answers, against a plain model of the rules.

FEWTAG_TEST_SEEDS asks for more runs.
"""

import os
import random

import pytest

from fewtag import Collection, InputError
from tests.collection.answer_model import Model, below, lineage
from tests.support import make_photos, name_of, write_csv

NAMES = ["a", "b", "c", "a|x", "a|y", "a|w", "b|x", "a|x|z", "a|x|v", "c|y"]
PATHS = [name_of(number) for number in range(2)]
HEADERS = {
    "lists.csv": ("path", "tags"),
    "more.csv": ("path", "tags"),
    "checked.csv": ("path", "tag", "answer"),
    "species.csv": ("path", "species"),
}
WEIGHTS = {
    "answer": 8, "withdraw": 2, "take": 6, "take_again": 2, "forget": 0.5, "add": 4, "rename": 1.5,
    "merge": 2, "delete": 1.5, "group": 2, "threshold": 0.5, "undo": 4, "redo": 2,
}  # fmt: skip


class Machine:
    """Each step acts on the collection and on the model."""

    def __init__(self, collection, seed):
        self.collection, self.model, self.lots = collection, Model(PATHS), random.Random(seed)
        self.files, self.written, self.steps = {}, {}, []
        self.imported_tags = set()

    def answers(self):
        return {(answer.path, answer.tag): answer.value for answer in self.collection.labels()}

    def step(self):
        (action,) = self.lots.choices(list(WEIGHTS), list(WEIGHTS.values()))
        getattr(self, action if len(self.model.live) > 2 else "add")()
        model, tags = self.model, self.collection.workspace.vocabulary.active()
        assert {x.name: x.threshold for x in tags} == {
            x: model.tag(x).threshold for x in model.live
        }
        assert self.answers() == model.answers()
        assert len(self.collection.history(999)) == len(model.past)

    def edit(self, call, action, *arguments):
        self.steps.append((action, *arguments))
        if is_allowed := self.model.do(action, *arguments):
            call(*arguments)
        else:
            with pytest.raises(InputError):
                call(*arguments)
        return is_allowed

    def tag(self):
        return self.lots.choice(self.model.live)

    def add(self):
        self.edit(lambda name: self.collection.add_tags([name]), "add", self.lots.choice(NAMES))

    def answer(self, values=(True, True, False)):
        arguments = self.lots.choice(PATHS), self.tag(), self.lots.choice(values)
        self.edit(lambda path, tag, x: self.collection.answer(path, {tag: x}), "answer", *arguments)
        assert self.answers().get(arguments[:2]) == arguments[2]

    def withdraw(self):
        self.answer([None])

    def rename(self):
        tag = self.tag()
        name = self.lots.choice([name for name in NAMES if name != tag])
        self.edit(self.collection.rename_tag, "rename", tag, name)

    def merge(self):
        tag, into, before = self.tag(), self.tag(), self.answers()
        if any(below(x, tag) for x in self.model.ids.keys() - self.model.live):
            return  # Where deleted children go has a test of its own.
        if self.edit(self.collection.merge_tags, "merge", tag, into) and not self.collection.groups:
            for path in PATHS:
                had_yes = True in (before.get((path, tag)), before.get((path, into)))
                assert self.answers().get((path, into), False) == had_yes
                assert (path, into) in self.answers() or (path, into) not in before

    def delete(self):
        before = self.answers()
        self.edit(self.collection.delete_tag, "delete", self.tag())
        assert self.answers() == {key: x for key, x in before.items() if key[1] in self.model.live}

    def threshold(self):
        value = self.lots.choice([None, 0.2, 0.9])
        self.edit(self.collection.set_threshold, "threshold", self.tag(), value)

    def group(self):
        now, parent = self.model.now, self.lots.choice([None, *self.model.live[:3]])
        if parent is None:
            on = not now.single_label
            self.edit(lambda _, on: self.collection.set_single_label(on), "group", None, on)
        else:
            on = self.model.ids[parent] not in now.groups
            self.edit(self.collection.set_one_of, "group", parent, on)

    def undo(self):
        model = self.model
        # Undoing the arrival of a tag that an import names keeps the tag, and has its own test.
        if not model.past or self.imported_tags <= model.past[-1].tags.keys():
            self.steps.append(("undo",))
            assert bool(self.collection.undo()) == model.reverse(model.past, model.future)

    def redo(self):
        self.steps.append(("redo",))
        assert bool(self.collection.redo()) == self.model.reverse(
            self.model.future, self.model.past
        )

    def take(self):
        """Import the next round of a file: a row for one picture."""
        model, lots = self.model, self.lots
        source, path = lots.choice(list(HEADERS)), lots.choice(PATHS)
        tags = lots.sample(model.live, 1 if source == "species.csv" else lots.choice([0, 1, 1, 2]))
        if any("|" not in x and y.endswith(f"|{x}") for x in tags for y in model.live):
            return
        said = {tag: source != "checked.csv" or lots.random() < 0.5 for tag in tags}
        if self.written.get((source, path)) == said or not (said or source != "checked.csv"):
            return
        rows = [(path, ";".join(tags) or "(none)")]
        implied, denied = {x for tag in tags for x in lineage(tag)}, None if tags else model.live
        if source == "checked.csv":
            rows, implied = [(path, tag, "yes" if x else "no") for tag, x in said.items()], ()
        elif source == "species.csv":
            groups = self.collection.groups.values()
            trees = [{x for tag in group for x in lineage(tag)} for group in groups]
            same = {x for tree in trees if tree & implied for x in tree}
            denied = set(model.live) - set().union(*trees) | same
            model.classes |= {model.ids[name] for name in implied}
        self.steps.append(("take", source, rows))
        model.tick()
        model.take(source, path, said, implied, denied)
        self.imported_tags |= model.now.tags.keys()
        self.written[source, path] = said
        file = write_csv(self.collection.folder.parent / source, rows, HEADERS[source])
        self.collection.import_labels(file)
        self.files[source] = file, tags

    def take_again(self):
        for source, (file, tags) in self.lots.sample(list(self.files.items()), len(self.files))[:1]:
            if None not in map(self.collection.workspace.vocabulary.find, tags):
                self.steps.append(("take again", source))
                self.collection.import_labels(file)

    def forget(self):
        for source in self.lots.sample(list(self.files), len(self.files))[:1]:
            self.steps.append(("forget", source))
            self.collection.forget(source)
            self.model.forget(source)
            self.files.pop(source)
            self.written = {key: x for key, x in self.written.items() if key[0] != source}


@pytest.mark.parametrize("seed", range(int(os.environ.get("FEWTAG_TEST_SEEDS", "3"))))
def test_random_actions_follow_the_rules(tmp_path, seed):
    with Collection(make_photos(tmp_path / "photos", len(PATHS))) as collection:
        machine = Machine(collection, seed)
        try:
            for _ in range(80):
                machine.step()
        finally:
            print(*machine.steps, sep="\n")
