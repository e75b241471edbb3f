"""The rules of answers, written out plainly for one picture at a time, to test fewtag against."""

import copy
from dataclasses import dataclass, field
from itertools import groupby

IMPLIED, PLAIN, DIRECT = 1, 2, 3
NOT_SURE, NO, YES = -1, 0, 1


def below(name, root):
    return name.startswith(f"{root}|")


def lineage(name):
    return ["|".join(name.split("|")[: depth + 1]) for depth in range(name.count("|") + 1)]


@dataclass(eq=False)
class Tag:
    name: str
    live: bool = True
    threshold: float | None = None
    grouped: bool = False
    into: int | None = None
    parent: int | None = None
    upwards: bool = False


@dataclass
class Vocabulary:
    """All that undo and redo put back."""

    tags: dict = field(default_factory=dict)
    groups: set = field(default_factory=set)
    single_label: bool = False
    saves: list = field(default_factory=list)
    """The numbers of the saves and merges in force, oldest first."""


class Picture:
    """A picture's answers as {tag: (kind, time, value)}, in a tree whose merges are replayed."""

    def __init__(self, model):
        self.now, tags = model.now, model.now.tags
        ids = model.ids
        self.parent = {
            number: tag.parent if tag.into else ids.get(tag.name.rpartition("|")[0])
            for number, tag in tags.items()
        }
        self.members = {n for n, tag in tags.items() if tag.grouped or (tag.live and not tag.into)}
        self.said, self.heir = {}, {}

    def line(self, tag):
        return [] if tag is None else [tag, *self.line(self.parent[tag])]

    def rivals(self, tag):
        parent = self.parent[tag]
        if tag not in self.members or not (self.now.single_label or parent in self.now.groups):
            return []
        return [other for other in self.members - {tag} if self.parent[other] == parent]

    def follow(self, tag):
        return self.follow(self.heir[tag]) if tag in self.heir else tag

    def hear(self, tag, answer):
        tag = self.follow(tag)
        self.said[tag] = max(answer, self.said.get(tag, answer))

    def resolve(self, said):
        now = dict(said)

        def having(value, tags):
            return [now[tag][:2] for tag in tags if tag in now and now[tag][2] == value]

        for tag in said:
            noes = [said[x][:2] for x in self.line(tag) if x in said and said[x][2] == NO]
            if said[tag][2] == YES and noes and max(noes) > said[tag][:2]:
                now[tag] = (*max(noes), NO)
        for tag in [tag for tag in now if now[tag][2] == YES]:
            for above in self.line(tag):
                now[above] = (*max(having(YES, [above, tag])), YES)
        top_down = sorted(self.parent, key=lambda tag: len(self.line(tag)))
        for _, level in groupby(top_down, key=lambda tag: len(self.line(tag))):
            rivals = {top: having(YES, self.rivals(top)) for top in level}
            for top, rival in ((top, max(its)) for top, its in rivals.items() if its):
                for tag in (tag for tag in self.parent if top in self.line(tag)):
                    own = having(YES, [tag])
                    if own[0] < rival if own else tag == top and not having(NO, [tag]):
                        now[tag] = (*rival, NO)
        for tag in top_down:
            if having(NO, [self.parent[tag]]) and not having(NO, [tag]):
                now[tag] = now[self.parent[tag]]
        return now

    def merge(self, old, new):
        said, now, new = self.said, self.resolve(self.said), self.follow(new)
        value = {tag: answer[2] for tag, answer in now.items()}
        own = said.pop(old, None)
        for tag, answer in said.items():
            if answer[2] == YES != value[tag] and (value.get(old) == YES or old in self.line(tag)):
                said[tag] = now[tag]
        if value.get(old) == YES:
            for tag in self.line(new):
                if tag in said and said[tag][2] != YES:
                    del said[tag]
            self.hear(new, now[old])
        elif own and own[2] == NO and value.get(new) != YES:
            self.hear(new, own)
        self.parent = {tag: new if x == old else x for tag, x in self.parent.items()} | {old: None}
        self.heir[old] = new
        self.members.discard(old)


