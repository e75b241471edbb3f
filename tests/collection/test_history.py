"""The one history, and the rules of editing tags."""

import copy
import random
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

from fewtag import Collection, InputError
from fewtag.core.records import Item
from fewtag.labels import editing
from fewtag.labels.answering import save_answers
from tests.support import name_of, write_csv

NAMES = ["a", "b", "c", "a|x", "a|y", "b|x", "a|x|z", "c|y"]
PATHS = [name_of(number) for number in range(3)]


def answers(collection):
    return {(answer.path, answer.tag): answer.value for answer in collection.labels()}


def of(collection, path="000.png"):
    return {tag: value for (its, tag), value in answers(collection).items() if its == path}


def below(name, root):
    return name.startswith(f"{root}|")


def lineage(name):
    return ["|".join(name.split("|")[: depth + 1]) for depth in range(name.count("|") + 1)]


class PlainTag:
    def __init__(self):
        self.live, self.threshold = True, None
        self.said = {}
        """By path, the latest answer as (when, value)."""
        self.from_below = []
        """What tags that were merged upwards into it had said. Only their yeses count."""


class PlainRules:
    """The manual's rules, on a dict of tags. Undo goes back to a copy of the whole."""

    def __init__(self):
        self.tags, self.clock, self.past, self.future = {}, 0, [], []

    def do(self, action, *arguments):
        before, seen = copy.deepcopy(self.tags), self.seen()
        if getattr(self, action)(*arguments) is False:
            return False
        if action == "answer" or self.seen() != seen:
            self.past, self.future = [*self.past, before], []
        return True

    def reverse(self, source, target):
        if not source:
            return False
        target.append(self.tags)
        self.tags = source.pop()
        return True

    @property
    def live(self):
        return sorted(name for name, tag in self.tags.items() if tag.live)

    def add(self, name):
        for level in lineage(name):
            self.tags.setdefault(level, PlainTag()).live = True

    def delete(self, name):
        for other, tag in self.tags.items():
            tag.live &= not (other == name or below(other, name))

    def threshold(self, name, value):
        self.tags[name].threshold = value

    def move(self, old, new):
        branch = {x: self.tags.pop(x) for x in list(self.tags) if x == old or below(x, old)}
        self.tags.update((new + name[len(old) :], tag) for name, tag in branch.items())

    def rename(self, old, new):
        if below(new, old) or new in self.live:
            return False
        if new in self.tags:
            names = [f"{new} (old)", *(f"{new} (old {n})" for n in range(2, 99))]
            self.move(new, next(name for name in names if name not in self.tags))
        self.move(old, new)
        self.add(new)

    def merge(self, name, into):
        if name == into or any(below(other, name) for other in self.live):
            return False
        yeses = [path for path in PATHS if True in map(self.resolved(path).get, (name, into))]
        gone, kept = self.tags.pop(name), self.tags[into]
        kept.from_below += gone.from_below
        if below(name, into):
            kept.from_below.append(gone.said)
        else:
            for path, said in gone.said.items():
                kept.said[path] = max(said, kept.said.get(path, said))
        self.clock += 1
        for path in yeses:
            if not self.resolved(path).get(into):
                kept.said[path] = self.clock, True

    def answer(self, path, name, value):
        self.clock += 1
        self.tags[name].said[path] = self.clock, value

    def resolved(self, path):
        """A yes counts for the tags above it, up to a later no. A no counts for all below it."""
        now = {name: self.tags[name].said.get(path, (0, None)) for name in self.live}
        rising = [(name, tag.said) for name, tag in self.tags.items()]
        rising += [(x, said) for x in self.live for said in self.tags[x].from_below]
        for name in sorted(now, key=len, reverse=True):
            yeses = [said[path] for x, said in rising if x == name and path in said]
            yeses += [now[x] for x in now if lineage(x)[-2:-1] == [name]]
            for other, tag in self.tags.items():
                if not tag.live and [x for x in lineage(other) if x in now][-1:] == [name]:
                    yeses += [said[path] for said in (tag.said, *tag.from_below) if path in said]
            now[name] = max([now[name], *(said for said in yeses if said[1])])
        is_no = {name: any(now[x][1] is False for x in lineage(name)) for name in now}
        return {x: not is_no[x] for x in now if is_no[x] or now[x][1]}

    def seen(self):
        said = {(path, x): value for path in PATHS for x, value in self.resolved(path).items()}
        return {name: self.tags[name].threshold for name in self.live}, said


