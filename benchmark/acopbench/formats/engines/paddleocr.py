"""PaddleOCR 3's results: lines from the OCR pipeline, or blocks from PP-StructureV3 and PaddleOCR-VL."""

from typing import Any

from acopbench.formats.block_list import BlockPageBuilder
from acopbench.formats.content import Content, Format
from acopbench.formats.json_fields import JsonObject, get_first_item, has_keys, parse_box, to_page_list
from acopbench.formats.parsed import PageBuilder, ParsedPage, ParseErrorCollector, parse_size
from acopbench.formats.words import add_line
from acopbench.model.prediction import BlockKind
from acopbench.model.problems import create_validation_error

_KINDS: dict[str, BlockKind] = {
    **dict.fromkeys(("doc_title", "paragraph_title"), "heading"),
    **dict.fromkeys(("formula", "display_formula"), "equation"),
    **dict.fromkeys(("image", "chart", "header_image", "footer_image"), "image"),
    "table": "table",
}


def _unwrap_result(value: Any) -> Any:
    """`result.json` wraps the result in `res`, and the HTTP service in `prunedResult`."""
    return next((value[key] for key in ("res", "prunedResult") if has_keys(value, key)), value)


def _is_paddleocr(content: Content) -> bool:
    result = _unwrap_result(get_first_item(content.json))
    return has_keys(result, "rec_texts") or has_keys(result, "parsing_res_list")


def _read_pages(content: Content, errors: ParseErrorCollector) -> list[ParsedPage]:
    pages = []
    for result in map(_unwrap_result, to_page_list(content.json)):
        rotation = _parse_rotation(result.get("doc_preprocessor_res") or {})
        builder = _parse_blocks(result) if "parsing_res_list" in result else _parse_lines(result)
        size = None if rotation else parse_size(result.get("width"), result.get("height"))
        index = result.get("page_index")
        page = builder.build_page(size=size, index=None if index is None else int(index))
        page.rotation_degrees = rotation
        pages.append(page)
    return pages


def _parse_rotation(preprocessing: JsonObject) -> int:
    """The angle is -1 where the orientation was not classified."""
    if (preprocessing.get("model_settings") or {}).get("use_doc_unwarping"):
        message = "the boxes are on an unwarped copy of the scan, and the file does not say how to map them back."
        raise create_validation_error("moved-scan", f"{message} Run PaddleOCR with use_doc_unwarping=False.")
    angle = float(preprocessing.get("angle") or 0)
    if angle not in (-1, 0, 90, 180, 270):
        raise ValueError(f"angle must be -1, 0, 90, 180 or 270, got {angle:g}")
    return max(int(angle), 0)


def _parse_lines(result: JsonObject) -> PageBuilder:
    """`dt_polys` also has the lines that recognition dropped, so it does not match `rec_texts`."""
    builder, texts = PageBuilder(), result["rec_texts"]
    boxes = result["rec_polys"] if "rec_polys" in result else result["rec_boxes"]
    if len(boxes) != len(texts):
        raise ValueError(f"it has {len(texts)} texts and {len(boxes)} boxes")
    scores = dict(enumerate(result.get("rec_scores", ())))
    for index, (box, text) in enumerate(zip(boxes, texts, strict=True)):
        add_line(builder, (parse_box(box), text, f"line {index + 1}", scores.get(index)))
    return builder


def _parse_blocks(result: JsonObject) -> PageBuilder:
    builder = BlockPageBuilder()
    for number, block in enumerate(result["parsing_res_list"], 1):
        kind = _KINDS.get(block["block_label"], "text")
        builder.add_markdown(kind, parse_box(block["block_bbox"]), block["block_content"], f"block {number}")
    return builder


FORMAT = Format("paddleocr", "PaddleOCR JSON", _is_paddleocr, _read_pages)
