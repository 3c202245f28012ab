"""One tab of headless Chromium, driven through the DevTools protocol on a pair of pipes."""

import base64
import json
import os
import select
import shutil
import subprocess
import tempfile
from pathlib import Path

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync", "--remote-debugging-pipe"),
    *(["--no-sandbox"] if os.geteuid() == 0 else []),  # It refuses to start as root with one.
]
DEADLINE_SECONDS = 120
WIDTH = 1200


class Browser:
    def __enter__(self):
        self.folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        # Chromium reads descriptor 3 and writes 4.
        command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >log 2>&1', "sh", CHROMIUM, *FLAGS]
        self.process = subprocess.Popen(
            [*command, f"--user-data-dir={self.folder.name}/data", "about:blank"],
            cwd=self.folder.name,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self.unread, self.events, self.calls, self.session = b"", [], 0, {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")
        self.call("Emulation.setDeviceMetricsOverride", width=WIDTH, height=900, deviceScaleFactor=1, mobile=False)
        return self

    def __exit__(self, *_exception):
        self.process.terminate()
        self.process.communicate()
        self.folder.cleanup()

    def receive(self):
        while b"\0" not in self.unread:
            ready, _, _ = select.select([self.process.stdout], [], [], DEADLINE_SECONDS)
            if not (more := ready and os.read(self.process.stdout.fileno(), 1 << 20)):
                raise RuntimeError(f"Chromium does not answer:\n{Path(self.folder.name, 'log').read_text()}")
            self.unread += more
        text, _, self.unread = self.unread.partition(b"\0")
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method, **parameters):
        self.calls += 1
        request = {"id": self.calls, "method": method, "params": parameters} | self.session
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        self.process.stdin.flush()
        while (reply := self.receive()).get("id") != self.calls:
            pass
        if "error" in reply or "exceptionDetails" in reply["result"]:
            raise RuntimeError(f"{request} failed: {reply}")
        return reply["result"]

    def seen(self, method):
        return [event["params"] for event in self.events if event["method"] == method]

    def open(self, path):
        self.events.clear()
        self.call("Page.navigate", url=Path(path).resolve().as_uri())
        while not self.seen("Page.loadEventFired"):
            self.receive()

    def faults(self):
        """The errors since the page was opened."""
        logged = [event for event in self.seen("Log.entryAdded") if event["entry"]["level"] == "error"]
        return self.seen("Runtime.exceptionThrown") + logged

    def requests(self):
        return [event["request"]["url"] for event in self.seen("Network.requestWillBeSent")]

    def evaluate(self, script):
        return self.call("Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True)["result"].get(
            "value"
        )

    def each(self, selector, function):
        return self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})].map({function})")

    def texts(self, selector):
        return self.each(selector, "node => node.innerText")

    def rows(self, selector):
        return self.each(f"{selector} tr", "row => [...row.cells].map(cell => cell.innerText)")

    def settle(self):
        self.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")

    def point(self, selector, across=0.5, down=0.5):
        """Moves the mouse to these fractions of an element's width and height."""
        scroll = "node => (node.scrollIntoView({block: 'center'}), node.getBoundingClientRect().toJSON())"
        [box] = self.each(selector, scroll)
        place = {"x": box["x"] + across * box["width"], "y": box["y"] + down * box["height"]}
        self.call("Input.dispatchMouseEvent", type="mouseMoved", **place)
        return place

    def click(self, selector, across=0.5, down=0.5):
        place = self.point(selector, across, down)
        for kind in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **place)

    def drag(self, selector, start, end):
        for kind, across in (("mousePressed", start), ("mouseReleased", end)):
            place = self.point(selector, across)
            self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **place)

    def prefer(self, scheme):
        self.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])
        self.settle()

    def screenshot(self, path):
        clip = {"x": 0, "y": 0, "width": WIDTH, "height": self.evaluate("document.body.offsetHeight"), "scale": 1}
        picture = self.call("Page.captureScreenshot", captureBeyondViewport=True, clip=clip)
        Path(path).write_bytes(base64.b64decode(picture["data"]))
