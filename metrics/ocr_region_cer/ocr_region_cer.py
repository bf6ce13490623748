"""Region CER as a Hugging Face evaluate module. acopbench computes the score."""

from typing import Any

# Where acopbench is missing, evaluate tells people to `pip install` what follows "From:". It is on no package index.
import acopbench  # From: PATH_OR_GIT_URL_OF_ACOPBENCH
import acopbench.metric_module  # From: PATH_OR_GIT_URL_OF_ACOPBENCH


class OcrRegionCer(acopbench.metric_module.PageMetric):
    """Args:
        predictions: for each page, a list of words (x1, y1, x2, y2, group_row, text), a list of blocks, or the path
            of a prediction file.
        references: for each page, a list of boxes (id, label, bbox, transcription), or a dataset row.
        filters: boxes to exclude: non-armenian, graphics, photo, image, header, image-header.
        watermarks: additional phrases whose rows are ignored.
        scale: how the predictions' coordinates map to pixels, as for the command's --scale.
        jobs: the maximum number of processes; all cores by default.

    Returns:
        The `summary` of acopbench's report. `ocr_region_cer` is the corpus CER; lower is better.
    """

    summary = "Character error rate of OCR over the regions of a page, which also charges for errors of layout."
    bibtex = acopbench.metric_module.OWN_CITATION
    page_input = "references"

    def score(self, predictions: Any, pages: Any, **options: Any) -> dict[str, Any]:
        return acopbench.region_cer(predictions, pages, **options)
