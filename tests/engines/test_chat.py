"""The chat engine against a loopback server that returns errors, times out and truncates answers."""

import signal
import socket
import subprocess
import threading

import pytest
from PIL import Image

from acopbench.engines import chat
from builders import build_command_line, read_directory_contents
from chat_server import create_completion, create_error_response, get_chat_options, run_chat_server

KEY = "sk-test-0123456789"


def respond_with_width(request):
    return create_completion(f"էջ {request.image.width}")


def test_each_scan_is_sent_in_color_and_its_answer_saved(run):
    with run_chat_server(respond_with_width) as server:
        result = run(*get_chat_options(server))
    assert (result.status, result.files) == (0, {"p1.md": "էջ 101", "p2.md": "էջ 102", "p3.md": "էջ 103"})
    request = server.requests[0]
    assert (request.path, request.prompt, request.body["temperature"]) == (
        "/v1/chat/completions",
        chat.DEFAULT_PROMPT,
        0,
    )
    assert request.image.getpixel((5, 5)) == pytest.approx((255, 0, 0), abs=3)
    assert result.header["settings"] == {
        "base_url": server.url,
        "model": "m",
        "prompt": chat.DEFAULT_PROMPT,
        "max_side": None,
        "detail": "original",
    }
    assert (result.pages["p1"]["served_model"], result.pages["p1"]["output_tokens"]) == ("served", 3)


def test_pages_are_sent_concurrently(run):
    barrier = threading.Barrier(3, timeout=20)
    with run_chat_server(lambda request: create_completion(str(barrier.wait()))) as server:
        assert sorted(run(*get_chat_options(server)).files.values()) == ["0", "1", "2"]


def test_nothing_is_sent_without_base_url(run, monkeypatch):
    with run_chat_server(respond_with_width) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        for arguments in (), ("--base-url", ""), ("--base-url", server.url.removeprefix("http://")):
            result = run("--engine", "chat", "--model", "m", *arguments)
            assert result.status and "--base-url" in result.stderr
    assert not server.requests


def test_a_redirect_is_not_followed(run):
    with (
        run_chat_server(respond_with_width) as redirect_target,
        run_chat_server(lambda _: create_error_response(307, "moved", Location=redirect_target.url)) as server,
    ):
        assert run(*get_chat_options(server)).status == 1
    assert not redirect_target.requests


@pytest.mark.parametrize("status", [400, 401])
def test_the_key_is_sent_and_never_written(run, monkeypatch, status):
    monkeypatch.setenv("OPENAI_API_KEY", f"{KEY}\n")
    with run_chat_server(
        lambda request: (
            create_error_response(status, f"Wrong key {KEY}")
            if request.image.width > 101
            else respond_with_width(request)
        )
    ) as server:
        result = run("--engine", "chat", "--model", "m", "--jobs", 1, "--base-url", f"{server.url}?key={KEY}")
    assert server.requests[0].headers["Authorization"] == f"Bearer {KEY}"
    assert server.requests[0].path == f"/v1/chat/completions?key={KEY}"
    assert "Wrong key [key]" in result.stderr
    assert KEY not in result.stdout + result.stderr + str(read_directory_contents(result.output_directory))


def test_rate_limits_and_dropped_connections_are_retried(run, retry_delays):
    responses = [create_error_response(429, "slow down", Retry_After=7), create_error_response(503, "busy"), None]
    with run_chat_server(lambda request: responses.pop(0) if responses else respond_with_width(request)) as server:
        result = run(*get_chat_options(server, "--jobs", 1))
    assert (result.status, len(result.files)) == (0, 3)
    assert retry_delays == [7, pytest.approx(2.25, abs=0.25), pytest.approx(4.5, abs=0.5)]


@pytest.mark.parametrize(
    ("response", "message"),
    [
        (create_error_response(429, "slow down"), "429"),
        (create_error_response(429, "tomorrow", Retry_After=86400), "tomorrow"),
        (create_error_response(400, "no such thing"), "no such thing"),
        (None, "closed the connection"),
        (create_completion(None, refusal="I cannot"), "I cannot"),
        (create_completion("Part", "content_filter"), "content_filter"),
        ((200, b"<html>Sign in</html>", {"Content-Type": "text/html"}), "not a chat completion"),
        ((200, b'{"choices": [', {}), "not a chat completion"),
        ((200, {"choices": []}, {}), "not a chat completion"),
        pytest.param("timeout", "--timeout", marks=pytest.mark.slow),
    ],
)
def test_a_failed_page_is_reported_and_retried_by_the_next_run(run, response, message):
    def handle_request(request):
        if request.image.width != 102 or is_recovered:
            return respond_with_width(request)
        return request.wait_for_shutdown() and None if response == "timeout" else response

    is_recovered = False
    with run_chat_server(handle_request) as server:
        result = run(*get_chat_options(server, "--timeout", 2))
        assert (result.status, sorted(result.files)) == (1, ["p1.md", "p3.md"])
        assert "p2: " in result.stderr and message in result.stderr and message in result.pages["p2"]["error"]
        is_recovered = True
        server.requests.clear()
        result = run(*get_chat_options(server))
    assert (result.status, len(result.files), len(server.requests)) == (0, 3, 1)


