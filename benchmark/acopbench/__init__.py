"""Benchmark harness for OCR of Armenian print. The names in `__all__` are the Python API."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from acopbench.api import (
        compare_results,
        evaluate_dataset,
        load_result,
        normalize,
        page_cer,
        region_cer,
        score_document,
        validate,
        vrtf_score,
    )
    from acopbench.evaluate_modules.registration import metric_path, register
    from acopbench.model.problems import Refused

__version__ = "0.3.0.dev0"
__all__ = [
    "Refused",
    "compare_results",
    "evaluate_dataset",
    "load_result",
    "metric_path",
    "normalize",
    "page_cer",
    "region_cer",
    "register",
    "score_document",
    "validate",
    "vrtf_score",
]

_MODULES = {"Refused": "model.problems"} | dict.fromkeys(("metric_path", "register"), "evaluate_modules.registration")


def __getattr__(name: str) -> Any:
    """Imports on first use, so that the command starts without numpy."""
    if name not in __all__:
        raise AttributeError(f"module 'acopbench' has no attribute {name!r}")
    return getattr(import_module(f"acopbench.{_MODULES.get(name, 'api')}"), name)
