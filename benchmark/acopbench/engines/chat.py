"""A vision model behind an OpenAI-compatible chat endpoint."""

import base64
import io
import os
from contextlib import suppress
from time import sleep
from typing import TYPE_CHECKING, Any

import httpx2
import openai

from acopbench.engines import chat_errors
from acopbench.engines.chat_response import ParsedCompletion, parse_completion, raise_embedded_error
from acopbench.engines.engine import EngineConditions, EngineOutput, EngineSettings, PageRecognitionError, SaveResponse
from acopbench.model.problems import Refused, create_validation_error

if TYPE_CHECKING:
    from PIL.Image import Image

API_KEY_VARIABLE = "OPENAI_API_KEY"
DEFAULT_PROMPT = (
    "Transcribe all the text on this scanned page. Finish each column before you start the next, and leave a blank "
    "line between paragraphs. Keep the language, script, spelling and punctuation exactly as printed. Do not "
    "translate, correct or summarise, and do not describe pictures. Answer with the text alone."
)
JPEG_QUALITY = 90
MAX_JPEG_SIDE = 65_500
DOWNSCALE_FACTOR = 0.75
MIN_DOWNSCALED_SIDE = 500
RETRY_DELAYS = (1, 2, 4, 8, 16, 32, 60)
"""The delay in seconds before each retry, if there is no `Retry-After`. Their sum exceeds a per-minute rate limit."""
MAX_RETRY_DELAY = 300
RAISED_MAX_TOKENS = 16_384
"""The `max_tokens` of a second request, after the server's low default has truncated an answer."""
_MIN_SECRET_LENGTH = 12
"""A shorter key is a placeholder such as `EMPTY`, and redacting it would corrupt an archived response."""


