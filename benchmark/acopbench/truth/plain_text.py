"""Plain-text truth. Each paragraph becomes a box with no coordinates."""

import re
from dataclasses import replace

from acopbench.formats.engines.plain_text import parse_text_page
from acopbench.model.page import Box, Page

_BLANK_LINES = re.compile(r"\n\s*\n")


def add_text_truth(header: Page, text: str) -> Page:
    """`text` is parsed like a plain-text prediction, so that a copy of it scores 0. Paragraphs are numbered from 1."""
    plain_text = "\n".join((parse_text_page(text).text or "").splitlines())
    paragraphs = [paragraph for paragraph in _BLANK_LINES.split(plain_text) if paragraph.strip()]
    boxes = [Box(str(number), (), (0, 0, 0, 0), paragraph) for number, paragraph in enumerate(paragraphs, 1)]
    return replace(header, boxes=boxes, has_boxes=False)
