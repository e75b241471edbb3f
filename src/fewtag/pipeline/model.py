"""A fitted model, with all that tagging another folder needs, and its file."""

from dataclasses import asdict, dataclass, field
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from fewtag.core.errors import InputError
from fewtag.core.exclusion import NO_GROUPS, TagGroup, TagGroups
from fewtag.core.hierarchy import Hierarchy
from fewtag.core.patches import PatchSource
from fewtag.core.records import Tag
from fewtag.learn.evaluation.held_out import HeldOut
from fewtag.learn.evaluation.positive_unlabelled import YesRanking
from fewtag.learn.model.patches.scorer import apply_scorer
from fewtag.learn.records import Interval, Quality, Scorer, TagQuality
from fewtag.store.arrays import read_arrays, write_arrays

MODEL_VERSION = 2
_STORED_AS_IS = ("encoder", "dtype", "dimensions", "method", "stamp", "detail")
_SCORERS = {
    "linear": ("fewtag.learn.linear", "LinearScorer"),
    "patches": ("fewtag.learn.model.patches.scorer", "PatchScorer"),
    "topics": ("fewtag.learn.papers.zhuang.topic_tagger", "TopicScorer"),
}


@dataclass(frozen=True)
class Model:
    encoder: str
    dtype: str
    dimensions: int
    codebook: dict[str, np.ndarray]
    method: str
    settings: dict[str, float]
    tags: list[Tag]
    scorer: Scorer
    thresholds: np.ndarray
    quality: Quality
    stamp: str = ""
    """A digest of the answers, options and images that it was validated on.

    A quick refit, and a model from a file, have none.
    """
    groups: TagGroups = NO_GROUPS
    """Tags that exclude each other. Their automatic threshold is 0: the likeliest is given."""
    rankings: dict[str, YesRanking] = field(default_factory=dict)
    """By tag, if it was validated."""
    detail: str = "whole"
    no_evidence: list[int] = field(default_factory=list)
    """The columns of tags with neither a yes nor a name that is read. Their probability is 0."""
    held_out: HeldOut | None = None
    """What `quality` was counted on, so that it can be counted again at other thresholds."""

    @cached_property
    def names(self) -> list[str]:
        return [tag.name for tag in self.tags]

    @property
    def no_skill(self) -> list[str]:
        """The tags that validation finds no better than chance, such as years."""
        tags = zip(self.names, self.quality.tags, strict=True)
        return [name for name, quality in tags if quality.has_skill is False]

    @cached_property
    def hierarchy(self) -> Hierarchy:
        return Hierarchy(self.names)

    @property
    def borders(self) -> np.ndarray:
        """Where each tag is most in doubt: at its threshold or, in a group, at a half."""
        borders, grouped = self.thresholds.copy(), self.groups.columns
        borders[grouped] = np.maximum(borders[grouped], 0.5)
        return borders

    def probabilities(self, vectors: np.ndarray, patches: PatchSource | None = None) -> np.ndarray:
        """(items, tags). A parent is at least as likely as each of its children."""
        if vectors.shape[1] != self.dimensions:
            raise InputError(
                f"the model takes vectors of {self.dimensions} numbers, "
                f"but the encoder gives {vectors.shape[1]}"
            )
        return self.constrained(apply_scorer(self.scorer, vectors, patches))

    def constrained(self, probabilities: np.ndarray) -> np.ndarray:
        """Make a scorer's probabilities obey the evidence, the groups and the nesting, in place."""
        probabilities[:, self.no_evidence] = 0
        # A group none of whose tags has evidence is shared out evenly, which says nothing.
        self.groups.normalise(probabilities)[:, self.no_evidence] = 0
        return self.hierarchy.raise_parents(probabilities)

    def decide(self, probabilities: np.ndarray, answers: np.ndarray | None = None) -> np.ndarray:
        """Which tags are given: by threshold and group, unless a person has answered."""
        given = self.groups.decide(probabilities, self.thresholds, answers)
        return self.hierarchy.raise_parents(given)


def write_model(model: Model, path: Path) -> None:
    held_out = vars(model.held_out) if model.held_out else {}
    description = {
        **{name: getattr(model, name) for name in _STORED_AS_IS},
        "settings": {name: float(value) for name, value in model.settings.items()},
        "tags": [tag._asdict() for tag in model.tags],
        "groups": [group._asdict() for group in model.groups],
        "scorer": model.scorer.kind,
        "quality": asdict(model.quality),
        "rankings": model.rankings,
        "no_evidence": model.no_evidence,
        "held_out": {name: x for name, x in held_out.items() if not isinstance(x, np.ndarray)},
    }
    arrays = {
        "thresholds": model.thresholds,
        **{f"scorer.{name}": array for name, array in model.scorer.to_arrays().items()},
        **{f"codebook.{name}": array for name, array in model.codebook.items()},
        **{f"held_out.{name}": x for name, x in held_out.items() if isinstance(x, np.ndarray)},
    }
    write_arrays(path, "model", MODEL_VERSION, description, arrays)


def read_model(path: Path) -> Model:
    """Open a model file of this or any earlier version."""
    version, description, arrays = read_arrays(path, "model", MODEL_VERSION)
    if version == 1:
        description = {"detail": "whole", "groups": [], **description}

    def part(prefix: str) -> dict[str, np.ndarray]:
        return {k.removeprefix(prefix): v for k, v in arrays.items() if k.startswith(prefix)}

    groups = [TagGroup(**group) for group in description["groups"]]
    held_out: dict[str, Any] = description.get("held_out", {}) | part("held_out.")
    module, name = _SCORERS[description["scorer"]]
    return Model(
        **{name: description[name] for name in _STORED_AS_IS},
        codebook=part("codebook."),
        settings=description["settings"],
        tags=[Tag(**tag) for tag in description["tags"]],
        scorer=getattr(import_module(module), name).from_arrays(part("scorer.")),
        thresholds=arrays["thresholds"],
        quality=quality_from(description["quality"]),
        groups=TagGroups([tag["name"] for tag in description["tags"]], groups),
        rankings={tag: YesRanking(*its) for tag, its in description.get("rankings", {}).items()},
        no_evidence=description.get("no_evidence", []),
        held_out=HeldOut(**held_out) if held_out else None,
    )


def quality_from(saved: dict[str, Any]) -> Quality:
    """The reverse of `asdict`."""

    def interval(fields: dict[str, float] | None) -> Interval | None:
        return Interval(**fields) if fields else None

    tags = [
        TagQuality(interval(tag["precision"]), interval(tag["recall"]), tag["has_skill"])
        for tag in saved["tags"]
    ]
    return Quality(interval(saved["micro_f1"]), saved["basis"], tags)
