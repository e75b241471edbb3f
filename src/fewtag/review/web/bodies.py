"""What the page sends. Names travel in bodies, never in paths: a tag can hold any character."""

from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, Field, StrictBool

from fewtag.core.records import Area, Item
from fewtag.review.live.answers import Occasion
from fewtag.review.live.cards import parse_id
from fewtag.review.live.grids import Kind
from fewtag.review.live.searches import RankedBy

Count = Annotated[int, Field(ge=1, le=200)]
Share = Annotated[float, Field(ge=0, le=1)]
Seconds = Annotated[float, Field(ge=0, le=1e6)]
Text = Annotated[str, Field(max_length=1000)]
_EMPTY_IS_NONE = BeforeValidator(lambda text: text or None)


class Paged(BaseModel):
    n: Count = 24
    skip: list[str] = []

    @property
    def skipped(self) -> list[Item]:
        return list(map(parse_id, self.skip))


class Named(BaseModel):
    tag: Text


class GridQuery(Paged, Named):
    view: Kind = "teach"
    ids: list[str] = []


class BrowseQuery(Paged):
    by: Literal["varied", "random", "unsure", "unusual", "path"]
    query: Text = ""


class RankQuery(Paged):
    by: RankedBy
    query: Text


class PathQuery(BaseModel):
    query: Text


class Images(BaseModel):
    ids: list[str]


class Save(BaseModel):
    token: Annotated[str, Field(min_length=8, max_length=64)]
    answers: dict[str, dict[Text, StrictBool | None]]
    occasion: Occasion = "chosen"
    pointers: dict[str, dict[Text, Area | tuple[float, float, float, float, Seconds]]] = {}
    new_tags: list[Text]
    """The only tags that this save may add."""
    tag_ids: dict[Text, int] = {}
    given_at: Annotated[float, Field(gt=0)]


class Reversal(BaseModel):
    action: Annotated[int, Field(ge=1, lt=2**63)] | None = None


class NewTags(BaseModel):
    names: list[Text]


class Edit(Named):
    name: Text
    description: Text = ""


class Merge(Named):
    into: Text


class Preview(Named):
    """A rename with `name`, a merge with `into`, a grouping with `one_of`, and else a deletion."""

    name: Text | None = None
    into: Text | None = None
    one_of: StrictBool | None = None


class Group(Named):
    """The tags below `tag`, or all of them if that is empty."""

    one_of: StrictBool


class Threshold(Named):
    threshold: Share | None = None


class ThresholdQuery(Threshold):
    n: Count = 12


class DownloadOptions(BaseModel):
    """Those that the person has changed. An empty one is cleared."""

    timezone: Annotated[str | None, _EMPTY_IS_NONE] = None
    gap: Annotated[float | None, _EMPTY_IS_NONE] = None


class KeywordExport(BaseModel):
    plan: Text | None = None
    """That of the report which was shown. Without it, nothing is written."""
    undo: bool = False
    application: Literal["digikam", "darktable", "immich", "lightroom"] = "digikam"
    include: list[Text] = []
    embed: bool = False
    under: Text | None = None
    exclude_tags: list[Text] = []