@pytest.mark.parametrize(
    "response",
    [
        create_error_response(401, "who?"),
        create_error_response(404, "no model"),
        create_error_response(429, "pay", "insufficient_quota"),
    ],
)
def test_an_error_that_affects_every_page_stops_the_run(run, response):
    with run_chat_server(lambda request: response) as server:
        result = run(*get_chat_options(server, "--jobs", 1))
    assert (result.status, result.files, len(server.requests)) == (1, {}, 1)


def test_an_endpoint_that_is_down_is_reported_without_retries(run, retry_delays):
    with socket.socket() as unused_socket:
        unused_socket.bind(("127.0.0.1", 0))
        result = run(
            "--engine", "chat", "--model", "m", "--base-url", f"http://127.0.0.1:{unused_socket.getsockname()[1]}"
        )
    assert (result.status, retry_delays) == (1, [])
    assert "cannot connect to" in result.stderr


def test_a_cut_off_answer_is_kept_flagged_and_requested_again_with_another_limit(run):
    def handle_request(request):
        is_truncated = request.image.width == 102 and request.body["max_tokens"] < 100
        return create_completion("կես", "length") if is_truncated else create_completion("ամբողջ")

    with run_chat_server(handle_request) as server:
        for _ in range(2):
            result = run(*get_chat_options(server, "--max-tokens", 10))
            assert (result.status, result.files["p2.md"], result.pages["p2"]["cut_off"]) == (0, "կես", True)
            assert "p2: the answer was cut off" in result.stderr
        result = run(*get_chat_options(server, "--max-tokens", 100))
    assert (result.files["p2.md"], result.stderr, len(server.requests)) == ("ամբողջ", "", 4)


@pytest.mark.parametrize(
    "response",
    [
        (413, b"<html>Request Entity Too Large</html>", {"Content-Type": "text/html"}),
        (400, {"error": {"message": "Provider returned error", "metadata": {"raw": "image is too large"}}}, {}),
        create_error_response(400, "image exceeds 5 MB maximum"),
        create_error_response(400, "At least one of the image dimensions exceed max allowed size"),
    ],
)
def test_a_scan_that_is_too_large_is_reduced_and_that_is_recorded(run, scans, response):
    Image.new("RGB", (1600, 800)).save(scans / "p2.png")
    with run_chat_server(
        lambda request: response if request.image.width > 1000 else respond_with_width(request)
    ) as server:
        result = run(*get_chat_options(server))
    assert (result.status, result.files["p2.md"]) == (0, "էջ 900")
    assert [page["reduced_to"] for page in result.pages.values()] == [None, [900, 450], None]
    assert "p2: the scan was reduced from 1600 × 800 to 900 × 450" in result.stderr


def test_max_side_and_a_prompt_file(run, tmp_path):
    (tmp_path / "prompt.txt").write_text("Կարդա։\n", "utf-8-sig")
    with run_chat_server(respond_with_width) as server:
        result = run(*get_chat_options(server, "--max-side", 102, "--prompt-file", tmp_path / "prompt.txt"))
    assert list(map(result.files.get, sorted(result.files))) == ["էջ 101", "էջ 102", "էջ 102"]
    assert {request.prompt for request in server.requests} == {"Կարդա։"}


def test_a_reasoning_model_gets_the_parameters_that_it_takes(run):
    def handle_request(request):
        unsupported = [name for name in ("max_tokens", "temperature") if name in request.body]
        if unsupported:
            return create_error_response(
                400, f"Unsupported parameter: '{unsupported[0]}' is not supported with this model."
            )
        return create_completion(str(request.body["max_completion_tokens"]))

    with run_chat_server(handle_request) as server:
        result = run(*get_chat_options(server, "--max-tokens", 50))
    assert (result.files["p1.md"], result.pages["p1"]["temperature"]) == ("50", None)


@pytest.mark.slow
def test_ctrl_c_does_not_wait_for_a_pending_request(scans, tmp_path):
    request_received = threading.Event()

    def block_request(request):
        request_received.set()
        request.wait_for_shutdown()

    with run_chat_server(block_request) as server:
        command = build_command_line(
            "run", "--images", scans, "--output-dir", tmp_path / "out", *get_chat_options(server)
        )
        with subprocess.Popen(command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as process:
            assert request_received.wait(60)
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 130
