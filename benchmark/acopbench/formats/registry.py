"""The list of prediction formats, and format detection. The order of `FORMATS` does not matter."""

import codecs
from collections.abc import Mapping

from acopbench.formats.annotations import alto, page_xml
from acopbench.formats.annotations.label_studio import is_label_studio
from acopbench.formats.columns import EXPECTED_HEADER
from acopbench.formats.content import Content, Format, parse_content
from acopbench.formats.engines import (
    abbyy,
    azure,
    deepseek_ocr,
    docling,
    doctr,
    document_ai,
    dots_ocr,
    easyocr,
    google_vision,
    grounding,
    hocr,
    mineru,
    mineru_middle,
    mistral,
    paddleocr,
    plain_text,
    rapidocr,
    searchable_pdf,
    surya,
    tesseract_tsv,
    textract,
    word_table,
)
from acopbench.formats.parsed import ParsedPage, ParseErrorCollector, format_value
from acopbench.formats.syntax import convert_structure_errors
from acopbench.model.problems import Refused, create_validation_error

FORMATS: list[Format] = [
    abbyy.FORMAT,
    alto.FORMAT,
    azure.FORMAT,
    deepseek_ocr.FORMAT,
    docling.FORMAT,
    doctr.FORMAT,
    document_ai.FORMAT,
    dots_ocr.FORMAT,
    easyocr.FORMAT,
    google_vision.FORMAT,
    grounding.GEMINI,
    grounding.QWEN,
    hocr.FORMAT,
    mineru.FORMAT,
    mineru_middle.FORMAT,
    mistral.FORMAT,
    paddleocr.FORMAT,
    page_xml.FORMAT,
    plain_text.FORMAT,
    rapidocr.FORMAT,
    searchable_pdf.FORMAT,
    surya.FORMAT,
    tesseract_tsv.FORMAT,
    textract.FORMAT,
    word_table.CSV,
    word_table.WORDS,
]


def get_format(name: str) -> Format:
    """Returns the format called `name`, a value of --format. Raises `Refused` if there is none."""
    for format in FORMATS:
        if format.name == name:
            return format
    raise create_validation_error(
        "unknown-format", f"{format_value(name)} is not a format. Choose from {_list_format_names()}."
    )


def _list_format_names() -> str:
    return ", ".join(sorted(format.name for format in FORMATS))


def read_pages(data: bytes, errors: ParseErrorCollector, format: str | None = None, name: str = "") -> list[ParsedPage]:
    """Parses the pages of a file. Adds recoverable problems to `errors`, and raises `Refused` for a fatal one."""
    stripped = data.removeprefix(codecs.BOM_UTF8).strip()
    if stripped == b"null" and not name.lower().endswith(
        plain_text.SUFFIXES
    ):  # RapidOCR's result for a page with no text
        return [ParsedPage()]
    if not stripped:
        message = "the file is empty, so the page is scored as empty. Check that the engine finished."
        errors.add_error("empty-file", message, severity="warning")
        return []
    pages = read_content(parse_content(data, name), errors, format)
    if not any(any(page.words.texts) for page in pages):
        for page in pages:
            page.lacks_text = bool(
                len(page.words.texts) if page.text_element_count is None else page.text_element_count
            )
    return pages


def read_content(content: Content, errors: ParseErrorCollector, format: str | None = None) -> list[ParsedPage]:
    if isinstance(content.json, list) and all(item in ({}, [], None) for item in content.json):
        return [ParsedPage() for _ in content.json] or [ParsedPage()]  # many formats write an empty page like this
    if is_label_studio(content.json):
        raise create_validation_error(
            "unknown-format", "this is a Label Studio export, which is truth.", truth_format="label-studio"
        )
    selected = _select_format(content, format)
    with convert_structure_errors(selected.title):
        pages = selected.read(content, errors)
    for page in pages:
        page.format = selected.name
    return pages


def is_text(data: bytes, name: str) -> bool:
    """Whether the file would be read as text with no boxes."""
    return detect_formats(parse_content(data, name)) == [plain_text.FORMAT]


def detect_formats(content: Content) -> list[Format]:
    matches = [format for format in FORMATS if format.detect(content)]
    return [format for format in matches if not format.is_fallback] or matches


def _select_format(content: Content, name: str | None) -> Format:
    requested = None if name is None else get_format(name)
    if requested and requested.is_fallback:
        return requested
    matches = [requested] * requested.detect(content) if requested else detect_formats(content)
    if len(matches) > 1:
        names = " and as ".join(sorted(format.name for format in matches))
        raise create_validation_error("ambiguous-format", f"the file can be read as {names}.", formats=names)
    if matches:
        return matches[0]
    if requested and not content.syntax_error:
        raise create_validation_error("wrong-format", f"the file is not {requested.title}.", format=name)
    raise content.syntax_error or _create_unknown_format_error(content)


def _create_unknown_format_error(content: Content) -> Refused:
    advice = f"The formats are {_list_format_names()}. The header of CSV is {EXPECTED_HEADER}."
    if content.json is None:
        file_type = "HTML or XML of no known format" if content.tag else "Markdown or plain text"
        suffixes = ", ".join(plain_text.SUFFIXES)
        message = f"this is {file_type}. A file needs boxes, unless its name ends in one of {suffixes}."
        return create_validation_error("no-boxes", f"{message} {advice}", text_format=plain_text.FORMAT.name)
    keys = list(content.json) if isinstance(content.json, Mapping) else sorted(content.record_keys, key=str)
    description = f"the keys {format_value(keys)}" if keys else format_value(content.json)
    return create_validation_error(
        "unknown-format", f"this is not a format of predictions: it holds {description}. {advice}"
    )