@pytest.mark.parametrize("seed", range(4))
def test_random_actions_follow_the_plain_rules(collection, seed):
    collection.workspace.database.query("PRAGMA synchronous = OFF")
    lots, rules, done = random.Random(seed), PlainRules(), []
    calls = {
        "add": lambda name: collection.add_tags([name]),
        "answer": lambda path, name, value: collection.answer(path, {name: value}),
        "rename": collection.rename_tag,
        "merge": collection.merge_tags,
        "delete": collection.delete_tag,
        "threshold": collection.set_threshold,
    }
    for _ in range(150):
        action = lots.choice([*calls, "add", *["answer"] * 5, *["undo", "undo", "redo"] * 2])
        tag, other = lots.choices(rules.live or [None], k=2)
        done.append(action)
        if action == "undo":
            assert bool(collection.undo()) == rules.reverse(rules.past, rules.future), done
        elif action == "redo":
            assert bool(collection.redo()) == rules.reverse(rules.future, rules.past), done
        elif action == "merge" and any(below(x, tag) for x in rules.tags.keys() - rules.live):
            continue  # Where deleted children go has a test of its own.
        elif tag or action == "add":
            arguments = {
                "add": [lots.choice(NAMES)],
                "answer": [lots.choice(PATHS), tag, lots.random() < 0.6],
                "rename": [tag, lots.choice([name for name in NAMES if name != tag])],
                "merge": [tag, other],
                "delete": [tag],
                "threshold": [tag, lots.choice([None, 0.2, 0.9])],
            }[action]
            done.append(arguments)
            if rules.do(action, *arguments):
                calls[action](*arguments)
            else:
                with pytest.raises(InputError):
                    calls[action](*arguments)
        thresholds = {tag.name: tag.threshold for tag in collection.workspace.vocabulary.active()}
        assert (thresholds, answers(collection)) == rules.seen(), done
        assert len(collection.history(999)) == len(rules.past), done


def test_redo_outlasts_the_process_and_never_claims_what_it_did_not_do(collection, photos):
    yes = collection.answer("000.png", {"cat": True})
    collection.add_tags(["cat"])
    collection.undo()
    with Collection(photos) as other:
        assert other.redo() == yes and other.redo(yes) is None
    no = collection.answer("000.png", {"cat": False})
    assert "No answer changes" not in editing.undo(collection.workspace, no).message
    collection.answer("000.png", {"cat": True})
    assert collection.redo() is None
    said = editing.undo(collection.workspace, yes).message
    assert said == "Undone: 000.png: cat, yes. No answer changes."
    assert "“cat” gains 1 no, and loses 1 yes" in editing.redo(collection.workspace, no).message
    assert of(collection) == {"cat": False}


def test_an_earlier_edit_is_undone_only_if_later_ones_leave_room(collection):
    collection.add_tags(["sea"])
    collection.answer("000.png", {"sea": True})
    collection.set_threshold("sea", 0.9)
    collection.rename_tag("sea", "ocean")
    collection.add_tags(["ocean|waves"])
    _, renaming, setting, _, adding = collection.history()
    assert "so kept: ocean" in editing.undo(collection.workspace, adding.id).message
    with pytest.raises(InputError, match="Renamed sea to ocean” cannot be undone"):
        collection.undo(renaming.id)
    collection.undo(setting.id)
    tags = collection.workspace.vocabulary.active()
    assert [(tag.name, tag.threshold) for tag in tags] == [("ocean", None), ("ocean|waves", None)]


