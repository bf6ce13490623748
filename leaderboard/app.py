"""The leaderboard Space. `acopbench publish` puts its settings and the two packages beside this file."""

import os
from pathlib import Path

from acopboard.settings import SETTINGS_FILE, BoardSettings

if __name__ == "__main__":
    # Set before NumPy is imported: on busy cores, its threads make the board's small sums ten times slower.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from acopboard.web.server import serve_board

    path = Path(__file__).with_name(SETTINGS_FILE)
    serve_board(BoardSettings.from_file(path.read_bytes(), path.name) if path.exists() else BoardSettings())
