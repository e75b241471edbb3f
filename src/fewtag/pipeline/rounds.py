"""What each round of labelling changed, which tells a person when to stop."""

from typing import Any, NamedTuple

import numpy as np

from fewtag.core.wording import counted, listed
from fewtag.pipeline.predicting import Predictions
from fewtag.project.fingerprint import Input, fingerprint
from fewtag.project.workspace import Workspace

_SETTING = "rounds"
_LEAST_LABELS, _LEAST_GROWTH = 10, 0.05
"""A round stays open until it has added so many labelled images, since the page fits often."""


class Round(NamedTuple):
    labelled: int
    agreement: float | None
    """At the thresholds for the best F1, like `changed`."""
    changed: float | None
    """The share of the unlabelled images whose tags differ from the round before, if any."""
    changed_images: int | None
    new_tags: list[str]
    """The tags that got their first yes."""
    seen_once: int
    """The tags that have a single yes. While there are any, more are likely to turn up."""


def rounds_of(workspace: Workspace) -> list[Round]:
    """Oldest first. A model from a file has learned nothing from them."""
    if workspace.options.fixed_model or workspace.settings.trial:
        return []
    return [Round(*fields) for fields in workspace.database.setting(_SETTING, {}).get("past", [])]


def in_words(rounds: list[Round]) -> list[str]:
    """Sentences on the last round, if there is one before it."""
    if len(rounds) < 2:
        return []
    before, last = rounds[-2:]
    sentences = []
    if last.changed is not None:
        added = last.labelled - before.labelled
        cause = counted(added, "label") if added > 0 else "answers"
        images = counted(last.changed_images or 0, "other image")
        sentences.append(f"The last {cause} changed the tags of {images} ({last.changed:.0%}).")
    news = f"New tags: {listed(last.new_tags)}." if last.new_tags else "No new tag turned up."
    if last.seen_once:
        news += f" {counted(last.seen_once, 'tag has', 'tags have')} one yes, so more may turn up."
    return [*sentences, news]


def note_round(
    workspace: Workspace, predictions: Predictions, rows: np.ndarray, probabilities: np.ndarray
) -> None:
    """After a validated fit, from the probabilities of a sample that is the same every time."""
    if workspace.settings.trial:
        return
    model, labels, table = predictions.model, predictions.labels, predictions.table
    ids = np.array([workspace.vocabulary.find(name) or 0 for name in model.names])
    yeses, unlabelled = (labels.values == 1).sum(axis=0), ~np.isin(rows, labels.rows)
    given = zip(rows[unlabelled], model.decide(probabilities[unlabelled]), strict=True)
    now: dict[str, Any] = {
        "answers": fingerprint(
            workspace, Input(0), table.fingerprints[labels.rows].tobytes(), labels.values.tobytes()
        ),
        "seen": ids[yeses > 0].tolist(),
        "given": {str(table.fingerprints[row]): ids[tags].tolist() for row, tags in given},
    }
    kept = workspace.database.setting(_SETTING, {})
    past, start, last = rounds_of(workspace), kept.get("start"), kept.get("last")
    if past and last["answers"] == now["answers"]:
        # Other photos or options make no round, and what they changed is not the next round's.
        past[-1] = past[-1]._replace(agreement=model.quality.agreement)
    else:
        if len(past) > 1 and _is_open(*past[-2:]):
            past.pop()
        else:
            start = last
        merged = workspace.vocabulary.merged()
        seen = {merged.get(tag, tag) for tag in start["seen"]} if start else set()
        differs = [
            {merged.get(tag, tag) for tag in tags} != set(now["given"][item])
            for item, tags in (start["given"].items() if start else ())
            if item in now["given"]
        ]
        changed = float(np.mean(differs)) if differs else None
        others = len(np.setdiff1d(table.line_rows, labels.rows))
        new = [model.names[tag] for tag in np.flatnonzero(yeses) if ids[tag] not in seen]
        images = None if changed is None else round(changed * others)
        once = int((yeses == 1).sum())
        past.append(Round(len(labels.rows), model.quality.agreement, changed, images, new, once))
    workspace.database.remember(_SETTING, {"past": past, "start": start, "last": now})


def _is_open(before: Round, last: Round) -> bool:
    return last.labelled - before.labelled < max(_LEAST_LABELS, _LEAST_GROWTH * before.labelled)
