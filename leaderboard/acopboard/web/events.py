"""Shared options of the Gradio handlers. Handlers are stateless, so an open page survives a server restart."""

from typing import Any

import gradio as gr

PRIVATE_EVENT: dict[str, Any] = {"api_visibility": "private", "show_progress": "minimal"}
VALIDATION_CONCURRENCY: dict[str, Any] = {"concurrency_id": "checks", "concurrency_limit": 2}
RELOAD_PANES: dict[str, Any] = {"fn": None, "js": "() => { acop.reloadPanes(); }"}
"""Event options that make the page reload its panes."""
INSERT_BOARD_JS = "(_, ...rest) => [acop.getView().board, ...rest]"
"""JavaScript that replaces a handler's first input with the `board` parameter of the page's URL."""


def create_panel(value: str = "", js_on_load: str | None = None, **options: Any) -> gr.HTML:
    """Returns a component that displays HTML rendered by `pages`."""
    return gr.HTML(value, apply_default_css=False, elem_classes="acop", js_on_load=js_on_load, **options)
