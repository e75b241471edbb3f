"""A fitted model, with all that tagging another folder needs, and its file."""

import warnings
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from fewtag.core.errors import FewtagError, InputError
from fewtag.core.exclusion import NO_GROUPS, TagGroup, TagGroups
from fewtag.core.features import Features
from fewtag.core.hierarchy import Hierarchy
from fewtag.core.progress import Progress
from fewtag.core.records import Tag
from fewtag.core.wording import unfit_names_advice
from fewtag.images.rendering import AS_EACH_FILE_IS, Rendering
from fewtag.learn.evaluation.held_out import HeldOut
from fewtag.learn.evaluation.positive_unlabelled import YesRanking
from fewtag.learn.evaluation.promise import Promise
from fewtag.learn.model.scorer import KINDS
from fewtag.learn.novelty.examples import UnusualScorer
from fewtag.learn.novelty.home import Home
from fewtag.learn.records import UNKNOWN, Interval, Quality, TagQuality
from fewtag.learn.scorer import Arrays, Scorer, prefixed, under
from fewtag.store.arrays import read_arrays, write_arrays

MODEL_VERSION = 3
_STORED_AS_IS = ("encoder", "dtype", "dimensions", "method", "stamp", "detail")
_LARGE_BYTES = 100_000
_NO_ITEMS = np.empty(0, np.int64)
# It is built on the default model's parts, which therefore cannot list it.
KINDS[UnusualScorer.kind] = UnusualScorer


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
    home: Home | None = None
    """What the images that it was fitted among are like. Only a saved model knows."""
    groups: TagGroups = NO_GROUPS
    """Tags that exclude each other. Their automatic threshold is 0: the likeliest is given."""
    rankings: dict[str, YesRanking] = field(default_factory=dict)
    """By tag, if it was validated."""
    detail: str = "whole"
    no_evidence: list[int] = field(default_factory=list)
    """The columns of tags with neither a yes nor a name that is read. Their probability is 0."""
    unfit_names: list[int] = field(default_factory=list)
    """The columns of tags that rest on a name alone, where names say little about the pictures."""
    yeses: list[int] = field(default_factory=list)
    """For each tag, how many it learned from, with those of any model that it went on from."""
    held_out: HeldOut | None = None
    """What `quality`, promises and counts rest on. They can be worked out anew from it."""
    unsure_from: np.ndarray | None = None
    """(m,) the thresholds at the best F1 or for `min_recall`. Stricter ones may replace them."""
    rendering: Rendering = AS_EACH_FILE_IS
    """The bands and windows with which it saw stacks and deep pictures."""
    promise: Promise | None = None
    """What the thresholds hold, if they were set for a precision or a recall."""
    learned_from: np.ndarray = field(default_factory=_NO_ITEMS.copy)
    """The fingerprints of the items that it, or a model before it, learned from."""
    is_from_file: bool = False
    """Whether a collection uses it without having fitted it."""

    @cached_property
    def names(self) -> list[str]:
        return [tag.name for tag in self.tags]

    @property
    def blocks(self) -> frozenset[str]:
        """Those that it scores from, and those in which it looks for drift."""
        return self.scorer.blocks.union(self.home.parts if self.home else ())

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

    @property
    def lenient_thresholds(self) -> np.ndarray:
        """From here up to its threshold, a tag is unsure."""
        if self.unsure_from is not None:
            lenient, grouped = np.minimum(self.unsure_from, self.thresholds), self.groups.columns
            lenient[grouped] = self.unsure_from[grouped]
            return lenient
        # Older model files lack them. A threshold at the best F1 is never above a half.
        lenient = np.minimum(self.thresholds, 0.5)
        lenient[self.groups.columns] = 0
        return lenient

    def warn_of_unfit_names(self, progress: Progress | None = None) -> None:
        """For a public function, whose caller gets no summary of a run."""
        if self.unfit_names:
            advice = unfit_names_advice([self.names[x] for x in self.unfit_names], len(self.tags))
            if progress:
                progress.note(advice)
            else:
                warnings.warn(advice, stacklevel=3)

    def probabilities(self, features: Features) -> np.ndarray:
        """(items, tags). A parent is at least as likely as each of its children."""
        if (width := features.vectors.shape[1]) != self.dimensions:
            raise InputError(
                f"the model takes vectors of {self.dimensions} numbers, "
                f"but the encoder gives {width}"
            )
        probabilities = self.scorer.probabilities(features)
        if not np.isfinite(probabilities).all():
            raise FewtagError("the model gave a probability that is not a number: fit it again")
        return self.constrained(probabilities)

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

    def unsure(self, probabilities: np.ndarray, answers: np.ndarray | None = None) -> np.ndarray:
        """Which tags are not given, but are too likely to be ruled out.

        In a group that is the likeliest class and, for `min_recall`, its close rivals.
        """
        lenient, has_rivals = self.lenient_thresholds, self.promise and self.promise.min_recall
        if np.array_equal(lenient, self.thresholds) and not (has_rivals and self.groups):
            return np.zeros(probabilities.shape, bool)
        is_open = True if answers is None else answers == UNKNOWN
        rivals = (probabilities >= lenient) & is_open if has_rivals else False
        lenient[self.groups.columns] = 0
        likely = self.groups.decide(probabilities, lenient, answers) | rivals
        likely = self.hierarchy.raise_parents(likely) & is_open
        return likely & ~self.decide(probabilities, answers)


