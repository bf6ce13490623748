"""Serializers for each prediction format and each truth format."""

import json
import statistics
import sys
from collections.abc import Callable
from html import escape
from importlib import import_module
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any
from unittest.mock import patch

from acopbench.model.page import Size
from speed.engines import WordRow
from synthetic.typesetting import Corners, TypesetWord

_MIN_HEADING_HEIGHT_RATIO = 1.8


def to_tsv(rows: list[WordRow], size: Size) -> str:
    header = ["level", "page_num", "block_num", "par_num", "line_num", "word_num", "left", "top", "width", "height"]
    records: list[list[Any]] = [[*header, "conf", "text"], [1, 1, 0, 0, 0, 0, 0, 0, *size, -1, ""]]
    for line, row in enumerate(rows, 1):
        records.append([4, 1, 1, 1, line, 0, *_to_xywh(row.box), -1, ""])
        records += [
            [5, 1, 1, 1, line, word_index, *_to_xywh(word.box), 90, word.text]
            for word_index, word in enumerate(row.words, 1)
        ]
    return "".join("\t".join(map(str, record)) + "\n" for record in records)


def to_hocr(rows: list[WordRow], size: Size) -> str:
    def format_span(kind: str, box: Corners, content: str) -> str:
        return f"<span class='{kind}' title='bbox {' '.join(map(str, box))}'>{content}</span>\n"

    lines = "".join(
        format_span(
            "ocr_line", row.box, "".join(format_span("ocrx_word", word.box, escape(word.text)) for word in row.words)
        )
        for row in rows
    )
    return (
        "<?xml version='1.0' encoding='UTF-8'?>\n<html xmlns='http://www.w3.org/1999/xhtml'><body>"
        f"<div class='ocr_page' title='bbox 0 0 {size[0]} {size[1]}'>{lines}</div></body></html>"
    )


def to_alto(rows: list[WordRow], size: Size) -> str:
    def format_position(box: Corners) -> str:
        return "HPOS='{}' VPOS='{}' WIDTH='{}' HEIGHT='{}'".format(*_to_xywh(box))

    blocks = "".join(
        f"<TextBlock ID='b{index}' {format_position(row.box)}><TextLine {format_position(row.box)}>"
        + "<SP/>".join(f"<String {format_position(word.box)} CONTENT='{escape(word.text)}'/>" for word in row.words)
        + "</TextLine></TextBlock>\n"
        for index, row in enumerate(rows)
    )
    return (
        "<alto xmlns='http://www.loc.gov/standards/alto/ns-v4#'>"
        "<Description><MeasurementUnit>pixel</MeasurementUnit></Description>"
        f"<Layout><Page WIDTH='{size[0]}' HEIGHT='{size[1]}'><PrintSpace>{blocks}</PrintSpace></Page></Layout></alto>"
    )


def to_page_xml(rows: list[WordRow], size: Size) -> str:
    def format_element(tag: str, name: str, box: Corners, text: str, children: str = "") -> str:
        points = " ".join(f"{x},{y}" for x, y in _to_polygon(box))
        equivalent = f"<TextEquiv><Unicode>{escape(text)}</Unicode></TextEquiv>"
        return f"<{tag} id='{name}'><Coords points='{points}'/>{children}{equivalent}</{tag}>\n"

    regions = []
    for index, row in enumerate(rows):
        words = "".join(
            format_element("Word", f"w{index}_{word_index}", word.box, word.text)
            for word_index, word in enumerate(row.words)
        )
        line = format_element("TextLine", f"l{index}", row.box, row.text, words)
        regions.append(format_element("TextRegion", f"r{index}", row.box, row.text, line))
    return (
        "<PcGts xmlns='http://schema.primaresearch.org/PAGE/gts/pagecontent/2019-07-15'>"
        f"<Page imageWidth='{size[0]}' imageHeight='{size[1]}'>{''.join(regions)}</Page></PcGts>"
    )


def to_google_vision(rows: list[WordRow], size: Size) -> str:
    def create_element(box: Corners, **fields: Any) -> dict[str, Any]:
        return {"boundingBox": {"vertices": [{"x": x, "y": y} for x, y in _to_polygon(box)]}, **fields}

    def create_symbols(word: TypesetWord, ends_row: bool) -> list[dict[str, Any]]:
        characters = [create_element(word.box, text=char) for char in word.text]
        characters[-1]["property"] = {"detectedBreak": {"type": "LINE_BREAK" if ends_row else "SPACE"}}
        return characters

    blocks = []
    for row in rows:
        words = [create_element(word.box, symbols=create_symbols(word, word is row.words[-1])) for word in row.words]
        blocks.append(create_element(row.box, blockType="TEXT", paragraphs=[create_element(row.box, words=words)]))
    page = {"width": size[0], "height": size[1], "blocks": blocks}
    return _dump_json({"fullTextAnnotation": {"pages": [page], "text": "\n".join(row.text for row in rows)}})


def to_docling(rows: list[WordRow], size: Size) -> str:
    texts = [
        {
            "self_ref": f"#/texts/{index}",
            "label": "text",
            "text": row.text,
            "prov": [
                {
                    "page_no": 1,
                    "bbox": {**dict(zip("ltrb", row.box, strict=True)), "coord_origin": "TOPLEFT"},
                    "charspan": [0, len(row.text)],
                }
            ],
        }
        for index, row in enumerate(rows)
    ]
    body = {"self_ref": "#/body", "children": [{"$ref": text["self_ref"]} for text in texts]}
    pages = {"1": {"page_no": 1, "size": {"width": size[0], "height": size[1]}}}
    return _dump_json(
        {"schema_name": "DoclingDocument", "version": "1.0.0", "body": body, "texts": texts, "pages": pages}
    )


