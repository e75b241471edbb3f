"""The routes. Each is one call on the `Collection`, or on the session that keeps it live."""

import shlex
import subprocess
import sys
from dataclasses import replace
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response

from fewtag.collection import Collection
from fewtag.export.keywords import KeywordOptions
from fewtag.export.remembered_options import export_options
from fewtag.labels import editing
from fewtag.project.workspace import Workspace
from fewtag.review.live import (
    answers,
    browsing,
    decisions,
    grids,
    keywords,
    searches,
    thresholds,
    unusual,
)
from fewtag.review.live.browsing import Detail, Found
from fewtag.review.live.cards import parse_area, parse_id
from fewtag.review.live.left_out import LeftOut, left_out
from fewtag.review.live.overview import Overview, overview
from fewtag.review.live.page_status import PageStatus, page_status
from fewtag.review.live.session import Session
from fewtag.review.web import bodies, downloads, pictures
from fewtag.review.web.wording import in_page_words
from fewtag.store.location import STATE_NAME

HISTORY_LENGTH = 100
_KEEP = {"Cache-Control": "private, max-age=86400, immutable"}


def looking(session: Session) -> APIRouter:
    router, folder = APIRouter(), session.collection.folder
    about = {
        "id": session.state_id(),
        "name": folder.name,
        "arguments": _arguments(session.workspace),
    }

    @router.get("/collection")
    def collection() -> dict[str, str]:
        return about

    @router.get("/status")
    def status() -> PageStatus:
        return page_status(session)

    @router.get("/overview")
    def get_overview() -> Overview:
        found = overview(session)
        promise = list(map(in_page_words, found.promise))
        return replace(found, basis=in_page_words(found.basis), promise=promise)

    @router.get("/counts")
    def counts() -> dict[str, Any]:
        folders, basis = decisions.counts(session)
        table = [[row._asdict() for row in rows] for rows in folders]
        return {"folders": table, "basis": in_page_words(basis)}

    @router.post("/grid")
    def grid(query: bodies.GridQuery) -> grids.Grid:
        listed = list(map(parse_id, query.ids))
        return grids.grid(session, query.tag, query.view, query.n, query.skipped, listed)

    @router.post("/threshold")
    def preview_threshold(query: bodies.ThresholdQuery) -> thresholds.ThresholdPreview:
        return thresholds.preview(session, query.tag, query.threshold, query.n)

    @router.post("/browse")
    def browse(search: bodies.BrowseQuery) -> list[Found]:
        return searches.search(session, search.by, search.query, search.n, search.skipped)

    @router.post("/rank")
    def rank(search: bodies.RankQuery) -> searches.Ranking:
        return searches.rank(session, search.by, search.query, search.n, search.skipped)

    @router.post("/unusual")
    def rank_unusual() -> unusual.Ranked:
        return unusual.rank_again(session)

    @router.post("/matches")
    def matches(search: bodies.PathQuery) -> list[str]:
        return searches.matching_ids(session, search.query)

    @router.get("/skipped")
    def skipped(query: str = "", start: Annotated[int, Query(ge=0)] = 0) -> LeftOut:
        return left_out(session, query, start)

    @router.post("/yeses")
    def yeses(images: bodies.Images) -> list[list[str]]:
        return browsing.answered(session, list(map(parse_id, images.ids)), 1)

    @router.post("/noes")
    def noes(images: bodies.Images) -> list[list[str]]:
        return browsing.answered(session, list(map(parse_id, images.ids)), 0)

    @router.get("/images/{id}")
    def detail(id: str, tag: str = "") -> Detail:
        return browsing.detail(session, parse_id(id), tag)

    @router.get("/images/{id}/{size}.jpg")
    def picture(id: str, size: pictures.Size, area: str = "", time: bodies.Seconds = 0) -> Response:
        part = parse_area(area) if area else None
        jpeg = pictures.picture(folder, session.snapshot.index, parse_id(id), size, part, time)
        return Response(jpeg, media_type="image/jpeg", headers=_KEEP)

    return router


