"""The modes of a run."""

from enum import StrEnum


class EvaluationMode(StrEnum):
    BENCHMARK = "benchmark"
    """Predictions are scored against a truth."""
    DELIVERY = "delivery"
    """There is no truth. A page with an unreadable scan is skipped, and each page gets its reasons for review."""
    IMAGES = "images"
    """There is no truth, and a program passes the images. An unreadable image is an error."""

    @property
    def has_truth(self) -> bool:
        return self is EvaluationMode.BENCHMARK
