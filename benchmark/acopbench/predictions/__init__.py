"""Matches prediction files to pages, then parses and validates each and converts its boxes to scan pixels."""

from acopbench.predictions.file import PredictionFile, Submission
from acopbench.predictions.loading import ParsedPrediction, read_prediction
from acopbench.predictions.submission import open_document, open_submission

__all__ = ["ParsedPrediction", "PredictionFile", "Submission", "open_document", "open_submission", "read_prediction"]
