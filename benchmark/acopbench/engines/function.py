"""A Python function that takes a PIL image, and returns text or a list of words or blocks."""

import inspect
import pkgutil
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import orjson

from acopbench.engines.engine import EngineConditions, EngineOutput, EngineSettings, PageRecognitionError, SaveResponse
from acopbench.formats.parsed import ParseErrorCollector, format_value
from acopbench.formats.registry import read_pages
from acopbench.model.problems import Refused, create_validation_error, raise_errors
from acopbench.system import files

if TYPE_CHECKING:
    from PIL.Image import Image


class FunctionEngine:
    name = "function"
    default_jobs = 1
    """Few models are thread-safe."""

    def __init__(self, target: str) -> None:
        """`target` is `MODULE:FUNCTION`. `MODULE` may be in the working directory, or be the path of a .py file."""
        self._function = _import_function(target)
        self.settings: EngineSettings = {"function": files.decode_os_string(target)}
        self.conditions: EngineConditions = {}
        with suppress(TypeError, OSError):  # compiled code has no source
            source = Path(inspect.getfile(inspect.unwrap(self._function)))
            self.conditions["source_sha256"] = files.compute_file_digest(source)

    def recognize_page(self, image: Image, save_response: SaveResponse) -> EngineOutput:
        try:
            value = self._function(image)
        except (Exception, SystemExit) as error:
            raise PageRecognitionError(f"the function raised {_describe_exception(error)}") from None
        if not isinstance(value, str | list | tuple):
            raise PageRecognitionError(
                f"the function returned {format_value(value)}. Return text, or a list of words or blocks."
            )
        try:
            return (
                EngineOutput(value.encode(), ".txt")
                if isinstance(value, str)
                else EngineOutput(_serialize_records(value), ".json")
            )
        except Refused as validation_error:
            raise PageRecognitionError(
                f"the function's list cannot be scored: {validation_error.problems[0]}"
            ) from None
        except (TypeError, UnicodeError) as error:
            raise PageRecognitionError(f"the function's result cannot be saved: {error}") from None


def _import_function(target: str) -> Callable[[Image], Any]:
    module, _, name = target.rpartition(":")
    import_directory = Path.cwd()
    if module.endswith(".py"):
        path = files.expand_user_path(module).absolute()
        import_directory, module = path.parent, path.stem
    sys.path.insert(0, str(import_directory))
    try:
        function = pkgutil.resolve_name(f"{module}:{name}")
    except (Exception, SystemExit) as error:
        raise create_validation_error(
            "no-function", f"the function cannot be imported: {_describe_exception(error)}", target
        ) from None
    if not callable(function):
        raise create_validation_error(
            "no-function", f"expected a function, got {type(function).__name__}. Pass --engine MODULE:FUNCTION.", target
        )
    return function


def _describe_exception(error: BaseException) -> str:
    """Formats `error` with its file and line, unless this module or the import system raised it."""
    last_frame = traceback.extract_tb(error.__traceback__)[-1]
    is_internal = last_frame.filename.startswith("<") or last_frame.filename in (__file__, pkgutil.__file__)
    return f"{type(error).__name__}: {error}" + (
        "" if is_internal else f" ({Path(last_frame.filename).name}, line {last_frame.lineno})"
    )


def _serialize_records(records: list[Any] | tuple[Any, ...]) -> bytes:
    data = orjson.dumps(records, default=_convert_to_builtin, option=orjson.OPT_APPEND_NEWLINE)
    error_collector = ParseErrorCollector()
    read_pages(data, error_collector)
    raise_errors(error_collector.get_problems(""))
    return data


def _convert_to_builtin(value: Any) -> Any:
    """Converts NumPy and PyTorch arrays and scalars to built-in types. orjson reports any other type."""
    return value.tolist()
