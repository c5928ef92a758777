"""Chromium, driven over its debugging pipe: real keys, real time, and no network."""

import json
import os
import shutil
import subprocess
from contextlib import contextmanager

import pytest
from manual import chromium

KEYS = {"Tab": 9, "Enter": 13, "End": 35, "Home": 36, "ArrowLeft": 37, "ArrowRight": 39}
UNTIL = """new Promise((done, fail) => {
  setTimeout(() => fail(new Error("it never came true")), 60000);
  const look = () => { const value = %s; value ? done(value) : setTimeout(look, 20); };
  look();
})"""


class Tab:
    def __init__(self, process):
        self._process, self._session, self._sent, self._unread = process, {}, 0, b""
        self.requests = []
        target = self._call("Target.createTarget", url="about:blank")
        self._session = self._call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Network"):
            self._call(f"{domain}.enable")
        self._call("Emulation.setFocusEmulationEnabled", enabled=True)

    def _send(self, method, **params):
        self._sent += 1
        message = {"id": self._sent, "method": method, "params": params, **self._session}
        os.write(self._process.stdin.fileno(), json.dumps(message).encode() + b"\0")

    def _wait(self, key, value):
        while True:
            while b"\0" not in self._unread:
                self._unread += os.read(self._process.stdout.fileno(), 1 << 16) or pytest.fail(
                    "Chromium has quit."
                )
            text, self._unread = self._unread.split(b"\0", 1)
            message = json.loads(text)
            if message.get("method") == "Network.requestWillBeSent":
                self.requests.append(message["params"]["request"]["url"])
            if message.get(key) == value:
                return message

    def _call(self, method, **params):
        self._send(method, **params)
        return self._wait("id", self._sent)["result"]

    def open(self, address, width=390):
        size = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        self._call("Emulation.setDeviceMetricsOverride", **size)
        self._send("Page.navigate", url=address)
        self._wait("method", "Page.loadEventFired")

    def value(self, code):
        answer = self._call(
            "Runtime.evaluate", expression=code, awaitPromise=True, returnByValue=True
        )
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def until(self, code):
        return self.value(UNTIL % code)

    def press(self, key):
        text = {"text": "\r"} if key == "Enter" else {}
        for kind in ("keyDown", "keyUp"):
            self._call(
                "Input.dispatchKeyEvent",
                type=kind,
                key=key,
                windowsVirtualKeyCode=KEYS[key],
                **text,
            )


@contextmanager
def browser(folder):
    if not shutil.which("chromium"):
        pytest.skip("needs chromium")
    command = chromium(folder, "--remote-debugging-pipe", "--host-resolver-rules=MAP * ~NOTFOUND")
    command.remove("--allow-file-access-from-files")  # a reader's browser has no such leave
    piped = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", *command]
    with subprocess.Popen(piped, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            yield Tab(process)
        finally:
            process.terminate()
