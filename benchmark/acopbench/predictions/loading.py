"""Parses and validates one page's prediction and converts it to scan pixels, for validation and for scoring."""

import functools
from dataclasses import dataclass, replace

import numpy as np

from acopbench.formats.parsed import Extent, ParsedPage, ParseErrorCollector, check_character_count
from acopbench.model.evaluation_mode import EvaluationMode
from acopbench.model.geometry import have_same_aspect_ratio, rotate_clockwise
from acopbench.model.page import Page, Rects, compute_enclosing_rect
from acopbench.model.prediction import Prediction, Words
from acopbench.model.problems import Problem, Refused, create_validation_error
from acopbench.model.scale import GRIDS, ScaleTransform, resolve_scale, split_swap_prefix
from acopbench.predictions.checks import check_boxes, check_overlaps, check_rows
from acopbench.predictions.file import PredictionFile

_UNKNOWN_PAGE_SIDE = 15_000
"""The width and height in pixels that a page of unknown size may have, whatever the extent of its truth."""


@dataclass(frozen=True, slots=True)
class AppliedScale:
    """The transform to pixels that was applied to a file that states no page size."""

    words: Words
    """In pixels. Present even if validation failed, since a wrong scale may be the cause."""
    transform: ScaleTransform
    page_size: Extent | None
    scale: str
    """The transform as a value of --scale."""
    is_explicit: bool
    """Whether the user specified `scale`."""


@dataclass(frozen=True, slots=True)
class ParsedPrediction:
    prediction: Prediction
    """In the scan's pixels. Empty if any of the problems is an error."""
    problems: list[Problem]
    name: str = ""
    """The prediction's name in messages."""
    format: str | None = None
    applied_scale: AppliedScale | None = None


def read_prediction(
    file: PredictionFile, page: Page, scale: str | None = None, mode: EvaluationMode = EvaluationMode.BENCHMARK
) -> ParsedPrediction:
    """Never raises on bad input. `scale` is the value of --scale."""
    errors, prediction, format, applied_scale = ParseErrorCollector(), Prediction(), None, None
    try:
        parsed = _get_single_page(file.parse_pages(errors))
        with np.errstate(all="ignore"):
            (prediction, applied_scale), format = _convert_to_pixels(parsed, page, scale, mode, errors), parsed.format
    except Refused as error:
        errors.add_exception(error)
    return ParsedPrediction(
        Prediction() if errors.has_errors() else prediction,
        errors.get_problems(file.name),
        file.name,
        format,
        applied_scale,
    )


def _get_single_page(pages: list[ParsedPage]) -> ParsedPage:
    if len(pages) > 1:
        message = f"the file holds {len(pages)} pages. Save one file per page, named after the page."
        raise create_validation_error("page-count", message)
    return pages[0] if pages else ParsedPage()


def _convert_to_pixels(
    parsed: ParsedPage, page: Page, scale: str | None, mode: EvaluationMode, errors: ParseErrorCollector
) -> tuple[Prediction, AppliedScale | None]:
    words = parsed.words
    _check_text("".join(words.texts) if parsed.text is None else parsed.text)
    if parsed.text is not None:
        return Prediction(text=parsed.text), None
    expects_text = not mode.has_truth or any(box.text.strip() for box in page.boxes)
    if parsed.lacks_text and expects_text and not errors.has_errors():
        raise _create_no_text_error()
    if not len(words.rects):
        return Prediction(blocks=None if parsed.blocks is None else ()), None
    if not page.has_boxes:  # the truth has no coordinates, so only the word order matters
        return _build_prediction(parsed, np.nan_to_num(words.rects)), None
    explicit_scale = scale
    swapped, scale = split_swap_prefix(scale)
    swapped, effective_scale = swapped and not parsed.size, scale or parsed.scale
    size: Extent | None = page.size
    if (
        size is None
        and page.scan
        and (parsed.size or parsed.y_up or parsed.rotation_degrees or effective_scale in GRIDS)
    ):
        size = page.scan.read_size()
    get_page_size = functools.partial(_require_size, size)
    if parsed.size and size:
        _check_proportions(parsed.size, size, parsed.deskew_advice)
        source, target = parsed.size, size
    elif parsed.unit != "pixel" and not scale:
        raise _create_no_page_size_error() if parsed.size else _create_unknown_unit_error(parsed.unit)
    else:
        source, target = resolve_scale(effective_scale, get_page_size)
    rects = words.rects[:, [1, 0, 3, 2]] if swapped else words.rects
    if source != target:
        rects = rects * np.array(target * 2) / np.array(source * 2)  # multiply first, so that integers stay exact
    if parsed.y_up:
        rects = np.array([0, get_page_size()[1]] * 2) + rects[:, [0, 3, 2, 1]] * [1, -1, 1, -1]
    if parsed.rotation_degrees:
        width, height = get_page_size()
        rects = rotate_clockwise(
            rects, parsed.rotation_degrees, (height, width) if parsed.rotation_degrees % 180 else (width, height)
        )
    check_boxes(parsed, rects, size or _get_max_page_size(page), errors)
    if not np.isfinite(rects).all():
        return Prediction(), None
    check_overlaps(rects, page.boxes)
    if parsed.has_user_rows:
        check_rows(parsed, errors)
    transform = ScaleTransform((target[0] / source[0], target[1] / source[1]), swapped)
    prediction = _build_prediction(parsed, rects)
    if (parsed.size and size) or scale == "pixels":
        return prediction, None
    return prediction, AppliedScale(prediction.words, transform, size, effective_scale, explicit_scale is not None)


