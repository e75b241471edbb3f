"""Answers from the page."""

from collections.abc import Sequence
from typing import Literal

from fewtag.collection.labels.answering import Answers, Saved, save_answers
from fewtag.collection.workspace import Workspace
from fewtag.core.errors import InputError
from fewtag.core.records import Draw

Occasion = Literal["chosen", "random", "second look"]
"""How the images were picked. A second look settles a likely mistake."""

SECOND_LOOK = "Second look at "
_PREFIXES = {"chosen": "", "random": "At random, ", "second look": SECOND_LOOK}


def save(
    workspace: Workspace,
    answers: Answers,
    occasion: Occasion,
    *,
    token: str,
    new_tags: Sequence[str] | None,
    given_at: float | None,
) -> Saved:
    if not any(answers.values()):
        raise InputError("there are no answers to save")
    if not all(workspace.catalogue.size_of(item.photo) for item in answers):
        raise InputError("an answer is for an image that is not in the collection")
    return save_answers(
        workspace,
        answers,
        draw=Draw.RANDOM if occasion == "random" else Draw.CHOSEN,
        prefix=_PREFIXES[occasion],
        token=token,
        new_tags=new_tags,
        given_at=given_at,
    )
