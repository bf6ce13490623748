"""The routes outside Gradio: the front page, its panes and the entries' reports."""

import mimetypes
import zipfile
from collections.abc import Callable
from concurrent.futures import wait
from pathlib import Path

from starlette.datastructures import QueryParams
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, Response
from starlette.routing import Match, Route
from starlette.types import Scope

from acopbench.model.problems import Refused
from acopboard.web import pages
from acopboard.web.access import get_session_profile
from acopboard.web.panes import PaneRenderer

REPORT_TIMEOUT_SECONDS = 5
_NO_CACHE_HEADERS = {"Cache-Control": "no-cache"}
_SANDBOX_HEADERS = {"Content-Security-Policy": "sandbox allow-scripts allow-downloads allow-popups"}


class _FrontPageRoute(Route):
    """Gradio takes seconds to start in a browser, so its page is served only for the Submit tab."""

    def matches(self, scope: Scope) -> tuple[Match, Scope]:
        query = QueryParams(scope.get("query_string", b""))
        return (Match.NONE, {}) if query.get("tab", "").lower() == "submit" else super().matches(scope)


def build_routes(panes: PaneRenderer, shell: str) -> list[Route]:
    service, front_page = panes.service, pages.render_template("front_page", shell=shell)

    def serve_pane(request: Request) -> Response:
        try:
            html = panes.render_pane(request.path_params["name"], request.query_params, get_session_profile(request))
        except (Refused, OSError) as error:
            html = pages.render_note("plain", "This cannot be shown.", pages.get_problems(error))
        return HTMLResponse(html or "", 404 if html is None else 200, _NO_CACHE_HEADERS)

    def create_report_endpoint(build_response: Callable[[Path, Request], Response]) -> Callable[[Request], Response]:
        def serve_report(request: Request) -> Response:
            try:
                job = service.request_reports(service.get_entry(request.path_params["id"]))
                if wait([job], REPORT_TIMEOUT_SECONDS).done:
                    return build_response(job.result(), request)
            except (Refused, OSError) as error:
                error_note = pages.render_note("bad", "There is no report to show.", pages.get_problems(error))
                return HTMLResponse(pages.render_template("message", note=error_note), 404, _NO_CACHE_HEADERS)
            pending_note = pages.render_note(
                "plain", "The report is being generated. This page reloads when it is ready."
            )
            return HTMLResponse(
                pages.render_template("message", note=pending_note), 202, _NO_CACHE_HEADERS | {"Refresh": "1"}
            )

        return serve_report

    return [
        _FrontPageRoute("/", lambda request: HTMLResponse(front_page, headers=_NO_CACHE_HEADERS)),
        Route("/pane/{name}", serve_pane),
        Route("/reports/{id}.zip", create_report_endpoint(_serve_zip)),
        Route("/reports/{id}/{member:path}", create_report_endpoint(_serve_zip_member)),
    ]


def _serve_zip(path: Path, request: Request) -> Response:
    return FileResponse(path, filename=f"{request.path_params['id']}-reports.zip", headers=_NO_CACHE_HEADERS)


def _serve_zip_member(path: Path, request: Request) -> Response:
    name = request.path_params["member"]
    with zipfile.ZipFile(path) as archive:
        if name not in archive.namelist():
            return Response(status_code=404)
        return Response(
            archive.read(name), media_type=mimetypes.guess_type(name)[0], headers=_NO_CACHE_HEADERS | _SANDBOX_HEADERS
        )
