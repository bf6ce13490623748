"""Loads datasets, which are pages with their ground truth, from the Hub, from disk or from memory."""

from acopbench.truth.dataset import Dataset
from acopbench.truth.opening import open_dataset
from acopbench.truth.options import DatasetOptions

__all__ = ["Dataset", "DatasetOptions", "open_dataset"]
