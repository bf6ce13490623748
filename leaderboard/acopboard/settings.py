"""The settings that `publish` writes to a Space."""

from acopboard.entry import StoredModel

SETTINGS_FILE = "board.json"
MAX_UPLOAD_BYTES = 200 * 1024**2


class BoardSettings(StoredModel):
    store: str | None = None
    datasets: list[str] = []  # noqa: RUF012
    maintainers: list[str] = []  # noqa: RUF012
    daily_limit: int = 5
    contact: str = ""
    """The maintainers' URL or email address."""
    show_restricted: bool = False
    """Whether visitors see the scans and truth of a gated or private dataset."""
