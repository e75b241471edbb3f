"""Answers from the page, each with a line for the history."""

from collections.abc import Mapping
from typing import Literal

from fewtag.collection.labels.answering import save_answers
from fewtag.collection.workspace import Workspace
from fewtag.core.errors import InputError
from fewtag.core.records import Draw, Item
from fewtag.review.live.session import Session

Occasion = Literal["chosen", "random", "second look"]
"""How the images were picked. A second look settles a likely mistake."""

SECOND_LOOK = "Second look at "
_PREFIXES = {"chosen": "", "random": "At random, ", "second look": SECOND_LOOK}
_NAMED = 4

Answers = Mapping[Item, Mapping[str, bool | None]]


def save(session: Session, answers: Answers, occasion: Occasion, token: str) -> tuple[int, str]:
    """Store the answers, and give the action's id and its line. On disk when this returns."""
    workspace = session.workspace
    if not any(answers.values()):
        raise InputError("there are no answers to save")
    if not all(workspace.catalogue.size_of(item.photo) for item in answers):
        raise InputError("an answer is for an image that is not in the collection")
    draws = dict.fromkeys(answers, Draw.RANDOM if occasion == "random" else Draw.CHOSEN)
    note = _PREFIXES[occasion] + _describe(workspace, answers)
    return save_answers(workspace, answers, draws=draws, token=token, note=note), note


def _describe(workspace: Workspace, answers: Answers) -> str:
    tags = list(dict.fromkeys(tag for its in answers.values() for tag in its))
    values = [value for its in answers.values() for value in its.values()]
    words = {True: "yes", False: "no", None: "cleared"}
    if len(answers) > 1:
        counts = [f"{values.count(v):,} {word}" for v, word in words.items() if v in values]
        return f"{', '.join(tags[:_NAMED])}: {', '.join(counts)}"
    ((item, its),) = answers.items()
    name = workspace.catalogue.path_of(item.photo).rpartition("/")[2]
    if len(its) == 1:
        return f"{name}: {tags[0]}, {words[values[0]]}"
    yeses = [tag for tag, value in its.items() if value]
    more = f" and {len(yeses) - _NAMED} more" if len(yeses) > _NAMED else ""
    return f"{name}: {', '.join(yeses[:_NAMED]) or 'none of the tags'}{more}"
