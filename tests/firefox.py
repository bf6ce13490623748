"""Headless Firefox for tests, driven through WebDriver BiDi, which needs no separate driver."""

import json
import re
import shutil
import subprocess
from itertools import count

import pytest

OFFLINE_PREFERENCES = {"network.dns.disabled": True, "network.proxy.type": 0, "network.trr.mode": 5}


class FirefoxTab:
    def __init__(self, socket):
        self._socket, self._ids = socket, count(1)
        self.errors = []
        self._send_command("session.new", capabilities={})
        self._send_command("session.subscribe", events=["log.entryAdded"])
        self._context = self._send_command("browsingContext.create", type="tab")["context"]

    def goto(self, url):
        self._send_command("browsingContext.navigate", context=self._context, url=url, wait="complete")

    def wait_until(self, expression):
        """Poll `expression` until it is truthy and return its value. The timeout is 10 seconds."""
        script = f"""(async () => {{
            for (let i = 0; i < 200 && !({expression}); i++) await new Promise(resolve => setTimeout(resolve, 50));
            return JSON.stringify(({expression}) ?? null);
        }})()"""
        response = self._send_command(
            "script.evaluate", expression=script, target={"context": self._context}, awaitPromise=True
        )
        assert response["type"] == "success", response
        value = json.loads(response["result"]["value"])
        assert value, expression
        return value

    def _send_command(self, method, **params):
        command_id = next(self._ids)
        self._socket.send(json.dumps({"id": command_id, "method": method, "params": params}))
        while (message := json.loads(self._socket.recv(60))).get("id") != command_id:
            if message["params"]["level"] == "error":
                self.errors.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]


@pytest.fixture
def firefox(tmp_path):
    client = pytest.importorskip("websockets.sync.client")
    if not (path := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("Firefox is not on PATH")
    preferences = (
        f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in OFFLINE_PREFERENCES.items()
    )
    (tmp_path / "user.js").write_text("".join(preferences))
    command = [path, "--headless", "--no-remote", "--profile", tmp_path, "--remote-debugging-port", "0"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = next(filter(None, (re.search(r"ws://127\.0\.0\.1:\d+", line) for line in process.stderr)))[0]
            with client.connect(f"{address}/session", proxy=None) as socket:
                yield FirefoxTab(socket)
        finally:
            process.terminate()