def test_a_late_save_gives_way_to_newer_answers_and_revives_no_tag(collection):
    collection.add_tags(["cat", "dog", "land|trees", "junk"])
    then = time.time() - 1
    collection.answer("000.png", {"cat": False, "land|trees": True})
    collection.delete_tag("junk")
    item = Item(collection.workspace.catalogue.photo_at("000.png"))
    late = {item: {"cat": True, "dog": True, "land": False, "junk": True}}
    saved = save_answers(collection.workspace, late, given_at=then, new_tags=[])
    assert of(collection) == {"cat": False, "dog": True, "land": True, "land|trees": True}
    assert saved.note == "000.png: dog, yes"
    assert "junk" in saved.remarks and "2 answers" in saved.remarks


def test_a_chain_of_merges_gives_no_noes_that_nobody_gave(collection, tmp_path):
    collection.add_tags(["land|trees", "land|mountains"])
    collection.answer("000.png", {"forest": False})
    collection.merge_tags("forest", "land|trees")
    collection.merge_tags("land|trees", "land")
    header = ("path", "tag", "answer")
    collection.import_labels(write_csv(tmp_path / "a.csv", [("000.png", "forest", "no")], header))
    assert of(collection) == {}


def test_names_are_free_again_and_labels_with_old_ones_find_their_tag(collection, tmp_path):
    collection.answer("000.png", {"sea": True, "sunset": True, "dusk": False})
    collection.delete_tag("sunset")
    collection.rename_tag("dusk", "sunset")
    assert "kept as sunset (old)" in collection.history()[0].remarks
    collection.rename_tag("sea", "ocean")
    collection.import_labels(write_csv(tmp_path / "a.csv", [("001.png", "sea|waves")]))
    typed = ["sea", "sunset (old)", "Ocean|beach"]
    assert collection.add_tags(typed) == ["sea", "sunset (old)", "ocean|beach"]
    assert of(collection) == {"ocean": True, "sunset (old)": True, "sunset": False}
    collection.rename_tag("ocean|waves", "waves")
    assert collection.history()[0].remarks.startswith("“ocean” gains 1 no, and loses 1 yes")
    collection.delete_tag("ocean")
    assert "ocean|beach" in collection.history()[0].remarks


def test_deleted_children_follow_a_merge(collection):
    collection.answer("000.png", {"sea|waves": True})
    collection.add_tags(["ocean"])
    collection.delete_tag("sea|waves")
    collection.merge_tags("sea", "ocean")
    collection.add_tags(["ocean|waves"])
    assert of(collection) == {"ocean": True, "ocean|waves": True}


def test_not_sure_clears_an_inherited_answer_and_no_other(collection):
    collection.add_tags(["pet|cat", "pet|dog", "pet|fish"])
    collection.answer("000.png", {"pet|cat": True, "pet|dog": False, "pet|fish": True})
    collection.answer("001.png", {"pet": False})
    collection.delete_tag("pet|fish")
    collection.answer("000.png", {"pet": None})
    assert "pet|cat" in collection.history()[0].remarks
    collection.answer("001.png", {"pet|cat": None})
    assert of(collection) == of(collection, "001.png") == {"pet|dog": False}


def test_a_released_state_brings_its_saves_and_its_lost_tags(tmp_path):
    sample = Path(__file__).parents[1] / "fixtures" / "v1"
    sample = shutil.copytree(sample, tmp_path / "sample")
    with closing(sqlite3.connect(sample / "state" / "state.sqlite")) as sql, sql:
        sql.execute("UPDATE tags SET key = '|' || id, state = 'deleted' WHERE name = 'blue'")
    with Collection(sample / "photos", sample / "state") as collection:
        (lost,) = collection.workspace.vocabulary.deleted()
        collection.add_tags([lost.name])
        assert of(collection, "002.png")[lost.name]
        collection.undo()
        assert of(collection, "001.png")["red"] and collection.undo()
        assert not of(collection, "001.png")["red"]
