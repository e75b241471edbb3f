"""Answers from the page."""

from collections.abc import Mapping, Sequence
from typing import Literal, cast

import numpy as np

from fewtag.core.errors import InputError
from fewtag.core.records import Area, Box, Draw, Item, Pointer
from fewtag.labels.answering import Answers, Saved, save_answers
from fewtag.labels.ordinary import save_ordinary
from fewtag.pipeline.evidence import shares
from fewtag.project.workspace import Workspace
from fewtag.review.live.cards import checked_area

Occasion = Literal["chosen", "random", "second look", "normal", "cluster"]
"""How the images were picked. A second look settles a likely mistake. Normal is `(none)`."""

SECOND_LOOK = "Second look at "
_PREFIXES = {
    "chosen": "",
    "cluster": "",
    "random": "At random, ",
    "second look": SECOND_LOOK,
    "normal": "Normal: ",
}
_CLICK_MARGIN = 0.002


def save(
    workspace: Workspace,
    answers: Answers,
    pointers: Mapping[Item, Mapping[str, Pointer]],
    occasion: Occasion,
    *,
    token: str,
    new_tags: Sequence[str],
    tag_ids: Mapping[str, int],
    given_at: float,
    is_narrow: bool = False,
) -> Saved:
    """`tag_ids` says which tag each name stood for when the answers were given.

    Among pictures all of one kind, names cannot tell where a tag ends. So there the other named
    clusters count a little against it.
    """
    if not (answers if occasion == "normal" else any(answers.values())):
        raise InputError("there are no answers to save")
    if not all(workspace.catalogue.knows(item.photo) for item in answers):
        raise InputError("an answer is for an image that is not in the collection")
    if not all(answers.get(item, {}).get(tag) for item in pointers for tag in pointers[item]):
        raise InputError("a pointer needs a yes to its tag")
    with workspace.database.transaction():
        if occasion == "normal":
            if not (tags := [tag.name for tag in workspace.vocabulary.active()]):
                return save_ordinary(workspace, list(answers), token)
            answers = dict.fromkeys(answers, dict.fromkeys(tags, False))
        now = workspace.vocabulary.present_names(tag_ids)
        return save_answers(
            workspace,
            {item: {now.get(x, x): its[x] for x in its} for item, its in answers.items()},
            draw=Draw.RANDOM if occasion == "random" else Draw.CHOSEN,
            partial=occasion == "cluster" and is_narrow,
            prefix=_PREFIXES[occasion],
            token=token,
            new_tags=new_tags,
            given_at=given_at,
            pointers={
                item: {now.get(x, x): _in_photo(workspace, item, area) for x, area in its.items()}
                for item, its in pointers.items()
            },
        )


def _in_photo(workspace: Workspace, item: Item, pointer: Pointer) -> Pointer:
    """With its area in shares of the photo. A click gets a little room: the log needs it."""
    area = cast(Area, pointer[:4])
    if not (size := workspace.catalogue.size_of(item.photo)):
        raise InputError("that picture's file has changed since it was shown")
    photo = Box(0, 0, *size)
    corners = np.reshape(checked_area(area), (2, 2)) + np.array([[-1], [1]]) * _CLICK_MARGIN
    start, end = np.reshape(item.box or photo, (2, 2))
    left, top, right, bottom = (start + corners.clip(0, 1) * (end - start)).flat
    return *shares((left, top, right, bottom), photo), *pointer[4:]
