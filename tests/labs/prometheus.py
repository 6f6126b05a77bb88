"""The distribution's Prometheus, with the configuration and rules that rpcscope ships."""

import json
import re
import shutil
import tempfile
import urllib.parse
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .isolation import require_isolation
from .paths import SOURCE
from .process import background, wait_until
from .serve import fetch

SHIPPED = SOURCE / "docs" / "prometheus"
_ADDRESS = "127.0.0.1:9090"


def api(path: str, **parameters: str) -> Any:
    return json.loads(fetch(f"http://{_ADDRESS}/api/v1/{path}?{urllib.parse.urlencode(parameters)}"))["data"]


def query(expression: str) -> list[float]:
    return [float(series["value"][1]) for series in api("query", query=expression)["result"]]


def example_queries() -> list[str]:
    return re.findall(r"```promql\n(.*?)```", (SHIPPED / "queries.md").read_text(), re.DOTALL)


def _is_ready() -> bool:
    try:
        return bool(fetch(f"http://{_ADDRESS}/-/ready"))
    except OSError:
        return False


@contextmanager
def running(*targets: str) -> Iterator[None]:
    """Only the list of targets and the intervals differ from what is shipped."""
    require_isolation()
    with tempfile.TemporaryDirectory(prefix="prometheus-") as temporary:
        directory = Path(shutil.copytree(SHIPPED, Path(temporary, "etc")))
        config = directory / "prometheus.yml"
        config.write_text(config.read_text().replace("_interval: 15s", "_interval: 1s"))
        (directory / "rpcscope-targets.yml").write_text(json.dumps([{"targets": targets}]))
        with background("prometheus", f"--config.file={config}", f"--storage.tsdb.path={temporary}/data",
                        f"--web.listen-address={_ADDRESS}", "--log.level=warn"):
            wait_until(_is_ready, "Prometheus to start")
            yield
