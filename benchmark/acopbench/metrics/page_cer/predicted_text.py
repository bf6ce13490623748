"""Joins a page's prediction into one text, in the engine's output order and without watermarks."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from acopbench.metrics import word_order
from acopbench.metrics.page_cer.row_order import sort_rows
from acopbench.metrics.page_context import PageContext
from acopbench.metrics.text_preparation import find_watermark_rows, prepare_rows, prepare_truth
from acopbench.metrics.watermarks import find_watermarks, get_watermark_phrases
from acopbench.model.rows import Rows
from acopbench.text.normalization import normalize_text


def build_predicted_text(context: PageContext) -> str:
    """Returns normalized text."""
    if context.prediction.text is not None:
        lines = context.prediction.text.splitlines()
        return normalize_text(" ".join(_remove_watermarks(lines, context)))
    rows = context.get_or_compute(prepare_rows)
    if not rows.ids:
        return ""
    order = sort_rows(rows, context.prediction.words)
    if len(rows.ids) == len(rows.word_texts) > 1 and " " not in "".join(rows.word_texts):
        # Each row holds one word, and watermark detection requires whole lines.
        line_rows = word_order.regroup_by_file_order(replace(rows, word_file_indices=np.argsort(order), in_order=True))
        return normalize_text(" ".join(_remove_watermarks(line_rows.texts, context)))
    texts = rows.texts if rows.in_order else _order_row_words(rows, context.get_or_compute(prepare_truth).texts)
    watermarks = context.get_or_compute(find_watermark_rows)
    return normalize_text(" ".join([texts[row] for row in order if row not in watermarks]))


def _remove_watermarks(lines: list[str], context: PageContext) -> list[str]:
    unique_lines = list(dict.fromkeys(lines))
    watermark_indices = find_watermarks(
        unique_lines, None, context.get_or_compute(prepare_truth), get_watermark_phrases(context.options.watermarks)
    )
    watermarks = {unique_lines[line] for line in watermark_indices}
    return [line for line in lines if line not in watermarks] if watermarks else lines


def _order_row_words(rows: Rows, truth: list[str]) -> list[str]:
    """The row texts in logical word order, for formats in which only coordinates define that order."""
    texts, words = rows.texts.copy(), rows.word_texts
    for row in word_order.find_right_to_left_rows(rows):
        texts[row] = " ".join(
            [words[word] for word in word_order.to_logical_order(list(rows.get_word_indices(row)), words)]
        )
    if vertical_rows := [row for row in word_order.find_vertical_rows(rows) if len(rows.get_word_indices(row)) > 1]:
        # Coordinates do not give the direction of a vertical row. Choose the one with more bigrams in the truth.
        truth_bigrams = {pair for text in truth for pair in pairwise(text.split())}
        for row in vertical_rows:
            top_to_bottom = [
                words[word] for word in sorted(rows.get_word_indices(row), key=lambda word: rows.word_rects[word, 1])
            ]
            candidates = " ".join(top_to_bottom), " ".join(top_to_bottom[::-1])
            texts[row] = max(
                candidates, key=lambda text: len(truth_bigrams.intersection(pairwise(normalize_text(text).split())))
            )
    return texts
