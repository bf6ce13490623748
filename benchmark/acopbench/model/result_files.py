"""The file names of an output directory. Metrics name their files by the two patterns below."""

import re

FORMAT_VERSION = 1
"""The format version of the whole directory, stored in `summary.json`."""
MANIFEST = ".acopbench-files.json"
SUMMARY = "summary.json"
PAGE_TABLE = "pages.csv"
WEB_REPORT = "report.html"
PAGE_FILES = "report_files"
JSON_REPORT = re.compile(r"\w+_report\.json")
_OVERLAYS = re.compile(r"\w+_overlays")


def is_result_name(name: str) -> bool:
    """Whether a run may write a file or directory called `name` at the top level of its output directory."""
    fixed = (SUMMARY, PAGE_TABLE, WEB_REPORT, PAGE_FILES)
    return name in fixed or bool(JSON_REPORT.fullmatch(name) or _OVERLAYS.fullmatch(name))
