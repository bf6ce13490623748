"""The version and main constants of the VRTF protocol. Any change to a score needs a new version."""

RULES_VERSION = 3

TAU_RATIO = 0.5
"""The tolerance τ, as a fraction of the body size."""
PITCH_RATIO = 36 / 64
"""The character pitch, as a fraction of the body size."""
HEADING_ROW_RATIO = 1.8
LOW_SCORE_THRESHOLD = 0.7
MAX_UNREAD_LINE_RATE, MIN_UNFLAGGED_SCORE = 0.05, 0.5
"""A page without truth is flagged if it violates either limit."""

# The 3x3 chamfer distance of OpenCV.
STRAIGHT_STEP = 0.955
DIAGONAL_STEP = 1.3693
