"""Google Document AI's `Document`. Lines and tokens refer by offsets to the document's text."""

import base64
from bisect import bisect_left
from collections.abc import Iterable
from operator import itemgetter
from typing import Any

import numpy as np

from acopbench.formats.annotations.shapes import compute_polygon_rect
from acopbench.formats.content import Content, Format
from acopbench.formats.json_fields import JsonObject, get_field, get_first_item, has_keys, to_page_list
from acopbench.formats.parsed import PageBuilder, ParsedPage, ParseErrorCollector, parse_size
from acopbench.formats.words import WordFragment, add_line

_Spans = list[tuple[int, int]]
_OPENCV_TYPES = {5: "<f4", 6: "<f8"}


def _unwrap_document(value: Any) -> Any:
    return value["document"] if has_keys(value, "document") else value


def _is_document_ai(content: Content) -> bool:
    document = _unwrap_document(content.json)
    return has_keys(document, "pages") and has_keys(get_first_item(document["pages"]), "dimension")


def _read_pages(content: Content, errors: ParseErrorCollector) -> list[ParsedPage]:
    document = _unwrap_document(content.json)
    offset = int(get_field(get_field(document, "shardInfo") or {}, "textOffset") or 0)
    return [
        _DocumentAiPage(page, document.get("text") or "", offset).parse_page()
        for page in to_page_list(document["pages"])
    ]


class _DocumentAiPage:
    def __init__(self, page: JsonObject, text: str, offset: int) -> None:
        self.page, self.text, self.offset = page, text, offset
        self.size = parse_size(page["dimension"].get("width"), page["dimension"].get("height"))
        # The service straightens the image before reading it, and lists the matrices that it applied.
        self.to_original = np.eye(3)
        for matrix in page.get("transforms") or ():
            self.to_original = self.to_original @ np.linalg.inv(_parse_matrix(matrix))
        self.is_transformed = not np.allclose(self.to_original, np.eye(3))

    def parse_page(self) -> ParsedPage:
        builder = PageBuilder()
        tokens = self._sort_layouts(self.page.get("tokens") or ())
        starts = [min(spans)[0] if spans else 0 for spans, _ in tokens]
        lines = next(filter(None, map(self.page.get, ("lines", "paragraphs", "blocks", "tokens"))), ())
        for number, (spans, line) in enumerate(self._sort_layouts(lines), 1):
            location = f"line {number}"
            token_groups = (tokens[bisect_left(starts, start) : bisect_left(starts, end)] for start, end in spans)
            line_fragment = self._parse_fragment(spans, line, location)
            add_line(
                builder,
                line_fragment,
                [self._parse_fragment(*token, location) for part in token_groups for token in part],
            )
        number = int(get_field(self.page, "pageNumber") or 0)
        has_text = bool(self._parse_spans(self.page.get("layout") or {}) or self.page.get("blocks"))
        # The original's size is not in the file, so inverse-transformed boxes are treated as its pixels.
        size = None if self.is_transformed else self.size
        return builder.build_page(size=size, index=number - 1 if number else None, text_element_count=int(has_text))

    def _sort_layouts(self, parts: Iterable[JsonObject]) -> list[tuple[_Spans, JsonObject]]:
        return sorted(((self._parse_spans(part["layout"]), part["layout"]) for part in parts), key=itemgetter(0))

    def _parse_spans(self, layout: JsonObject) -> _Spans:
        """Offsets are strings, and a 0 is left out."""
        segments = get_field(get_field(layout, "textAnchor") or {}, "textSegments") or ()
        spans = [(int(get_field(part, "startIndex") or 0), int(get_field(part, "endIndex") or 0)) for part in segments]
        return [(start - self.offset, end - self.offset) for start, end in spans if end > start]

    def _parse_fragment(self, spans: _Spans, layout: JsonObject, location: str) -> WordFragment:
        if any(start < 0 or end > len(self.text) for start, end in spans):
            raise ValueError(f"{location} refers to text that is not in the file")
        polygon = get_field(layout, "boundingPoly")
        relative = get_field(polygon, "normalizedVertices") if self.size else None
        width, height = self.size if self.size and relative else (1, 1)
        vertices = relative or polygon["vertices"]
        xs = [float(point.get("x", 0)) * width for point in vertices]
        ys = [float(point.get("y", 0)) * height for point in vertices]
        if self.is_transformed:
            transformed = np.array([(x, y, 1) for x, y in zip(xs, ys, strict=True)]) @ self.to_original.T
            xs, ys = (transformed[:, :2] / transformed[:, 2:]).T.tolist()
        text = "".join(self.text[start:end] for start, end in spans).strip()
        return compute_polygon_rect(xs, ys), text, location, layout.get("confidence") or None


def _parse_matrix(matrix: JsonObject) -> Any:
    """An OpenCV matrix of two or three rows, as 3 × 3."""
    kind = _OPENCV_TYPES[matrix.get("type", matrix.get("type_"))]
    rows = np.frombuffer(base64.b64decode(matrix["data"]), kind).reshape(matrix["rows"], 3)
    return np.vstack([rows, [0, 0, 1]])[:3]


FORMAT = Format("document-ai", "Google Document AI JSON", _is_document_ai, _read_pages)
