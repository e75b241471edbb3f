"""The web application: the page, its routes, and its error replies."""

import mimetypes
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.types import ASGIApp

from fewtag.core.errors import FewtagError, InputError, UnreadableImageError
from fewtag.review.live.session import NotReadyError, Session
from fewtag.review.web import explore_routes, routes
from fewtag.review.web.guard import STATIC, Guard
from fewtag.review.web.wording import in_page_words

_FILES = Path(__file__).parent / "static"
_STATUSES = {
    InputError: 400,
    UnreadableImageError: 404,
    NotReadyError: 503,
    FewtagError: 500,
    OSError: 500,
}


def make_app(session: Session, token: str) -> ASGIApp:
    # The Windows registry can call scripts plain text, and browsers then refuse to run them.
    mimetypes.add_type("text/javascript", ".js")
    app = FastAPI(openapi_url=None)
    app.mount(STATIC, StaticFiles(directory=_FILES))
    for router in (
        routes.looking(session),
        explore_routes.exploring(session),
        routes.answering(session),
        routes.exports(session),
        routes.tags(session.collection),
    ):
        app.include_router(router, prefix="/api")

    @app.get("/")
    def page() -> Response:
        return FileResponse(_FILES / "index.html")

    for kind in (*_STATUSES, RequestValidationError):
        app.add_exception_handler(kind, _explain)
    return Guard(app, token)


async def _explain(_request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        return JSONResponse({"error": f"{first['loc'][-1]!a}: {first['msg']}"}, 400)
    status = next(code for kind, code in _STATUSES.items() if isinstance(error, kind))
    return JSONResponse({"error": in_page_words(str(error))}, status)
