"""Responses in the shapes that real chat servers send, replayed on loopback."""

import random

import pytest
from PIL import Image

from acopbench.text.reasoning import strip_reasoning
from chat_server import create_completion, create_error_response, get_chat_options, run_chat_server

VLLM_CONTEXT_ERROR = (
    "This model's maximum context length is 8192 tokens. However, you requested {} output tokens and your prompt "
    "contains at least 193 input tokens. Please reduce the length of the input prompt."
)


@pytest.fixture(autouse=True)
def single_scan(scans):
    for path in scans.iterdir():
        path.unlink()
    Image.new("RGB", (1600, 800)).save(scans / "p1.png")


def replay_responses(*responses):
    """Returns a handler that sends `responses` in order, and then repeats the last."""
    iterator = iter(responses)
    return lambda request: next(iterator, responses[-1])


def create_choice_error(code):
    status, body, headers = create_completion("partial text", "error")
    body["choices"][0]["error"] = {"code": code, "message": "Provider disconnected"}
    return status, body, headers


@pytest.mark.parametrize(
    ("response", "expected_text"),
    [
        (create_completion("<think>\nmy notes\n</think>\n\nտեքստ"), "տեքստ"),
        (create_completion("my notes\n</think>\n\nտեքստ"), "տեքստ"),
        (create_completion("տեքստ", reasoning_content="my notes"), "տեքստ"),
        (create_completion("<think>my notes", "length"), ""),
    ],
)
def test_reasoning_is_archived_and_not_scored(run, response, expected_text):
    with run_chat_server(replay_responses(response)) as server:
        result = run(*get_chat_options(server))
    assert result.files == {"p1.md": expected_text}
    assert "my notes" in (result.output_directory / result.pages["p1"]["response_files"][0]).read_text("utf-8")


def test_strip_reasoning_returns_the_answer_unchanged():
    generator = random.Random(0)
    tokens = ["ա", "think", "<b>", "</b>", "<", ">", " ", "\n", "\\"]
    for _ in range(200):
        reasoning, handle_request = ("Ա" + "".join(generator.choices(tokens, k=12)) + "։" for _ in range(2))
        if "<think>" not in reasoning + handle_request:
            for prefix in "", f"{reasoning}</think>", f" <think>{reasoning}</think>\n" * 2:
                assert strip_reasoning(prefix + handle_request) == handle_request
    assert strip_reasoning("ա <think>notes</think> բ") == "ա բ"
    assert strip_reasoning("ա <think> բ") == "ա <think> բ"


@pytest.mark.parametrize(
    ("finish_reason", "output_tokens", "expected_cut_off"),
    [
        ("stop", 3, False),
        ("eos", 3, False),
        ("STOP", 3, False),
        ("max_tokens", 3, True),
        ("MAX_TOKENS", 3, True),
        ("model_length", 3, True),
        (None, 50, True),
        ("stop", 50, True),
    ],
)
def test_a_complete_or_cut_off_answer_is_requested_once(run, finish_reason, output_tokens, expected_cut_off):
    with run_chat_server(
        replay_responses(create_completion("տեքստ", finish_reason, output_tokens=output_tokens))
    ) as server:
        for _ in range(2):
            result = run(*get_chat_options(server, "--max-tokens", 50))
    assert (len(server.requests), result.pages["p1"]["finish_reason"]) == (1, finish_reason)
    assert result.pages["p1"]["cut_off"] == ("cut off" in result.stderr) == expected_cut_off


UNCONFIRMED_RESPONSES = [
    (create_completion(""), "the answer is empty"),
    (create_completion(None), "the answer is empty"),
    (create_completion("<think>blank</think>\n"), "the answer is empty"),
    (create_completion("կես", None), "the finish reason is null"),
    (create_completion("կես", "other"), "the finish reason is other"),
]


@pytest.mark.parametrize(("response", "message"), UNCONFIRMED_RESPONSES)
def test_an_unconfirmed_answer_is_replaced_by_the_next_run(run, response, message):
    with run_chat_server(replay_responses(response, create_completion("ամբողջ"))) as server:
        first, second = run(*get_chat_options(server)), run(*get_chat_options(server))
    assert message in first.stderr and "Unconfirmed answers: 1" in first.stdout
    assert (second.files, second.stderr) == ({"p1.md": "ամբողջ"}, "")


@pytest.mark.parametrize(("response", "message"), UNCONFIRMED_RESPONSES)
def test_a_repeated_unconfirmed_answer_is_final(run, response, message):
    with run_chat_server(replay_responses(response)) as server:
        for _ in range(3):
            result = run(*get_chat_options(server))
    assert (result.status, len(server.requests), list(result.files)) == (0, 2, ["p1.md"])
    assert message in result.stderr and "again" not in result.stdout


def test_an_empty_second_answer_does_not_replace_text(run):
    with run_chat_server(replay_responses(create_completion("տեքստ", None), create_completion(""))) as server:
        for _ in range(3):
            result = run(*get_chat_options(server))
    assert (result.files, len(server.requests)) == ({"p1.md": "տեքստ"}, 2)


@pytest.mark.parametrize(
    ("response", "message"),
    [
        (create_completion("partial text", "content_filter: RECITATION"), "RECITATION"),
        (create_choice_error(403), "Provider disconnected"),
    ],
)
def test_the_partial_text_of_a_failed_page_is_archived(run, response, message):
    with run_chat_server(replay_responses(response)) as server:
        result = run(*get_chat_options(server))
    assert (result.status, result.files, len(server.requests)) == (1, {}, 1)
    assert message in result.stderr and "partial text" in result.archive