class Model:
    """Each edit gives False if fewtag must refuse it."""

    def __init__(self, paths):
        self.paths, self.now, self.past, self.future = paths, Vocabulary(), [], []
        self.clock, self.saves, self.times = 0, {}, {}
        self.rows, self.classes = {}, set()
        """By source and path: ({tag: (value, time)}, time, implied noes, plain noes or None)."""

    @property
    def ids(self):
        return {tag.name: number for number, tag in self.now.tags.items() if not tag.into}

    @property
    def live(self):
        return sorted(name for name, number in self.ids.items() if self.now.tags[number].live)

    def tag(self, name):
        return self.now.tags[self.ids[name]]

    def tick(self):
        self.clock += 1
        return self.clock

    def do(self, action, *arguments):
        before, outline = copy.deepcopy(self.now), repr(self.now)
        if getattr(self, action)(*arguments) is False:
            return False
        if repr(self.now) != outline:
            self.past, self.future = [*self.past, before], []
        return True

    def reverse(self, source, target):
        if not source:
            return False
        target.append(self.now)
        known, self.now = self.now.saves, source.pop()
        self.times |= {save: self.tick() for save in self.now.saves if save not in known}
        return True

    def save(self, content):
        number = self.tick()
        self.saves[number], self.times[number] = content, number
        self.now.saves.append(number)

    def add(self, name):
        for level in lineage(name):
            if level not in self.ids:
                self.now.tags[self.tick()] = Tag(level)
            self.tag(level).live, self.tag(level).grouped = True, False

    def leave(self, name):
        parent = self.ids.get(name.rpartition("|")[0])
        self.tag(name).grouped = self.now.single_label or parent in self.now.groups
        self.tag(name).live = False

    def delete(self, name):
        for other in self.live:
            if other == name or below(other, name):
                self.leave(other)

    def threshold(self, name, value):
        self.tag(name).threshold = value

    def group(self, name, on):
        if name is None:
            self.now.single_label = on
        elif not any(below(x, name) for x in self.live) if on else self.now.single_label:
            return False
        else:
            self.now.groups = self.now.groups - {self.ids[name]} | (
                {self.ids[name]} if on else set()
            )
        return True

    def move(self, old, new):
        for tag in [self.tag(name) for name in self.ids if name == old or below(name, old)]:
            tag.name = new + tag.name[len(old) :]

    def rename(self, old, new):
        if below(new, old) or new in self.live:
            return False
        if new in self.ids:
            names = [f"{new} (old)", *(f"{new} (old {n})" for n in range(2, 99))]
            self.move(new, next(name for name in names if name not in self.ids))
        self.move(old, new)
        return self.add(new)

    def merge(self, name, into):
        if name == into or any(below(other, name) for other in self.live):
            return False
        number, tag = self.ids[name], self.tag(name)
        self.leave(name)
        tag.parent, tag.upwards = self.ids.get(name.rpartition("|")[0]), below(name, into)
        tag.into = self.ids[into]
        return self.save(number)

    def answer(self, path, name, value):
        answers = {self.ids[name]: NOT_SURE if value is None else int(value)}
        if value is None:
            own, picture = self.ids[name], self.picture(path)
            said, now = picture.said, picture.resolve(picture.said)
            for tag, answer in said.items():
                if answer[2] != NOT_SURE and own in picture.resolve({tag: answer}):
                    answers[tag] = NOT_SURE
            noes = {tag for tag in answers if tag != own and said[tag][2] == NO}
            for tag, answer in now.items():
                line = picture.line(tag)
                is_related = own in line or tag in picture.line(own)
                if answer[2] == NO and noes & set(line[1:]) and not is_related:
                    answers.setdefault(tag, NO)
        self.save((path, answers))

    def take(self, source, path, answers, implied=(), denied=None):
        """One row of an import, by tag name. Without any answer or no, it is blank."""
        old, since, _, was_whole = self.rows.pop((source, path), ({}, None, None, None))
        answers = {self.ids[name]: int(value) for name, value in answers.items()}
        is_same = answers == {tag: value for tag, (value, _) in old.items()}
        time = since if is_same and (old or was_whole is not None) else self.clock
        dated = {tag: (value, time) for tag, value in answers.items()}
        if denied is None:
            dated |= {tag: x for tag, x in old.items() if answers.get(tag) == x[0]}
        implied, denied = ({self.ids[name] for name in x or ()} for x in (implied, denied))
        self.rows[source, path] = dated, time, implied, denied or None

    def forget(self, source):
        self.rows = {key: row for key, row in self.rows.items() if key[0] != source}

    def picture(self, path):
        """With all that was said of it heard in order, and the merges made on the way."""
        events, picture = [], Picture(self)
        for (_, its), (dated, time, implied, denied) in self.rows.items():
            if its == path:
                weak = implied | (self.classes if denied else set())
                events += [(time, tag, IMPLIED, NO) for tag in weak & self.now.tags.keys()]
                events += [(time, tag, PLAIN, NO) for tag in denied or ()]
                events += [(when, tag, PLAIN, value) for tag, (value, when) in dated.items()]
        for number in self.now.saves:
            time, save = self.times[number], self.saves[number]
            if isinstance(save, int):
                events += [] if self.now.tags[save].upwards else [(time, save, None, None)]
            elif save[0] == path:
                events += [(time, tag, DIRECT, value) for tag, value in save[1].items()]
        for time, tag, kind, value in sorted(events, key=lambda event: event[0]):
            if kind:
                picture.hear(tag, (kind, time, value))
            else:
                picture.merge(tag, self.now.tags[tag].into)
        return picture

    def answers(self):
        found, ids = {}, self.ids
        for path in self.paths:
            picture = self.picture(path)
            now = picture.resolve(picture.said)
            values = {name: now[ids[name]][2] for name in self.live if ids[name] in now}
            found |= {(path, name): bool(x) for name, x in values.items() if x != NOT_SURE}
        return found