def _check_text(text: str) -> None:
    check_character_count(len(text))
    try:
        text.encode()
    except UnicodeEncodeError:
        raise create_validation_error(
            "not-utf8", "a text contains undecoded bytes (lone surrogates). Read its source as UTF-8."
        ) from None


def _require_size(size: Extent | None) -> Extent:
    if size is None:
        raise _create_no_page_size_error()
    return size


def _create_no_text_error() -> Refused:
    message = (
        "the file has boxes and no text in any. Check that the engine's recognition ran, and that the text is in the "
        "field that the format has for it. If the engine read nothing on this page, remove the boxes or the file."
    )
    return create_validation_error("no-text", message)


def _create_no_page_size_error() -> Refused:
    message = (
        "these boxes cannot be placed without the page's size, and the truth has neither a size nor a scan. Add one."
    )
    return create_validation_error("no-page-size", message)


def _create_unknown_unit_error(unit: str) -> Refused:
    message = f"the file is measured in {unit[:20]} and does not state the page's size, so its pixels are unknown."
    return create_validation_error("no-page-size", f"{message} Give the Page a WIDTH and a HEIGHT.", unit=unit[:20])


def _get_max_page_size(page: Page) -> Extent:
    _, _, right, bottom = compute_enclosing_rect(
        [(0, 0, _UNKNOWN_PAGE_SIDE, _UNKNOWN_PAGE_SIDE), *(box.rect for box in page.boxes)]
    )
    return right, bottom


def _check_proportions(stated_size: Extent, size: Extent, advice: str) -> None:
    # Resizing rounds each side by up to a pixel. Straightening changes the sides by more.
    is_straightened = advice and abs(stated_size[0] * size[1] - stated_size[1] * size[0]) > sum(size)
    if is_straightened or not have_same_aspect_ratio(stated_size, size):
        cause = (
            "the scan turned on its side"
            if have_same_aspect_ratio(stated_size[::-1], size)
            else "another page, or a cropped or straightened scan"
        )
        raise create_validation_error(
            "page-shape",
            f"the file is for a page of {stated_size[0]:g} × {stated_size[1]:g}, "
            f"and the scan is {size[0]:g} × {size[1]:g}. "
            f"The proportions differ, so the engine saw {cause}. "
            + (advice or "Run it on the scan that `acopbench pull` writes."),
        )


def _build_prediction(parsed: ParsedPage, rects: Rects) -> Prediction:
    """Keeps the file's word order. Blocks, and the ids generated for words with no row, are ordered by position."""
    is_numbered = parsed.has_user_rows and all(map(str.isdecimal, set(parsed.words.rows)))
    words = replace(parsed.words, rects=rects, numbered_rows=is_numbered)
    rows, texts = words.rows, words.texts
    if parsed.blocks is None and "" not in rows:
        return Prediction(words)
    corners = rects.tolist()
    order = sorted(range(len(texts)), key=lambda word: (corners[word][1], corners[word], texts[word]))
    blocks = None
    if parsed.blocks is not None:
        blocks = tuple(replace(parsed.blocks[word], rect=tuple(corners[word])) for word in order)
        order = [word for word in order if texts[word].strip()]
    prefix = "#" * (max(map(len, rows)) + 1) if any(row.startswith("#") for row in rows) else "#" * any(rows)
    row_by_word = {word: rows[word] or f"{prefix}{number}" for number, word in enumerate(order)}
    word_indices = sorted(row_by_word)
    rows, texts = [row_by_word[word] for word in word_indices], [texts[word] for word in word_indices]
    confidences = None if words.confidences is None else words.confidences[word_indices]
    return Prediction(
        replace(words, rects=rects[word_indices], rows=rows, texts=texts, confidences=confidences), blocks
    )
