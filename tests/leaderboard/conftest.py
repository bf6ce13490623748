from board_entries import hub, store, store_location  # noqa: F401
from browser import chromium, tab  # noqa: F401