def write_model(model: Model, path: Path) -> None:
    held_out = vars(model.held_out) if model.held_out else {}
    description = {
        **{name: getattr(model, name) for name in _STORED_AS_IS},
        "settings": {name: float(value) for name, value in model.settings.items()},
        "tags": [tag._asdict() for tag in model.tags],
        "groups": [group._asdict() for group in model.groups],
        "scorer": model.scorer.kind,
        "quality": asdict(model.quality),
        "rendering": vars(model.rendering),
        "rankings": model.rankings,
        "no_evidence": model.no_evidence,
        "unfit_names": model.unfit_names,
        "yeses": model.yeses,
        "is_from_file": model.is_from_file,
        "promise": model.promise and asdict(model.promise),
        "held_out": {name: x for name, x in held_out.items() if not isinstance(x, np.ndarray)},
    }
    arrays = {
        "thresholds": model.thresholds,
        "unsure_from": model.lenient_thresholds,
        "learned_from": model.learned_from,
        **prefixed("scorer", model.scorer.to_arrays()),
        **prefixed("home", model.home.to_arrays() if model.home else {}),
        **prefixed("codebook", model.codebook),
        **{f"held_out.{name}": x for name, x in held_out.items() if isinstance(x, np.ndarray)},
    }
    description["copies"] = copies = _copies_among(arrays)
    arrays = {name: array for name, array in arrays.items() if name not in copies}
    write_arrays(path, "model", MODEL_VERSION, description, arrays)


def _copies_among(arrays: Arrays) -> dict[str, str]:
    """For each large array that repeats an earlier one, that one's name. Experts share axes."""
    firsts: dict[tuple[Any, ...], str] = {}
    found = {
        name: firsts.setdefault((array.dtype, array.shape, array.tobytes()), name)
        for name, array in arrays.items()
        if array.nbytes > _LARGE_BYTES
    }
    return {name: first for name, first in found.items() if name != first}


def read_model(path: Path) -> Model:
    """Open a model file of this or any earlier version."""
    version, description, arrays = read_arrays(path, "model", MODEL_VERSION)
    arrays |= {name: arrays[first] for name, first in description.get("copies", {}).items()}
    if version == 1:
        description = {"detail": "whole", "groups": [], **description}
    groups = [TagGroup(**group) for group in description["groups"]]
    held_out: dict[str, Any] = description.get("held_out", {}) | under("held_out", arrays)
    quality = quality_from(description["quality"])
    if "agreement" not in description["quality"]:
        quality, held_out = _as_agreement(quality), {}
    promise = description.get("promise")
    return Model(
        **{name: description[name] for name in _STORED_AS_IS},
        codebook=under("codebook", arrays),
        home=Home.from_arrays(under("home", arrays)),
        settings=description["settings"],
        tags=[Tag(**tag) for tag in description["tags"]],
        scorer=_read_scorer(description["scorer"], under("scorer", arrays)),
        thresholds=arrays["thresholds"],
        unsure_from=arrays.get("unsure_from"),
        quality=quality,
        groups=TagGroups([tag["name"] for tag in description["tags"]], groups),
        rankings={tag: YesRanking(*its) for tag, its in description.get("rankings", {}).items()},
        rendering=Rendering.from_json(description.get("rendering", {})),
        no_evidence=description.get("no_evidence", []),
        unfit_names=description.get("unfit_names", []),
        yeses=description.get("yeses", []),
        held_out=HeldOut(**held_out) if held_out else None,
        promise=promise and Promise(**promise),
        learned_from=arrays.get("learned_from", _NO_ITEMS),
        is_from_file=description.get("is_from_file", False),
    )


def _read_scorer(kind: str, arrays: Arrays) -> Scorer:
    if kind == "topics":
        from fewtag.learn.papers.zhuang.topic_tagger import TopicScorer  # It is slow to load.

        return TopicScorer.from_arrays(arrays)
    if kind == "patches":  # Version 2's linear expert and expert on patches.
        own = under("patches", arrays)
        combined = {
            "intercepts": own["slopes"][0],
            "slopes": own["slopes"][1:],
            "link": own["link"],
        }
        kind = "experts"
        arrays = combined | prefixed("0.linear", arrays) | prefixed("1.best_patch", own)
    return KINDS[kind].from_arrays(arrays)


def quality_from(saved: dict[str, Any]) -> Quality:
    """The reverse of `asdict`."""

    def with_intervals(fields: dict[str, Any], *names: str) -> dict[str, Any]:
        return fields | {name: fields[name] and Interval(**fields[name]) for name in names}

    tags = [TagQuality(**with_intervals(tag, "precision", "recall")) for tag in saved["tags"]]
    return Quality(**with_intervals(saved | {"tags": tags}, "micro_f1"))


def _as_agreement(old: Quality) -> Quality:
    """Versions 1 and 2 also made estimates from labels that were not drawn at random."""
    if old.micro_f1 and "drawn at random" in old.basis:
        return old
    tags = [
        TagQuality(
            has_skill=tag.has_skill,
            agreed_precision=tag.precision.value if tag.precision else None,
            agreed_recall=tag.recall.value if tag.recall else None,
        )
        for tag in old.tags
    ]
    agreement = old.micro_f1.value if old.micro_f1 else None
    return Quality(None, "No estimate until the next fit.", tags, agreement)