class ChatEngine:
    name = "chat"
    default_jobs = 4

    def __init__(
        self,
        base_url: str,
        model: str,
        prompt: str = DEFAULT_PROMPT,
        max_tokens: int | None = None,
        max_side: int | None = None,
        timeout: float = 600,
    ) -> None:
        url = _parse_base_url(base_url)
        self._api_key = os.environ.get(API_KEY_VARIABLE, "").strip()
        if not (self._api_key.isascii() and self._api_key.isprintable()):
            raise create_validation_error(
                "bad-key", f"{API_KEY_VARIABLE} must contain only printable ASCII. Set it again."
            )
        self._client = openai.OpenAI(
            base_url=str(url.copy_with(query=None)),
            default_query=dict(url.params),
            api_key=self._api_key or "none",  # the client requires a key, and local servers need none
            timeout=timeout,
            max_retries=0,  # the client would also repeat a request that timed out, which may be billed each time
            http_client=openai.DefaultHttpxClient(follow_redirects=False),  # scans are sent only to base_url
        )
        # The URL's password and query may be secrets, so neither is recorded.
        self._redacted_url = f"{url.scheme}://{url.netloc.decode()}{url.path.rstrip('/')}"
        self._timeout = timeout
        self._rejects_detail = False
        self.settings: EngineSettings = {
            "base_url": self._redacted_url,
            "model": model,
            "prompt": prompt,
            "max_side": max_side,
            "detail": "original",  # some OpenAI models downscale the image without it
        }
        self.conditions: EngineConditions = {"max_tokens": max_tokens}

    def recognize_page(self, image: Image, save_response: SaveResponse) -> EngineOutput:
        max_tokens = self.conditions["max_tokens"]
        answer = self._request_answer(image, max_tokens, save_response)
        # `transformers serve` defaults to 1,024 tokens. Other servers reject a high limit, so none is sent at first.
        if (
            answer.cut_off
            and not max_tokens
            and 0 < (answer.request_metadata["output_tokens"] or 0) < RAISED_MAX_TOKENS // 2
        ):
            with suppress(PageRecognitionError):
                return self._request_answer(image, RAISED_MAX_TOKENS, save_response)
        return answer

    def _request_answer(self, image: Image, max_tokens: int | None, save_response: SaveResponse) -> EngineOutput:
        """Each page starts at full size, so that the model's input does not depend on the order of the pages."""
        max_side = min(max(image.size), self.settings["max_side"] or MAX_JPEG_SIDE, MAX_JPEG_SIDE)
        sampling = {"temperature": 0} | ({"max_tokens": max_tokens} if max_tokens else {})
        detail = None if self._rejects_detail else self.settings["detail"]
        while True:
            request_image = _downscale_image(image, max_side)
            image_url = {"url": _encode_data_url(request_image)} | ({"detail": detail} if detail else {})
            try:
                completion, total_delay = self._send_with_retries(image_url, sampling, save_response)
                break
            except openai.APIStatusError as error:
                is_invalid, body = chat_errors.is_invalid_request(error), error.response.text
                # OpenAI's reasoning models have another name for the token limit, and take no temperature.
                if is_invalid and "max_tokens" in sampling and "Unsupported parameter: 'max_tokens'" in body:
                    sampling["max_completion_tokens"] = sampling.pop("max_tokens")
                elif detail and chat_errors.is_detail_rejected(error):
                    detail, self._rejects_detail = None, True
                elif is_invalid and "temperature" in sampling and "temperature" in body:
                    del sampling["temperature"]
                elif chat_errors.is_token_limit_too_high(error):
                    if not (self.conditions["max_tokens"] and _get_token_limit(sampling)):
                        raise PageRecognitionError(f"pass a lower --max-tokens; {self._convert_error(error)}") from None
                    # With no limit, vLLM allows all the context that the prompt leaves.
                    sampling = {name: value for name, value in sampling.items() if name == "temperature"}
                elif chat_errors.is_image_too_large(error) and max_side * DOWNSCALE_FACTOR >= MIN_DOWNSCALED_SIDE:
                    max_side = int(max_side * DOWNSCALE_FACTOR)
                elif is_invalid and detail:  # not every server names the parameter that it rejects
                    detail = None
                else:
                    raise self._convert_error(error) from None
            except (openai.APIError, ValueError) as error:
                raise self._convert_error(error) from None
        if completion.failure:
            raise PageRecognitionError(
                self._redact_message(f"the model returned no transcription: {completion.failure}")
            )
        token_limit = _get_token_limit(sampling)
        # An answer of exactly `token_limit` tokens is truncated, whatever finish reason the server reports.
        cut_off = completion.is_cut_off or (token_limit is not None and completion.output_tokens == token_limit)
        return EngineOutput(
            completion.text.encode(errors="replace"),
            ".md",
            cut_off,
            None if request_image is image else request_image.size,
            {
                "temperature": sampling.get("temperature"),
                "detail": detail,
                "max_tokens": token_limit,
                "finish_reason": completion.finish_reason,
                "input_tokens": completion.input_tokens,
                "output_tokens": completion.output_tokens,
                "seconds_waited": round(total_delay, 3),
            },
            served_model=completion.model,
            unknown_finish=not (cut_off or completion.is_complete),
        )

    def _send_with_retries(
        self, image_url: dict[str, str], sampling: dict[str, Any], save_response: SaveResponse
    ) -> tuple[ParsedCompletion, float]:
        """Retries transient errors. Returns the completion and the total retry delay in seconds."""
        content = [{"type": "image_url", "image_url": image_url}, {"type": "text", "text": self.settings["prompt"]}]
        request = {"model": self.settings["model"], "messages": [{"role": "user", "content": content}], **sampling}
        total_delay = 0.0
        for default_delay in RETRY_DELAYS:
            try:
                return self._send_request(request, save_response), total_delay
            except openai.APIError as error:
                delay = chat_errors.get_retry_delay(error, default_delay)
                if not chat_errors.is_transient(error) or delay > MAX_RETRY_DELAY:
                    raise
                sleep(delay)
                total_delay += delay
        return self._send_request(request, save_response), total_delay

    def _send_request(self, request: dict[str, Any], save_response: SaveResponse) -> ParsedCompletion:
        """Archives every response that has choices, before any check can discard it."""
        response = self._client.chat.completions.with_raw_response.create(**request).http_response
        body = response.json()
        if isinstance(body, dict) and body.get("choices"):
            is_key_secret = len(self._api_key) >= _MIN_SECRET_LENGTH
            save_response(
                response.content.replace(self._api_key.encode(), b"[key]") if is_key_secret else response.content
            )
        raise_embedded_error(response, body)
        return parse_completion(body)

    def _convert_error(self, error: Exception) -> PageRecognitionError | Refused:
        if chat_errors.is_unreachable(error):
            message = f"cannot connect to {self._redacted_url} ({error.__cause__}). Check --base-url and the server."
            return create_validation_error("no-endpoint", message)
        if isinstance(error, openai.APITimeoutError):
            return PageRecognitionError(
                f"the request timed out after {self._timeout:g} s. Raise --timeout, or lower --jobs."
            )
        if isinstance(error, openai.APIConnectionError):
            return PageRecognitionError(
                "the endpoint closed the connection. If the scan is too large for it, pass --max-side."
            )
        if not isinstance(error, openai.APIStatusError):
            return PageRecognitionError(self._redact_message(f"the response is not a chat completion: {error}"))
        description = f"the endpoint returned HTTP {error.status_code}: {self._redact_message(error.response.text)}"
        if chat_errors.is_bad_key(error):
            return create_validation_error(
                "bad-key", f"the key in {API_KEY_VARIABLE} is missing or invalid; {description}"
            )
        if error.status_code in (404, 405) or error.response.is_redirect:
            return create_validation_error(
                "no-endpoint", f"check --model, and --base-url, which often ends in /v1; {description}"
            )
        return (
            create_validation_error("no-quota", description)
            if chat_errors.is_out_of_quota(error)
            else PageRecognitionError(description)
        )

    def _redact_message(self, message: str) -> str:
        """Some endpoints quote the key in their errors."""
        return " ".join((message.replace(self._api_key, "[key]") if self._api_key else message).split())[:400]


def _parse_base_url(base_url: str) -> httpx2.URL:
    try:
        url = httpx2.URL(base_url)
        if url.scheme in ("http", "https") and url.host:
            return url
    except httpx2.InvalidURL:
        pass
    raise create_validation_error(
        "bad-option", "--base-url must be an http or https URL, such as http://localhost:8000/v1"
    )


def _downscale_image(image: Image, max_side: int) -> Image:
    from PIL.Image import Resampling

    if max_side >= max(image.size):
        return image
    width, height = (max(1, round(length * max_side / max(image.size))) for length in image.size)
    return image.resize((width, height), Resampling.LANCZOS)


def _encode_data_url(image: Image) -> str:
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=JPEG_QUALITY)
    return f"data:image/jpeg;base64,{base64.b64encode(buffer.getbuffer()).decode()}"


def _get_token_limit(sampling: dict[str, int]) -> int | None:
    return sampling.get("max_tokens") or sampling.get("max_completion_tokens")
