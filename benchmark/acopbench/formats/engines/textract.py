"""Amazon Textract's responses: a flat list of blocks that refer to one another. Coordinates run from 0 to 1."""

from collections import defaultdict

from acopbench.formats.content import Content, Format
from acopbench.formats.json_fields import JsonObject, create_engine_error, get_first_item, has_keys, to_page_list
from acopbench.formats.parsed import PageBuilder, ParsedPage, ParseErrorCollector, check_page_count
from acopbench.formats.words import WordFragment, add_line
from acopbench.model.problems import create_validation_error


def _is_textract(content: Content) -> bool:
    return any(has_keys(get_first_item(content.json), key) for key in ("Blocks", "JobStatus"))


def _read_pages(content: Content, errors: ParseErrorCollector) -> list[ParsedPage]:
    """An asynchronous job answers in several responses, which may be given as a list."""
    responses = to_page_list(content.json)
    for response in responses:
        if response.get("JobStatus") not in (None, "SUCCEEDED"):
            raise create_engine_error(response.get("StatusMessage") or response["JobStatus"])
    if responses[-1].get("NextToken"):
        message = "the response has a NextToken, so it is only a part of the result. Save all the parts as one list."
        raise create_validation_error("bad-structure", message)
    blocks = [block for response in responses for block in response["Blocks"]]
    by_id = {block["Id"]: block for block in blocks}
    # Lines are listed from the top of the page, across its columns. Layout blocks come in reading order.
    layout_ids = [id_ for block in blocks if block["BlockType"].startswith("LAYOUT_") for id_ in _get_child_ids(block)]
    ranks = {id_: rank for rank, id_ in enumerate(dict.fromkeys(layout_ids))}
    lines: defaultdict[int, list[JsonObject]] = defaultdict(list)
    page = 0
    for block in blocks:
        page += block["BlockType"] == "PAGE"
        page_lines = lines[int(block.get("Page") or page or 1)]
        if block["BlockType"] == "LINE":
            page_lines.append(block)
    check_page_count(len(lines))
    pages = []
    for number, page_lines in sorted(lines.items()):
        builder = PageBuilder()
        for line in sorted(page_lines, key=lambda line: ranks.get(line["Id"], len(ranks))):
            add_line(
                builder,
                _parse_fragment(line),
                [_parse_fragment(by_id[id_]) for id_ in _get_child_ids(line) if id_ in by_id],
            )
        pages.append(builder.build_page(scale="unit", index=number - 1, confidence_unit=100))
    return pages


def _get_child_ids(block: JsonObject) -> list[str]:
    return [id_ for link in block.get("Relationships") or () if link["Type"] == "CHILD" for id_ in link["Ids"]]


def _parse_fragment(block: JsonObject) -> WordFragment:
    box = block["Geometry"]["BoundingBox"]
    left, top = float(box["Left"]), float(box["Top"])
    rect = left, top, left + float(box["Width"]), top + float(box["Height"])
    return rect, block["Text"], f"block {block['Id']:.40}", block.get("Confidence")


FORMAT = Format("textract", "Amazon Textract JSON", _is_textract, _read_pages)
