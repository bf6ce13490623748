"""The type of JSON that is being read or written. Everything else crosses a package boundary as a typed record."""

from typing import Any

JsonObject = dict[str, Any]
