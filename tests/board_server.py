"""Runs the leaderboard in a subprocess, on a loopback port."""

import base64
import hashlib
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.request import urlopen

import psutil
from gradio_client import Client
from itsdangerous import TimestampSigner

from polling import wait_until

ACOPBENCH_COMMAND = [sys.executable, "-c", "import sys; from acopbench.cli import main; sys.exit(main())"]
SPACE_ENVIRONMENT = {
    "SYSTEM": "spaces",
    "SPACE_ID": "org/acopbench-leaderboard",
    "OAUTH_CLIENT_ID": "id",
    "OAUTH_CLIENT_SECRET": "the tests' own secret",
    "OAUTH_SCOPES": "openid profile",
    "OPENID_PROVIDER_URL": "http://127.0.0.1:9",
}


@contextmanager
def run_server(command, directory, port=0, **environment):
    """Yields the app's URL. On exit, kills the server and its children without a graceful shutdown."""
    with socket.create_server(("127.0.0.1", port)) as probe_socket:
        port = probe_socket.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as temporary_directory,
        Path(temporary_directory, "log").open("w") as log,
    ):
        environment = os.environ | {"GRADIO_SERVER_PORT": str(port), "TMPDIR": temporary_directory} | environment
        process = psutil.Popen(command, cwd=directory, env=environment, stdout=log, stderr=subprocess.STDOUT)
        try:
            wait_until(lambda: process.poll() is not None or "The leaderboard is at" in Path(log.name).read_text())
            urlopen(url).close()
            yield url
        finally:
            with suppress(psutil.NoSuchProcess):
                for target_process in [process, *process.children(recursive=True)]:
                    with suppress(psutil.NoSuchProcess):
                        target_process.kill()
            process.wait()
            print(Path(log.name).read_text())


def start_space(hub, directory, **environment):
    """Serves a copy of the Space's files from `directory`. Its packages precede the installed ones in `sys.path`."""
    for path, data in hub.get_repo(SPACE_ENVIRONMENT["SPACE_ID"], "space").files.items():
        (directory / path).parent.mkdir(parents=True, exist_ok=True)
        (directory / path).write_bytes(data)
    caches = {"ACOPBENCH_CACHE": str(directory / ".cache"), "HF_HOME": str(directory / ".hf")}
    return run_server([sys.executable, "app.py"], directory, **SPACE_ENVIRONMENT, **caches, **environment)


def create_session_cookie(name):
    """The cookie that Gradio sets after a login, signed with the secret that the test gave the Space."""
    user = {"name": name, "preferred_username": name, "profile": "", "picture": ""}
    info = {"userinfo": user, "access_token": "a", "scope": "openid profile", "expires_at": time.time() + 3600}
    signer = TimestampSigner(hashlib.sha256(f"{SPACE_ENVIRONMENT['OAUTH_CLIENT_SECRET']}-v4".encode()).hexdigest())
    return signer.sign(base64.b64encode(json.dumps({"oauth_info": info}).encode())).decode()


def create_client(url, **options):
    return Client(url, verbose=False, analytics_enabled=False, token=False, **options)


def wait_for_result(api, entry_id):
    """Waits until the entry is scored, and returns its ranking row."""
    return wait_until(lambda: api.predict(entry_id, api_name="/status")["result"])
