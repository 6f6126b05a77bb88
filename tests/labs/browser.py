"""Headless Chromium, which notes every request and error of the pages that it opens."""

import base64
import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from selenium import webdriver
from selenium.webdriver.chrome.service import Service

from .isolation import require_isolation
from .process import LabError

_FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--no-proxy-server",
          "--disable-background-networking", "--disable-component-update", "--disable-sync",
          "--disable-dev-shm-usage"]


def _program(name: str) -> str:
    path = shutil.which(name)
    if not path:
        raise LabError(f"{name} is not installed: run scripts/setup test")
    return path


class Browser:
    """`with Browser() as browser:` has one window. `driver` is Selenium's, which lacks annotations."""

    def __init__(self, width: int = 1280, height: int = 900) -> None:
        self._size = f"--window-size={width},{height}"

    def __enter__(self) -> "Browser":
        require_isolation()
        with ExitStack() as self._cleanup:
            profile = self._cleanup.enter_context(
                tempfile.TemporaryDirectory(prefix="browser-", ignore_cleanup_errors=True))
            options: Any = webdriver.ChromeOptions()
            options.binary_location = _program("chromium")
            # Chromium refuses to start as root with its sandbox on.
            as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
            for flag in (*_FLAGS, *as_root, self._size, f"--user-data-dir={profile}"):
                options.add_argument(flag)
            options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
            options.ignore_local_proxy_environment_variables()
            self.driver: Any = webdriver.Chrome(service=Service(_program("chromedriver")), options=options)
            self._cleanup.callback(self.driver.quit)
            self._cleanup = self._cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def open(self, path: Path) -> None:
        self.driver.get("about:blank")
        self.messages()
        self.requests()
        self.driver.get(path.as_uri())

    def open_cleanly(self, path: Path) -> None:
        """The same, and checks that it parses, logs nothing and asks for nothing."""
        self.open(path)
        assert self.requests() == [path.as_uri()]
        assert self.messages() == []
        assert self.find("parsererror") == []

    @contextmanager
    def emulating(self, *, width: int = 1280, dark: bool = False, media: str = "screen") -> Iterator[None]:
        """A window can be no narrower than 500 pixels, so the page is told that it is."""
        command = self.driver.execute_cdp_cmd
        command("Emulation.setDeviceMetricsOverride",
                {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False})
        scheme = {"name": "prefers-color-scheme", "value": "dark" if dark else "light"}
        command("Emulation.setEmulatedMedia", {"media": media, "features": [scheme]})
        try:
            yield
        finally:
            command("Emulation.setEmulatedMedia", {"media": "", "features": []})
            command("Emulation.clearDeviceMetricsOverride", {})

    def pdf(self, *, backgrounds: bool = False) -> bytes:
        """As a print dialog makes it, where backgrounds are off unless the user asks for them."""
        printed = self.driver.execute_cdp_cmd("Page.printToPDF", {"printBackground": backgrounds})
        return base64.b64decode(printed["data"])

    def each(self, selector: str, expression: str) -> list[Any]:
        """The value of a JavaScript expression for each such element, which it calls `node`."""
        script = f"return Array.from(document.querySelectorAll(arguments[0]), (node) => {expression})"
        return list(self.driver.execute_script(script, selector))

    def press(self, *keys: str) -> None:
        """They go to whatever has the focus."""
        actions: Any = webdriver.ActionChains
        actions(self.driver).send_keys(*keys).perform()

    def find(self, selector: str) -> list[Any]:
        return list(self.driver.find_elements("css selector", selector))

    def type_into(self, selector: str, text: str) -> None:
        """Clicks first: in an SVG document the driver cannot focus an element by itself."""
        actions: Any = webdriver.ActionChains
        actions(self.driver).click(self.find(selector)[0]).send_keys(text).perform()

    def texts(self, selector: str) -> list[str]:
        """The text of each such element, shown or not."""
        return self.each(selector, "node.textContent")

    def messages(self) -> list[str]:
        """What the console has shown since the last look, script and policy errors included."""
        return [entry["message"] for entry in self.driver.get_log("browser")]

    def requests(self) -> list[str]:
        """The URLs asked for since the last look, but for those that hold their own data."""
        events = [json.loads(entry["message"])["message"] for entry in self.driver.get_log("performance")]
        urls = [event["params"]["request"]["url"] for event in events
                if event["method"] == "Network.requestWillBeSent"]
        return [url for url in urls if not url.startswith("data:")]
