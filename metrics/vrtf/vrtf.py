"""VRTF as a Hugging Face evaluate module. acopbench computes the score; the `vrtf` package is not used."""

from typing import Any

# Where acopbench is missing, evaluate tells people to `pip install` what follows "From:". It is on no package index.
import acopbench  # From: PATH_OR_GIT_URL_OF_ACOPBENCH
import acopbench.metric_module  # From: PATH_OR_GIT_URL_OF_ACOPBENCH


class Vrtf(acopbench.metric_module.PageMetric):
    """Args:
        predictions: for each page, a list of blocks (type, bbox on a 0-1000 grid, text), a list of words in pixels
            (x1, y1, x2, y2, group_row, text), or the path of a prediction file.
        images: for each page, a PIL image, a scan's path or bytes, or a dataset row. They are one document.
        font: the path of a font, in place of DejaVu Sans Mono Bold.
        equations: "builtin" or "pdflatex".
        figures: whether to redraw extracted charts and drawings.
        formulas, ablate, raw_scans, language_sample: as for the command's options of those names.
        scale: how the predictions' coordinates map to pixels, as for the command's --scale.
        jobs: the maximum number of processes; all cores by default.

    Returns:
        `vrtf`, `precision` and `recall`, each a mean over pages from 0 to 1, and `pages`, with each page's scores.
    """

    summary = "Visual Roundtrip Fidelity: how much of a scan's ink comes back when its OCR output is typeset again."
    bibtex = """\
@misc{vandepitte2026vrtf,
  author = {Vandepitte, Ward},
  title = {Beyond Edit Distance: Reference-Free Structural-Reconstruction Fidelity for Document OCR},
  year = {2026},
  howpublished = {engrXiv preprint},
  doi = {10.31224/7558}
}
"""
    page_input = "images"

    def score(self, predictions: Any, pages: Any, **options: Any) -> dict[str, Any]:
        return acopbench.vrtf_score(predictions, pages, **options)
