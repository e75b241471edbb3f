"""The routes. Each is one call into the collection."""

import secrets
from dataclasses import dataclass
from typing import Any

from fastapi import APIRouter, Response

from fewtag.collection.labels import answering
from fewtag.collection.workspace import Workspace
from fewtag.core.errors import InputError
from fewtag.core.records import Tag
from fewtag.review.live import browsing, cuts, grids, saving
from fewtag.review.live.browsing import Detail, Found
from fewtag.review.live.cards import parse_id
from fewtag.review.live.overview import Overview, overview
from fewtag.review.live.pulse import Pulse, pulse
from fewtag.review.live.session import NotReadyError, Session
from fewtag.review.web import bodies, downloads, pictures

HISTORY_LENGTH = 100
_KEEP = {"Cache-Control": "private, max-age=86400, immutable"}


@dataclass(frozen=True)
class Saved:
    action: int
    note: str


def looking(session: Session) -> APIRouter:
    router, workspace = APIRouter(), session.workspace
    about = {"id": _collection_id(workspace), "name": workspace.folder.name}

    @router.get("/collection")
    def collection() -> dict[str, str]:
        return about

    @router.get("/pulse")
    def get_pulse() -> Pulse:
        return pulse(session)

    @router.get("/overview")
    def get_overview() -> Overview:
        return overview(session)

    @router.post("/grid")
    def grid(query: bodies.GridQuery) -> grids.Grid:
        return grids.grid(session, query.tag, query.view, query.n, query.skipped)

    @router.post("/cut")
    def cut(query: bodies.CutQuery) -> cuts.Cut:
        return cuts.cut(session, query.tag, query.threshold, query.n)

    @router.post("/search")
    def search(search: bodies.Search) -> list[Found]:
        page = search.n, search.skipped
        match search.by:
            case "varied":
                return browsing.varied(session, *page)
            case "random":
                return browsing.at_random(session, *page)
            case "text":
                return browsing.by_text(session, search.query, *page)
            case "example":
                return browsing.by_example(session, parse_id(search.query), *page)
            case "path":
                return browsing.by_path(session, search.query, *page)

    @router.post("/yeses")
    def yeses(images: bodies.Images) -> list[list[str]]:
        return browsing.yeses(session, list(map(parse_id, images.ids)))

    @router.get("/images/{id}")
    def detail(id: str) -> Detail:
        return browsing.detail(session, parse_id(id))

    @router.get("/images/{id}/{size}.jpg")
    def picture(id: str, size: pictures.Size) -> Response:
        if (snapshot := session.fitter.snapshot) is None:
            raise NotReadyError("no image has been encoded yet")
        jpeg = pictures.picture(workspace.folder, snapshot.index, parse_id(id), size)
        return Response(jpeg, media_type="image/jpeg", headers=_KEEP)

    @router.get("/download/{format}")
    def download(format: downloads.Format) -> Response:
        return downloads.download(session, format)

    return router


def answers(workspace: Workspace) -> APIRouter:
    router, undone = APIRouter(), set[int]()

    @router.post("/answers")
    def save(save: bodies.Save) -> Saved:
        given = {parse_id(id): tags for id, tags in save.answers.items()}
        return Saved(*saving.save(workspace, given, save.occasion, save.token))

    @router.get("/history")
    def history() -> list[dict[str, Any]]:
        actions = workspace.log.review_history(HISTORY_LENGTH)
        return [{"action": x.id, "time": x.time, "note": x.note} for x in actions]

    @router.post("/undo")
    def undo(reversal: bodies.Reversal) -> None:
        if answering.undo(workspace, reversal.action):
            undone.add(reversal.action)

    @router.post("/redo")
    def redo(reversal: bodies.Reversal) -> None:
        if reversal.action not in undone:
            raise InputError("only what was undone since fewtag started can be redone")
        workspace.log.set_undone(reversal.action, False)

    return router


def tags(workspace: Workspace) -> APIRouter:
    router, vocabulary = APIRouter(prefix="/tags"), workspace.vocabulary

    def spelled(name: str) -> str:
        return vocabulary.family(name)[0].name

    @router.post("/add")
    def add(new: bodies.NewTags) -> list[str]:
        vocabulary.add(map(Tag, new.names), declared=True)
        return list(map(spelled, new.names))

    @router.post("/edit")
    def edit(edit: bodies.Edit) -> str:
        with workspace.database.transaction():
            vocabulary.describe(edit.tag, " ".join(edit.description.split()))
            if edit.name != edit.tag:
                vocabulary.rename(edit.tag, edit.name)
            return spelled(edit.name)

    @router.post("/merge")
    def merge(merge: bodies.Merge) -> str:
        answering.merge_tags(workspace, merge.tag, merge.into)
        return spelled(merge.into)

    @router.post("/delete")
    def delete(named: bodies.Named) -> None:
        vocabulary.delete(named.tag)

    @router.post("/threshold")
    def threshold(setting: bodies.Threshold) -> None:
        vocabulary.set_threshold(setting.tag, setting.threshold)

    return router


def _collection_id(workspace: Workspace) -> str:
    """Tells the browser whose unsent answers it holds: image ids mean nothing elsewhere."""
    with workspace.database.transaction():
        known = workspace.database.setting("collection_id") or secrets.token_hex(8)
        workspace.database.remember("collection_id", known)
    return known
