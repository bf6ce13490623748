"""Transkribus's page statuses. An unfinished page holds uncorrected OCR, which must not count as truth."""

from collections import Counter
from collections.abc import Sequence

from acopbench.model.problems import create_validation_error

_FINISHED_STATUSES = ("GT", "FINAL", "DONE")


def select_statuses(statuses: Sequence[str], status_option: str | None, dataset: str) -> set[str]:
    """The statuses that --page-status selects: all by default, unless finished and unfinished pages are mixed."""
    counts = Counter(filter(None, statuses))
    status_summary = ", ".join(f"{count} {status}" for status, count in counts.most_common())
    if not status_option:
        finished = [status for status in _FINISHED_STATUSES if status in counts]
        if 0 < len(finished) < len(counts):
            message = (
                f"finished and unfinished pages are mixed ({status_summary}), and unfinished ones are uncorrected OCR. "
                f"Pass --page-status {','.join(finished)}, or list every status that counts as truth."
            )
            raise create_validation_error("mixed-page-status", message, dataset)
        return set(statuses)
    requested = {status.strip().upper().replace(" ", "_") for status in status_option.split(",")}
    unknown = sorted(requested - {*counts, *_FINISHED_STATUSES, "NEW", "IN_PROGRESS", ""})
    if unknown or requested.isdisjoint(counts):
        advice = f"Choose from those that the pages have: {status_summary}." if counts else "Leave out --page-status."
        raise create_validation_error(
            "bad-option", f"no page has the status {unknown[0] if unknown else status_option}. {advice}", dataset
        )
    return requested - {""}