def to_dots_ocr(rows: list[WordRow], size: Size) -> str:
    return _dump_json([{"bbox": row.box, "category": "Text", "text": row.text} for row in rows])


def to_block_list(rows: list[WordRow], size: Size) -> str:
    """One block per row, as acopbench renders words. This is the only format that the reference VRTF package reads."""
    median_height = statistics.median(row.box[3] - row.box[1] for row in rows) if rows else 0
    return _dump_json(
        [
            {
                "type": "heading" if row.box[3] - row.box[1] >= _MIN_HEADING_HEIGHT_RATIO * median_height else "text",
                "bbox": [1000 * (value + 0.01) / side for value, side in zip(row.box, size * 2, strict=True)],
                "text": row.text,
            }
            for row in rows
        ]
    )


def to_plain_text(rows: list[WordRow], size: Size | None = None) -> str:
    """A new paragraph starts at a row that is not just below the one before it."""
    paragraph_numbers = [0]
    for above, row in pairwise(rows):
        height = above.box[3] - above.box[1]
        paragraph_numbers.append(paragraph_numbers[-1] + (abs(row.box[1] - above.box[3]) > 0.6 * height))
    groups = groupby(zip(paragraph_numbers, rows, strict=False), lambda item: item[0])
    return "\n\n".join("\n".join(row.text for _, row in group) for _, group in groups)


def _wrap_test_writer(name: str) -> Callable[[list[WordRow], Size], str | bytes]:
    """Wrap the test suite's writer `name`, patching the page size constants in its module."""

    def write_page(rows: list[WordRow], size: Size) -> str | bytes:
        with patch.object(sys, "path", [*sys.path, str(Path(__file__).parents[2] / "tests")]):
            base_writers, extra_writers = import_module("engine_files"), import_module("more_engine_files")
        size_constants: dict[str, Any] = {"SIZE": size, "WIDTH": size[0], "HEIGHT": size[1]}
        lines = [[(word.box, word.text) for word in row.words] for row in rows]
        with patch.multiple(base_writers, **size_constants), patch.multiple(extra_writers, **size_constants):
            writer = getattr(extra_writers if hasattr(extra_writers, name) else base_writers, name)
            content = writer(lines, size) if name == "as_doctr" else writer(lines)
        return content if isinstance(content, str | bytes) else _dump_json(content)

    return write_page


def get_truth_rows(page: dict[str, Any]) -> list[WordRow]:
    """Return the transcribed boxes of a page JSON as rows, the input of the serializers above."""
    boxes = [(tuple(box["bbox"]), " ".join(box["transcription"].split())) for box in page["annotations"]]
    return [WordRow(box, [TypesetWord(box, index, text)]) for index, (box, text) in enumerate(boxes) if text]


def to_label_studio_task(page: dict[str, Any], scan_name: str) -> dict[str, Any]:
    size = (page["image_width"], page["image_height"])
    results = []
    for box in page["annotations"]:
        percent = [100 * value / side for value, side in zip(_to_xywh(box["bbox"]), size * 2, strict=True)]
        geometry = dict(zip(("x", "y", "width", "height"), percent, strict=True))
        shared = {"id": box["id"], "original_width": size[0], "original_height": size[1]}
        results.append({**shared, "type": "labels", "value": {**geometry, "labels": [box["label"]]}})
        results.append({**shared, "type": "textarea", "value": {**geometry, "text": [box["transcription"]]}})
    return {"data": {"ocr": scan_name}, "annotations": [{"result": results}]}


def _to_xywh(box: Corners) -> Corners:
    return box[0], box[1], box[2] - box[0], box[3] - box[1]


def _to_polygon(box: Corners) -> list[tuple[int, int]]:
    x1, y1, x2, y2 = box
    return [(x1, y1), (x2, y1), (x2, y2), (x1, y2)]


def _dump_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


WRITERS: dict[str, tuple[str, Callable[[list[WordRow], Size], str | bytes]]] = {
    "Tesseract TSV": (".tsv", to_tsv),
    "hOCR": (".hocr", to_hocr),
    "ALTO": (".xml", to_alto),
    "PAGE-XML": (".xml", to_page_xml),
    "Google Vision": (".json", to_google_vision),
    "Docling": (".json", to_docling),
    "dots.ocr": (".json", to_dots_ocr),
    "block list": (".json", to_block_list),
    "words": (".json", _wrap_test_writer("as_word_dicts")),
    "ABBYY": (".xml", _wrap_test_writer("as_abbyy")),
    "Azure": (".json", _wrap_test_writer("as_azure")),
    "Textract": (".json", _wrap_test_writer("as_textract")),
    "Document AI": (".json", _wrap_test_writer("as_document_ai")),
    "Mistral": (".json", _wrap_test_writer("as_mistral")),
    "docTR": (".json", _wrap_test_writer("as_doctr")),
    "PaddleOCR": (".json", _wrap_test_writer("as_paddleocr")),
    "RapidOCR": (".json", _wrap_test_writer("as_rapidocr")),
    "EasyOCR": (".json", _wrap_test_writer("as_easyocr")),
    "Surya": (".json", _wrap_test_writer("as_surya_blocks")),
    "MinerU middle JSON": (".json", _wrap_test_writer("as_mineru_2")),
    "Qwen": (".json", _wrap_test_writer("as_qwen")),
    "Gemini": (".json", _wrap_test_writer("as_gemini")),
    "DeepSeek-OCR": (".mmd", _wrap_test_writer("as_deepseek")),
    "PDF": (".pdf", _wrap_test_writer("as_pdf")),
    "text": (".txt", to_plain_text),
}
