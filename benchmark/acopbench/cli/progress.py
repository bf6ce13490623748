"""A progress bar on standard error, if that is a terminal."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from acopbench.model.options import Progress


@contextmanager
def open_progress_bar() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield lambda stage, done, total: None
        return
    from tqdm import tqdm

    tqdm.monitor_interval = 0  # its thread would keep workers from being forked
    bar: Any = tqdm(unit="", leave=False)

    def update_bar(stage: str, done: int, total: int) -> None:
        if done == 0:
            bar.set_description(stage, refresh=False)
            bar.reset(total)
        bar.update(done - bar.n)

    with bar:
        yield update_bar
