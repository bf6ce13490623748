"""Waits for a condition that another thread or process makes true."""

import time


def wait_until(condition, timeout_seconds=120, interval_seconds=0.1):
    """Returns the first true value of `condition()`. Fails the test if there is none within `timeout_seconds`."""
    deadline = time.monotonic() + timeout_seconds
    while time.monotonic() < deadline:
        if value := condition():
            return value
        time.sleep(interval_seconds)
    raise AssertionError(f"{condition.__qualname__} was still false after {timeout_seconds} seconds")
