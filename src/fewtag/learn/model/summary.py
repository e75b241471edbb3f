"""All that a fit needs to know about the unlabelled items, in a size that does not grow."""

from dataclasses import dataclass
from typing import Self, cast

from fewtag.core.features import LAYERS, PATCHES, VECTOR, Features
from fewtag.learn.experts import Expert
from fewtag.learn.model.layers.expert import LayerExpert
from fewtag.learn.model.likeness import Likeness, Points
from fewtag.learn.model.linear.summary import VectorSummary, summarise_vectors
from fewtag.learn.model.patches.expert import PatchExpert
from fewtag.learn.model.patches.sample import PatchSample, held_sample
from fewtag.learn.scorer import Arrays, prefixed, under

FURTHER_EXPERTS: dict[str, type[Expert]] = {PATCHES: PatchExpert, LAYERS: LayerExpert}
"""By block, in the order in which they are added to the linear expert on the vector."""
_LAYER_SHARE = 0.75


@dataclass(frozen=True)
class Summary:
    vectors: VectorSummary
    sample: Features
    """The first items, in memory. Weights and thresholds are measured against them."""
    experts: dict[str, Expert]

    @classmethod
    def of(
        cls, features: Features, *, seed: int, standardise: bool = False, kept: Arrays | None = None
    ) -> Self:
        """Summarise items that are in a random order.

        `standardise` is for hand-made features, whose columns have unlike scales. What `kept`
        holds, from an earlier `to_arrays`, is not worked out again.
        """
        if kept:
            vectors = VectorSummary.from_arrays(under(VECTOR, kept))
        else:
            vectors = summarise_vectors(features.vectors, seed=seed, standardise=standardise)
        sample = held_sample(features)
        experts = {
            block: expert.of(features, sample, under(block, kept or {}), seed)
            for block, expert in FURTHER_EXPERTS.items()
            if block in features
        }
        return cls(vectors, sample, experts)

    @property
    def patches(self) -> PatchSample | None:
        """For searching among the patches."""
        return cast(PatchExpert, self.experts[PATCHES]).sample if PATCHES in self.experts else None

    @property
    def likeness(self) -> Likeness:
        expert = cast(LayerExpert | None, self.experts.get(LAYERS))
        if not (expert and self.vectors.narrowness):
            return Likeness(self.vectors.space)
        return Likeness(self.vectors.space, expert.space, _LAYER_SHARE * self.vectors.narrowness)

    def points(self, features: Features) -> Points:
        """These items in the space that suits the collection."""
        return Points(self.likeness, features)

    def to_arrays(self) -> Arrays:
        arrays = prefixed(VECTOR, self.vectors.to_arrays())
        for block, expert in self.experts.items():
            arrays |= prefixed(block, expert.to_arrays())
        return arrays
