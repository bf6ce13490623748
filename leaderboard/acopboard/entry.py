"""The stored form of a submission: the submitter's metadata and the server's result."""

import re
import unicodedata
import uuid
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, Self, get_args
from urllib.parse import urlsplit

import orjson
from pydantic import AwareDatetime, BaseModel, ConfigDict, PlainSerializer, PlainValidator, model_validator

from acopbench.model.json_types import JsonObject
from acopbench.model.problems import Problem, create_validation_error, raise_errors
from acopbench.results.result import Result
from acopbench.results.storage import ENTRY_VERSION, JSON_SHAPE_ERRORS, parse_entry_result, serialize_entry_result
from acopbench.system.files import encode_json

MAX_FIELD_LENGTHS = {"name": 80, "authors": 200, "link": 300, "description": 1000}
TrainedOnPages = Literal["yes", "no", "not stated"]


class StoredModel(BaseModel):
    """Base class of stored JSON objects. Unknown fields, which a later release may add, survive a rewrite."""

    model_config = ConfigDict(frozen=True, extra="allow", allow_inf_nan=False)

    def to_file(self) -> bytes:
        return encode_json({"format_version": ENTRY_VERSION, **self.model_dump(mode="json")})

    @classmethod
    def from_file(cls, data: bytes, name: str) -> Self:
        try:
            fields = orjson.loads(data)
            if (format_version := fields.pop("format_version")) <= ENTRY_VERSION:
                return cls.model_validate(fields)
        except JSON_SHAPE_ERRORS:
            raise create_validation_error(
                "damaged-entry", "the file is damaged, and is skipped. Restore or delete it.", name
            ) from None
        message = f"format_version is {format_version}, but this release reads up to {ENTRY_VERSION}, so it is skipped."
        raise create_validation_error("newer-entry", f"{message} Upgrade acopbench.", name)


class SystemDetails(StoredModel):
    """The submitter's metadata. Every field is untrusted text."""

    name: str
    authors: str = ""
    link: str = ""
    description: str = ""
    trained_on_pages: TrainedOnPages = "not stated"


class EntryDataset(StoredModel):
    """The dataset of an entry. The path of a local dataset is not stored."""

    name: str
    on_hub: bool
    options: JsonObject = {}
    """The `DatasetOptions` fields that differ from their defaults, except `revision`."""


def _parse_result(value: Any) -> Result:
    return value if isinstance(value, Result) else parse_entry_result(value)


class Entry(StoredModel):
    """One submission. It is pending until it has a result."""

    id: str
    board: str
    dataset: EntryDataset
    details: SystemDetails
    owner: str
    submitted_at: AwareDatetime
    scale: str | None = None
    predictions_digest: str
    missing_pages: list[str] | None = None
    """The dataset's pages that had no prediction when the entry was submitted. None in an entry of 0.2.0 or earlier."""
    result: Annotated[Result, PlainValidator(_parse_result), PlainSerializer(serialize_entry_result)] | None = None
    scored_at: AwareDatetime | None = None

    @model_validator(mode="before")
    @classmethod
    def _migrate_version_1(cls, fields: Any) -> Any:
        """Format version 1 stored `scored_at` inside `result`."""
        if isinstance(fields.get("result"), dict) and "scored_at" in fields["result"]:
            return {**fields, "scored_at": fields["result"]["scored_at"]}
        return fields

    @property
    def label(self) -> str:
        """A description that distinguishes this entry from other versions of its system."""
        state = "scored entry" if self.result else "pending submission"
        owner_label = "the" if self.owner == "local" else f"{self.owner}'s"
        return f"{owner_label} {state} “{self.details.name}” of {self.submitted_at:%Y-%m-%d %H:%M} UTC"

    @property
    def key(self) -> tuple[str, str]:
        """Entries with equal keys are versions of the same system."""
        return self.board, get_name_key(self.details.name)


def get_utc_now() -> datetime:
    return datetime.now(UTC)


def create_entry_id(name: str) -> str:
    """Returns a unique directory name that starts with a slug of `name` and is valid on any file system."""
    slug = "-".join(re.findall("[a-z0-9]+", name.lower()))[:40].rstrip("-")
    return f"{slug or 'entry'}-{uuid.uuid4().hex[:10]}"


def get_name_key(name: str) -> str:
    """Returns equal keys for names that differ only in case, spacing, invisible characters or Unicode form."""
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", _sanitize_text(name)).casefold())
    return "".join(folded.split())


def is_web_link(link: str) -> bool:
    try:
        parts = urlsplit(link)
    except ValueError:
        return False
    return link.lower().startswith(("http://", "https://")) and bool(parts.hostname) and " " not in link


def validate_details(name: str, authors: str, link: str, description: str, trained_on_pages: str) -> SystemDetails:
    """Returns the normalized details. Raises `Refused` with a problem for every invalid field."""
    raw_fields = dict(
        zip(SystemDetails.model_fields, (name, authors, link, description, trained_on_pages), strict=True)
    )
    return SystemDetails.model_validate(validate_detail_fields(raw_fields))


def validate_detail_fields(raw_fields: Mapping[str, str | None]) -> dict[str, str]:
    """Like `validate_details`, for a subset of the fields. Omits those whose value is None."""
    texts = {field: _sanitize_text(text) for field, text in raw_fields.items() if text is not None}
    problems = [
        Problem("too-long", f"the {field} has {len(texts[field])} characters. Shorten it to {max_length}.")
        for field, max_length in MAX_FIELD_LENGTHS.items()
        if len(texts.get(field, "")) > max_length
    ]
    if "name" in texts and not any(char.isalnum() for char in texts["name"]):
        problems.append(Problem("no-name", "the system has no name. Give it one with a letter or a digit."))
    if texts.get("link") and not is_web_link(texts["link"]):
        problems.append(Problem("bad-link", "the link is not an HTTP URL. Start it with https:// or omit it."))
    if texts.get("trained_on_pages") not in (None, *get_args(TrainedOnPages)):
        problems.append(Problem("not-stated", "say whether the system was trained on these pages: yes or no."))
    raise_errors(problems)
    return texts


def _sanitize_text(text: str) -> str:
    """Returns `text` as one NFC line, without invisible or bidirectional control characters."""
    printable_text = "".join(char for char in text if char.isprintable() or char.isspace())
    return unicodedata.normalize("NFC", " ".join(printable_text.split()))
