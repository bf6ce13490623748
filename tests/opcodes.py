"""An `Alignment` in the form that tests compare with other libraries."""

from itertools import groupby
from operator import eq


def get_opcodes(alignment):
    """Opcodes in difflib's format: `equal`, `replace`, `delete` or `insert`, then a range of each text."""
    opcodes = []
    truth_offset = prediction_offset = 0
    for gap in (*alignment.gaps, None):
        stop = gap[0] if gap else len(alignment.truth)
        truth_part = alignment.truth[truth_offset:stop]
        prediction_part = alignment.prediction[prediction_offset : prediction_offset + len(truth_part)]
        for is_equal, run in groupby(map(eq, truth_part, prediction_part, strict=True)):
            size = len(list(run))
            tag = "equal" if is_equal else "replace"
            opcodes.append((tag, truth_offset, truth_offset + size, prediction_offset, prediction_offset + size))
            truth_offset, prediction_offset = truth_offset + size, prediction_offset + size
        if gap:
            opcodes.append(("delete" if gap[0] < gap[1] else "insert", *gap))
            truth_offset, prediction_offset = gap[1], gap[3]
    return opcodes
