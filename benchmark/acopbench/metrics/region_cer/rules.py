"""Region CER's constants. Any change to a score needs a new `RULES_VERSION`."""

RULES_VERSION = 3

COVERAGE_MARGIN = 0.1
MIN_OUTLINE_OVERLAP = 0.25
MIN_LINE_IOU = 0.5
EVIDENCE_CHARACTERS = 8
MAX_ROTATED_CER = 0.5

MAX_CHARACTERS_PER_HEIGHT = 6
"""A record with more than this many characters per line height of width is a block or a vertical line."""
Y_OFFSET_WEIGHT = 4
"""In choosing the row that continues another, the weight of vertical against horizontal distance."""
COLUMN_GAP_SHARE = 0.25
"""A wide gap separates columns if at most this share of its box's lines have a word there."""
IRREGULAR_ROW_SHARE = 0.05
"""A page keeps its rows if at most this share of them are split, merged or beyond their box."""
NEGLIGIBLE_CUTS_PER_LINE = 0.025
UNGROUPED_CUTS_PER_LINE = 0.75
STOPS_PER_CROSSING = 2
