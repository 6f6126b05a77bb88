"""libnfs's command-line tools: a real client that needs nothing of the kernel."""

from pathlib import Path

from .isolation import require_isolation
from .process import run


def url(path: str, version: int = 3) -> str:
    require_isolation()
    return f"nfs://127.0.0.1{path}?version={version}"


def upload(source: Path, path: str) -> None:
    """Always over NFSv3: libnfs 4.0 cannot write more than about 100 KB over v4."""
    run("nfs-cp", source, url(path))


def download(path: str, destination: Path, version: int = 3) -> None:
    run("nfs-cp", url(path, version), destination)


def list_directory(path: str, version: int = 3) -> list[str]:
    return [line.split()[-1] for line in run("nfs-ls", url(path, version)).splitlines()]
