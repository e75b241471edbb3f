"""The routes of Explore."""

from typing import Annotated

from fastapi import APIRouter
from pydantic import BaseModel, Field

from fewtag.review.live.browsing import Found, found_at
from fewtag.review.live.cards import parse_id
from fewtag.review.live.exploring import Explorer, Map, given_tags
from fewtag.review.live.session import Session
from fewtag.review.web.bodies import Count, Images


class ClusterQuery(BaseModel):
    n: Count | None = None


class Clusters(BaseModel):
    clusters: Annotated[list[list[str]], Field(max_length=1000)]


def exploring(session: Session) -> APIRouter:
    router, explorer = APIRouter(prefix="/explore"), Explorer(session)

    @router.post("/clusters")
    def clusters(query: ClusterQuery) -> list[list[str]]:
        return explorer.clusters(query.n)

    @router.post("/split")
    def split(images: Images) -> list[list[str]]:
        return explorer.split(list(map(parse_id, images.ids)))

    @router.post("/names")
    def names(named: Clusters) -> list[str | None]:
        return explorer.names([list(map(parse_id, ids)) for ids in named.clusters])

    @router.get("/map")
    def get_map() -> Map:
        return explorer.map()

    @router.post("/tags")
    def tags(images: Images) -> list[list[str]]:
        return given_tags(session, list(map(parse_id, images.ids)))

    @router.post("/cards")
    def cards(images: Images) -> list[Found]:
        view = session.view()
        return found_at(view, view.index.rows(list(map(parse_id, images.ids))))

    return router