@pytest.mark.parametrize(
    ("response", "expected_wait"),
    [
        ((200, {"error": {"code": 502, "message": "Provider returned error"}}, {}), 1),
        ((200, {"error": {"code": 429, "message": "Rate limited"}}, {"Retry-After": 9}), 9),
        (create_choice_error(502), 1),
        (create_error_response(408, "Your request timed out"), 1),
        (create_error_response(402, "In-flight budget exhausted", Retry_After=9), 9),
    ],
)
def test_a_transient_openrouter_error_is_retried(run, retry_delays, response, expected_wait):
    with run_chat_server(replay_responses(response, create_completion("տեքստ"))) as server:
        assert run(*get_chat_options(server)).files == {"p1.md": "տեքստ"}
    assert retry_delays == [pytest.approx(expected_wait, abs=0.25)]


@pytest.mark.parametrize(
    ("response", "message"),
    [
        (create_error_response(402, "Insufficient credits"), "Insufficient credits"),
        ((200, {"error": {"code": 402, "message": "Insufficient credits"}}, {}), "Insufficient credits"),
        ((400, [{"error": {"code": 400, "message": "Please pass a valid API key"}}], {}), "OPENAI_API_KEY"),
        (create_error_response(400, "API key not valid."), "OPENAI_API_KEY"),
    ],
)
def test_a_bad_key_or_exhausted_credit_stops_the_run(run, scans, response, message):
    Image.new("RGB", (5, 5)).save(scans / "p2.png")
    with run_chat_server(replay_responses(response)) as server:
        result = run(*get_chat_options(server, "--jobs", 1))
    assert (result.status, len(server.requests)) == (1, 1) and message in result.stderr


def test_a_token_limit_above_the_context_is_dropped_and_the_scan_is_not_reduced(run):
    with run_chat_server(
        replay_responses(create_error_response(400, VLLM_CONTEXT_ERROR.format(8000)), create_completion("տեքստ"))
    ) as server:
        result = run(*get_chat_options(server, "--max-tokens", 8000))
    assert [(request.body.get("max_tokens"), request.image.width) for request in server.requests] == [
        (8000, 1600),
        (None, 1600),
    ]
    assert (result.files, result.pages["p1"]["max_tokens"]) == ({"p1.md": "տեքստ"}, None)


def test_a_server_default_above_the_context_fails_the_page(run):
    with run_chat_server(replay_responses(create_error_response(400, VLLM_CONTEXT_ERROR.format(8192)))) as server:
        assert "pass a lower --max-tokens" in run(*get_chat_options(server)).stderr
    assert len(server.requests) == 1


def test_a_prompt_that_exceeds_the_context_alone_reduces_the_scan(run):
    with run_chat_server(
        replay_responses(create_error_response(400, VLLM_CONTEXT_ERROR.format(0)), create_completion("տեքստ"))
    ) as server:
        assert run(*get_chat_options(server)).pages["p1"]["reduced_to"] == [1200, 600]


def test_a_low_default_token_limit_is_raised(run):
    with run_chat_server(
        replay_responses(create_completion("կես", "length", output_tokens=1024), create_completion("ամբողջ"))
    ) as server:
        result = run(*get_chat_options(server))
    assert [request.body.get("max_tokens") for request in server.requests] == [None, 16_384]
    assert (result.files, result.stderr) == ({"p1.md": "ամբողջ"}, "") and "կես" in result.archive


def test_the_cut_off_answer_is_kept_if_the_raised_limit_is_rejected(run):
    responses = (
        create_completion("կես", "length", output_tokens=4000),
        create_error_response(400, VLLM_CONTEXT_ERROR.format(16_384)),
    )
    with run_chat_server(replay_responses(*responses)) as server:
        result = run(*get_chat_options(server))
    assert (result.files, result.pages["p1"]["cut_off"], len(server.requests)) == ({"p1.md": "կես"}, True, 2)


@pytest.mark.parametrize("arguments", [(), ("--max-tokens", 9000)])
def test_a_full_context_is_reported_as_the_cause_of_a_cut_off(run, arguments):
    with run_chat_server(replay_responses(create_completion("կես", "length", output_tokens=2000))) as server:
        assert "OLLAMA_CONTEXT_LENGTH" in run(*get_chat_options(server, *arguments)).stderr


@pytest.mark.parametrize(
    ("rejection", "expected_details"),
    [
        (None, ["original", "original"]),
        (
            create_error_response(400, "Invalid value: 'original'. Supported values are: 'low', 'auto', and 'high'."),
            ["original", None, None],
        ),
        (create_error_response(422, "Invalid request"), ["original", None, "original", None]),
    ],
)
def test_detail_original_is_sent_unless_it_is_rejected(run, scans, rejection, expected_details):
    Image.new("RGB", (5, 5)).save(scans / "p2.png")
    with run_chat_server(lambda request: (request.detail and rejection) or create_completion("տեքստ")) as server:
        result = run(*get_chat_options(server, "--jobs", 1))
    assert [request.detail for request in server.requests] == expected_details
    assert (result.status, result.pages["p2"]["detail"]) == (0, expected_details[-1])


def test_the_key_is_redacted_in_the_archive(run, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-test-0123456789")
    with run_chat_server(replay_responses(create_completion(None, refusal="Blocked sk-test-0123456789"))) as server:
        assert "Blocked [key]" in run(*get_chat_options(server)).archive
