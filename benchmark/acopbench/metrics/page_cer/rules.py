"""Page CER's constants. Any change to a score, including one to the search, needs a new `RULES_VERSION`."""

RULES_VERSION = 2

MAX_MATCH_CER = 0.5
"""Text with at most this CER against an excluded box matches that box, and is not scored."""
ALLOWANCE_FACTOR = 1.5
"""Other text that matches no included box is exempt up to this multiple of the page's excluded length."""
