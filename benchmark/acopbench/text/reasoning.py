"""Separates a chat model's reasoning from its answer."""

import re

_OPENING_TAG, _CLOSING_TAG = "<think>", "</think>"
_BLOCK = re.compile(rf"{_OPENING_TAG}.*?({_CLOSING_TAG}|\Z)\s*", re.DOTALL)


def strip_reasoning(text: str) -> str:
    """Returns `text` without its `<think>…</think>` blocks.

    Some chat templates put the opening tag in the prompt, so a closing tag alone ends a block that starts the text.
    An unclosed block is truncated reasoning if it starts the text, and is kept anywhere else.
    """
    before, closing_tag, after = text.partition(_CLOSING_TAG)
    if (closing_tag and _OPENING_TAG not in before) or before.lstrip().startswith(_OPENING_TAG):
        text = after.lstrip()
    return _BLOCK.sub(lambda block: "" if block[1] else block[0], text)
