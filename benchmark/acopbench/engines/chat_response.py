"""Parses the body of a chat endpoint's 200 response. The OpenAI client does not validate it."""

import json
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import httpx2
import openai

from acopbench.text.reasoning import strip_reasoning

# Besides OpenAI's finish reasons, those of Together, TGI, Mistral, vLLM, and gateways to Anthropic and Gemini.
_COMPLETE_REASONS = ("stop", "eos", "eos_token", "stop_sequence", "end_turn")
_CUT_OFF_REASONS = ("length", "max_tokens", "model_length")
_FAILURE_PREFIXES = ("content_filter", "error", "abort", "refusal", "recitation", "safety")


@dataclass(frozen=True)
class ParsedCompletion:
    text: str
    """The content without reasoning."""
    finish_reason: str | None
    is_complete: bool
    is_cut_off: bool
    failure: str | None
    """The model's refusal, or a finish reason that reports a filter or an error."""
    model: str | None
    input_tokens: int | None
    output_tokens: int | None


def raise_embedded_error(response: httpx2.Response, body: Any) -> None:
    """Raises an `error` in the body or in its first choice, as OpenRouter sends them, with its `code` as the status."""
    error = None
    with suppress(AttributeError, LookupError, TypeError):
        error = body.get("error") or body["choices"][0].get("error")
    if not error:
        return
    code = str(error.get("code")) if isinstance(error, dict) else ""
    status = int(code) if code.isdecimal() and 400 <= int(code) < 600 else response.status_code
    headers = {name: value for name, value in response.headers.items() if name == "retry-after"}
    message = json.dumps(error, ensure_ascii=False).encode(errors="replace").decode()
    error_response = httpx2.Response(status, headers=headers, text=message, request=response.request)
    raise openai.APIStatusError(message, response=error_response, body=error)


def parse_completion(body: Any) -> ParsedCompletion:
    """Raises `ValueError` if `body` is not a chat completion."""
    try:
        choice, usage = body["choices"][0], body.get("usage") or {}
        finish_reason = str(choice.get("finish_reason") or "")
        reason = finish_reason.lower()
        is_failure = reason.startswith(_FAILURE_PREFIXES)
        message = (choice.get("message") or {}) if is_failure else choice["message"]
        content = message.get("content") or ""
        if isinstance(content, list):
            content = "".join(part["text"] for part in content if part["type"] == "text")
        input_tokens, output_tokens = usage.get("prompt_tokens"), usage.get("completion_tokens")
        return ParsedCompletion(
            text=strip_reasoning(content),
            finish_reason=finish_reason or None,
            is_complete=reason in _COMPLETE_REASONS,
            is_cut_off=reason in _CUT_OFF_REASONS,
            failure=message.get("refusal") or (finish_reason if is_failure else None),
            model=str(body.get("model") or "") or None,
            input_tokens=input_tokens if isinstance(input_tokens, int) else None,
            output_tokens=output_tokens if isinstance(output_tokens, int) else None,
        )
    except AttributeError, LookupError, TypeError:
        raise ValueError(str(body)) from None