def _arguments(workspace: Workspace) -> str:
    """What names this collection on a command line."""
    is_usual = workspace.state == workspace.folder / STATE_NAME
    words = [str(workspace.folder), *(() if is_usual else ("--state", str(workspace.state)))]
    return subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)


def exports(session: Session) -> APIRouter:
    router = APIRouter()

    @router.get("/downloads")
    def offers() -> list[downloads.Offer]:
        return downloads.OFFERS

    @router.get("/download-options")
    def download_options() -> dict[str, Any]:
        options = export_options(session.workspace)
        return {name: options[name] for name in bodies.DownloadOptions.model_fields}

    @router.get("/download/{format}")
    def download(format: str, options: Annotated[bodies.DownloadOptions, Query()]) -> Response:
        return downloads.download(session, format, options.model_dump(exclude_unset=True))

    @router.post("/export/{format}")
    def export_in_place(format: str) -> list[str]:
        return downloads.export_in_place(session, format)

    @router.get("/keywords")
    def keyword_options() -> KeywordOptions:
        return keywords.usual_options(session)

    @router.post("/keywords")
    def write_keywords(export: bodies.KeywordExport) -> keywords.KeywordReport:
        options = KeywordOptions(**export.model_dump(exclude={"plan", "undo"}))
        return keywords.write_keywords(session, options, undo=export.undo, plan=export.plan)

    return router


def answering(session: Session) -> APIRouter:
    router, collection, workspace = APIRouter(), session.collection, session.workspace

    @router.post("/answers")
    def save(save: bodies.Save) -> dict[str, Any]:
        given = {parse_id(id): tags for id, tags in save.answers.items()}
        pointers = {parse_id(id): areas for id, areas in save.pointers.items()}
        details = save.model_dump(include={"token", "new_tags", "tag_ids", "given_at"})
        summary = session.snapshot.index.summary
        details["is_narrow"] = bool(summary and summary.vectors.narrowness > 0.5)
        return answers.save(workspace, given, pointers, save.occasion, **details)._asdict()

    @router.get("/history")
    def history(undone: bool = False) -> list[dict[str, Any]]:
        changes = collection.history(HISTORY_LENGTH, undone=undone)
        return [{"action": change.id, **change._asdict()} for change in changes]

    @router.post("/undo")
    def undo(reversal: bodies.Reversal) -> dict[str, Any]:
        return editing.undo(workspace, reversal.action)._asdict()

    @router.post("/redo")
    def redo(reversal: bodies.Reversal) -> dict[str, Any]:
        return editing.redo(workspace, reversal.action)._asdict()

    return router


def tags(collection: Collection) -> APIRouter:
    router = APIRouter(prefix="/tags")

    @router.post("/add")
    def add(new: bodies.NewTags) -> list[str]:
        return collection.add_tags(new.names)

    @router.post("/edit")
    def edit(edit: bodies.Edit) -> str:
        return collection.rename_tag(edit.tag, edit.name, description=edit.description)

    @router.post("/merge")
    def merge(merge: bodies.Merge) -> str:
        return collection.merge_tags(merge.tag, merge.into)

    @router.post("/delete")
    def delete(named: bodies.Named) -> None:
        collection.delete_tag(named.tag)

    @router.post("/group")
    def group(group: bodies.Group) -> None:
        editing.set_group(collection.workspace, group.tag or None, group.one_of)

    @router.post("/preview")
    def preview(edit: bodies.Preview) -> str:
        workspace = collection.workspace
        with workspace.database.rehearsal():
            if edit.name is not None:
                change = editing.rename_tag(workspace, edit.tag, edit.name, None)
            elif edit.into is not None:
                change = editing.merge_tags(workspace, edit.tag, edit.into)
            elif edit.one_of is not None:
                change = editing.set_group(workspace, edit.tag or None, edit.one_of)
            else:
                change = editing.delete_tag(workspace, edit.tag)
        return change.remarks if change else ""

    @router.post("/threshold")
    def threshold(setting: bodies.Threshold) -> None:
        collection.set_threshold(setting.tag, setting.threshold)

    return router
