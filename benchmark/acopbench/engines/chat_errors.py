"""Classifies a chat endpoint's errors. Servers agree on few error codes, so the body is searched too.

The OpenAI client's `error.message` omits a body that is a list (Gemini) and a nested provider error (OpenRouter).
"""

import random
import re

import httpx2
import openai

_TOO_LARGE = re.compile(
    r"(image|picture|pixel|payload|request|body|file|prompt).{0,80}(too (large|big|long)|exceed|(larger|longer) than)"
    r"|image.{0,80}(below|under|less than) \d|context (length|size|window)",
    re.IGNORECASE,
)
# vLLM reports "0 output tokens" when the prompt alone exceeds the context.
_TOKEN_LIMIT = re.compile(
    r"requested [1-9]\d* output tokens|\b[1-9]\d* in the (completion|output)"
    r"|max_(completion_|new_)?tokens.{0,80}(too large|exceed|<=|less than)|context.{0,200}max_(completion_)?tokens"
)
_BAD_KEY = re.compile(r"valid API key|API key (not valid|expired)|API_KEY_INVALID", re.IGNORECASE)
_DETAIL = re.compile(r"""['"`]original\\?['"`]|image_url\.detail""")


def is_bad_key(error: openai.APIStatusError) -> bool:
    """Gemini returns 400 for an invalid key."""
    return error.status_code == 401 or (error.status_code == 400 and bool(_BAD_KEY.search(error.response.text)))


def is_invalid_request(error: openai.APIStatusError) -> bool:
    return error.status_code in (400, 422) and not is_bad_key(error)


def is_detail_rejected(error: openai.APIStatusError) -> bool:
    return bool(_DETAIL.search(error.response.text)) and not is_image_too_large(error)


def is_token_limit_too_high(error: openai.APIStatusError) -> bool:
    return is_invalid_request(error) and bool(_TOKEN_LIMIT.search(error.response.text))


def is_image_too_large(error: openai.APIStatusError) -> bool:
    if not is_invalid_request(error):
        return error.status_code == 413
    return bool(_TOO_LARGE.search(error.response.text)) and not is_token_limit_too_high(error)


def is_unreachable(error: Exception) -> bool:
    return isinstance(error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout)


def is_out_of_quota(error: openai.APIStatusError) -> bool:
    return error.status_code == 402 or error.code == "insufficient_quota"


def is_transient(error: openai.APIError) -> bool:
    """Whether it is a rate limit, an overloaded server, a server-side timeout or a dropped connection."""
    if not isinstance(error, openai.APIStatusError):
        return not isinstance(error, openai.APITimeoutError) and not is_unreachable(error)
    if error.status_code == 402:  # OpenRouter sends Retry-After while requests in flight have reserved the credit
        return "retry-after" in error.response.headers
    return (error.status_code in (408, 429) or error.status_code >= 500) and not is_out_of_quota(error)


def get_retry_delay(error: openai.APIError, default_seconds: float) -> float:
    """The seconds in `Retry-After`, or else `default_seconds` with jitter, so that parallel retries spread out."""
    header = error.response.headers.get("retry-after", "") if isinstance(error, openai.APIStatusError) else ""
    return float(header) if re.fullmatch(r"\d+(\.\d+)?", header) else default_seconds * random.uniform(1, 1.25)
