"""Page CER as a Hugging Face evaluate module. acopbench computes the score."""

from typing import Any

# Where acopbench is missing, evaluate tells people to `pip install` what follows "From:". It is on no package index.
import acopbench  # From: PATH_OR_GIT_URL_OF_ACOPBENCH
import acopbench.metric_module  # From: PATH_OR_GIT_URL_OF_ACOPBENCH


class OcrPageCer(acopbench.metric_module.PageMetric):
    """Args:
        predictions: for each page or line, its text or Markdown; or its words, its blocks or the path of its file.
        references: for each, its true text, with blank lines between paragraphs; or its boxes, or a dataset row.
        filters: boxes to exclude: non-armenian, graphics, photo, image, header, image-header.
        watermarks: additional phrases whose lines are ignored.
        unreadable: "empty" scores an unparsable prediction as empty. By default it raises an error.
        jobs: the maximum number of processes; all cores by default.

    Returns:
        Plain numbers. `page_cer` and `wer` are the corpus error rates; lower is better.
    """

    summary = "Character error rate of OCR for text with no boxes, in which the order of the paragraphs is free."
    bibtex = acopbench.metric_module.OWN_CITATION
    page_input = "references"
    takes_text = True

    def score(self, predictions: Any, pages: Any, **options: Any) -> dict[str, Any]:
        return acopbench.page_cer(predictions, pages, **options)
