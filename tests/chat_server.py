"""A mock OpenAI-compatible chat endpoint on loopback."""

import base64
import io
import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

from PIL import Image


def get_chat_options(server, *extra_arguments):
    return "--engine", "chat", "--base-url", server.url, "--model", "m", *extra_arguments


def create_completion(text, finish_reason="stop", model="served", output_tokens=3, **message):
    choice = {"index": 0, "finish_reason": finish_reason, "message": {"role": "assistant", "content": text, **message}}
    usage = {"prompt_tokens": 7, "completion_tokens": output_tokens, "total_tokens": 7 + output_tokens}
    return 200, {"id": "1", "object": "chat.completion", "model": model, "choices": [choice], "usage": usage}, {}


def create_error_response(status, message, code=None, **headers):
    return (
        status,
        {"error": {"message": message, "code": code}},
        {name.replace("_", "-"): value for name, value in headers.items()},
    )


@contextmanager
def run_chat_server(handle_request):
    """`handle_request` takes a request, and returns `(status, body, headers)`, or None to close the connection."""
    requests, shutdown_event = [], threading.Event()

    class ChatRequestHandler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            parts = {part["type"]: part[part["type"]] for part in body["messages"][0]["content"]}
            image = Image.open(io.BytesIO(base64.b64decode(parts["image_url"]["url"].partition("base64,")[2])))
            request = SimpleNamespace(
                path=self.path,
                headers=self.headers,
                body=body,
                image=image,
                prompt=parts["text"],
                wait_for_shutdown=shutdown_event.wait,
            )
            request.detail = parts["image_url"].get("detail")
            requests.append(request)
            if response := handle_request(request):
                status, content, headers = response
                data = content if isinstance(content, bytes) else json.dumps(content, ensure_ascii=False).encode()
                with suppress(ConnectionError):
                    self.send_response(status)
                    for name, value in {"Content-Type": "application/json", **headers}.items():
                        self.send_header(name, str(value))
                    self.send_header("Content-Length", str(len(data)))
                    self.end_headers()
                    self.wfile.write(data)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), ChatRequestHandler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield SimpleNamespace(url=f"http://127.0.0.1:{server.server_port}/v1", requests=requests)
        finally:
            shutdown_event.set()
            server.shutdown()
