"""File names such as `LICENSE.txt`, which usually describe a directory but may also be a page's."""

import re
from pathlib import PurePosixPath

_DOCUMENTATION_STEM = re.compile(
    r"(read_?me|licen[cs]es?|copying|copyright|notice|citation|requirements|authors|changelog|changes)"
    r"(?:[-_. ][a-z].*)?",
    re.IGNORECASE,
)


def has_documentation_name(path: str) -> bool:
    """True for `notice.txt` and `LICENSE-CC.txt`, and false for `notice_12.txt`."""
    return bool(_DOCUMENTATION_STEM.fullmatch(PurePosixPath(path).stem))


def has_uppercase_documentation_name(path: str) -> bool:
    """True for the conventional spelling, as in `NOTICE.txt` and `README_hy.md`."""
    match = _DOCUMENTATION_STEM.fullmatch(PurePosixPath(path).stem)
    return bool(match and match[1].isupper())
