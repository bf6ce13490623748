"""The interface between the driver and an engine."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol, TypedDict

if TYPE_CHECKING:
    from PIL.Image import Image

type SaveResponse = Callable[[bytes], None]
"""Callback that archives the JSON body of a server's response."""


class EngineSettings(TypedDict, total=False):
    """The `settings` in the run record's header, which identify a system. A run cannot resume with other values."""

    # chat
    base_url: str
    model: str
    prompt: str
    max_side: int | None
    detail: str | None
    # tesseract
    version: str
    lang: str
    psm: int
    # MODULE:FUNCTION
    function: str


class EngineConditions(TypedDict, total=False):
    """The `conditions` in a page's entry: settings that may change when a run resumes."""

    max_tokens: int | None
    source_sha256: str


class RequestMetadata(TypedDict, total=False):
    """The fields of a page's entry that describe its chat request and response."""

    temperature: int | None
    detail: str | None
    max_tokens: int | None
    finish_reason: str | None
    input_tokens: int | None
    output_tokens: int | None
    seconds_waited: float


@dataclass(frozen=True)
class EngineOutput:
    """The content of one page's prediction file, and its metadata."""

    data: bytes
    suffix: str
    cut_off: bool = False
    """Whether the engine stopped at its token limit."""
    reduced_to: tuple[int, int] | None = None
    """The size of the image that the engine received, if the scan was downscaled."""
    request_metadata: RequestMetadata = field(default_factory=RequestMetadata)
    served_model: str | None = None
    """The model that the server named in its response."""
    unknown_finish: bool = False
    """Whether the finish reason is missing or unrecognized, so that `data` may be incomplete."""


class PageRecognitionError(Exception):
    """The engine failed on one page. The run continues with the other pages."""


class Engine(Protocol):
    name: str
    settings: EngineSettings
    """On resuming a record that predates one of the keys, the driver sets that key to None."""
    conditions: EngineConditions
    default_jobs: int

    def recognize_page(self, image: Image, save_response: SaveResponse) -> EngineOutput:
        """Runs OCR on an upright RGB scan. It may be called from several threads concurrently.

        Raises `PageRecognitionError`, or `Refused` for an error that would affect every page.
        """
