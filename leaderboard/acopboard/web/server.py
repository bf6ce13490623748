"""Builds and serves the Gradio app: on loopback for a single user, or publicly as a Space."""

import os
import sys
from contextlib import suppress

import gradio as gr
import matplotlib
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware

from acopbench.model.problems import Refused, create_validation_error
from acopboard.boards import OFFICIAL_DATASETS, SAMPLE_BOARD, Board, list_stored_boards, resolve_boards
from acopboard.scoring_queue import log
from acopboard.service import BoardService
from acopboard.settings import MAX_UPLOAD_BYTES, BoardSettings
from acopboard.store import open_store
from acopboard.store.snapshot import StoreSnapshot
from acopboard.web import pages
from acopboard.web.access import AccessControl, is_on_space
from acopboard.web.api import add_api
from acopboard.web.entry_editor import add_entry_editor
from acopboard.web.events import create_panel
from acopboard.web.panes import PaneRenderer
from acopboard.web.routes import build_routes
from acopboard.web.submit_tab import add_form

_UPLOAD_TTL_SECONDS = 3600


def serve_board(settings: BoardSettings, port: int | None = None) -> None:
    is_public = is_on_space()
    store = open_store(settings.store)
    if is_public and not store.backend.is_remote:
        raise create_validation_error(
            "bad-store",
            "a Space needs a store on the Hub, as a restart erases its disk. Set it up with `acopbench publish`.",
        )
    try:
        store.refresh_snapshot()
    except Refused as error:
        if not is_public and error.kind not in ("hub-unreachable", "hub-limit"):
            raise
        log.warning("The store cannot be read: %s", error)
    boards = resolve_boards(settings.datasets, store.last_snapshot) or _get_default_boards(store.last_snapshot)
    service, access = (
        BoardService(store, boards, settings.show_restricted),
        AccessControl(store, settings, needs_login=is_public),
    )
    panes = PaneRenderer(service, access)
    panes.render_pane("ranking", {}, None)  # warm the ranking cache
    shell = pages.render_shell(list(service.boards), access.daily_limit, settings.contact)
    matplotlib.use("agg")  # otherwise the first request waits while Gradio imports pyplot to find a backend
    app = build_app(service, access, shell)
    # Without a login, check the Host header to prevent DNS rebinding.
    middleware = [] if is_public else [Middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"])]
    theme = gr.themes.Default(
        primary_hue="indigo", neutral_hue="gray", font=["system-ui", "sans-serif"], font_mono=["monospace"]
    )
    try:
        _, url, _ = app.launch(
            server_name=None if is_public else "127.0.0.1",
            server_port=port,
            share=False,
            quiet=True,
            prevent_thread_lock=True,
            max_file_size=MAX_UPLOAD_BYTES,
            app_kwargs={"middleware": middleware, "routes": build_routes(panes, shell)},
            enable_monitoring=False,
            run_history=False,
            ssr_mode=False,
            mcp_server=False,
            footer_links=["api"],
            theme=theme.set(body_text_color_subdued="*neutral_500", block_radius="8px"),
            head=pages.render_template("head"),
        )
    except OSError:
        raise create_validation_error(
            "port-taken",
            f"{f'port {port}' if port else 'the default port'} is in use or not allowed. Choose another with --port.",
        ) from None
    service.start_threads()
    print(f"The leaderboard is at {url} and its store is {store.backend.label}. Ctrl+C stops it.", file=sys.stderr)
    with suppress(KeyboardInterrupt):
        while not service.stop.wait(1):
            pass
    service.stop.set()
    app.close(verbose=False)


def build_app(service: BoardService, access: AccessControl, shell: str) -> gr.Blocks:
    """Returns the Gradio app: the front page's content plus the Submit tab."""
    with gr.Blocks(
        title="acopbench leaderboard", analytics_enabled=False, delete_cache=(600, _UPLOAD_TTL_SECONDS)
    ) as app:
        create_panel(shell, "acop.renderPage();")
        with gr.Column(elem_id="submit"):
            if access.needs_login:
                with gr.Row(equal_height=True):
                    create_panel(pages.render_pane("account", seconds=10), elem_id="account")
                    # `LoginButton` raises unless the Space has OAuth configured.
                    if os.environ.get("OAUTH_CLIENT_ID"):
                        gr.LoginButton(size="md", scale=0, min_width=270, icon=None)  # an icon's URL exposes a path
            add_form(service, access)
            add_entry_editor(service, access)
        add_api(service, access)
    return app


def _get_default_boards(snapshot: StoreSnapshot) -> list[Board]:
    """Returns the boards of the sample, the official datasets and the store, those with scored entries first."""
    boards = {
        board.name: board
        for board in (*resolve_boards((SAMPLE_BOARD, *OFFICIAL_DATASETS), snapshot), *list_stored_boards(snapshot))
    }
    return sorted(boards.values(), key=lambda board: not snapshot.get_scored_entries(board.name))
