"""A Label Studio server of our own, on loopback, that sends nothing anywhere."""

import os
import secrets
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from xml.sax.saxutils import quoteattr

import httpx

PROGRAM = Path(os.environ.get("LABEL_STUDIO", ".venv-label-studio/bin/label-studio")).absolute()
_STARTING_SECONDS = 900  # The first start builds its database.
_QUIET = {
    "COLLECT_ANALYTICS": "false",
    "LATEST_VERSION_CHECK": "false",
    "FEATURE_FLAGS_OFFLINE": "true",
    "SENTRY_DSN": "",
    "FRONTEND_SENTRY_DSN": "",
}


@contextmanager
def serving(document_root: Path, data: Path) -> Iterator[httpx.Client]:
    """A client that is logged in. The server ends with the block."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    token = secrets.token_hex(20)
    command = [
        *(PROGRAM, "start", "--no-browser", "--internal-host", "127.0.0.1", "--port", str(port)),
        *("--data-dir", data, "--username", "owner@localhost.test", "--password", token),
        *("--user-token", token, "--enable-legacy-api-token"),
    ]
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    environment |= _QUIET | {
        "LABEL_STUDIO_BASE_DATA_DIR": str(data),
        "LABEL_STUDIO_LOCAL_FILES_SERVING_ENABLED": "true",
        "LABEL_STUDIO_LOCAL_FILES_DOCUMENT_ROOT": str(document_root),
    }
    with (data / "server.log").open("wb") as log:
        server = subprocess.Popen(command, cwd=data, env=environment, stdout=log, stderr=log)
    try:
        with httpx.Client(
            base_url=f"http://127.0.0.1:{port}",
            headers={"Authorization": f"Token {token}"},
            timeout=120,
            trust_env=False,
        ) as client:
            _wait_for(client, server, data / "server.log")
            client.event_hooks["response"] = [_raise_on_failure]
            yield client
    finally:
        server.kill()
        server.wait()


def new_project(client: httpx.Client, control: str, tags: list[str], folder: Path) -> int:
    """A project that is set up as the manual says, with `Choices` or `RectangleLabels`."""
    entry = "Choice" if control == "Choices" else "Label"
    entries = "".join(f"<{entry} value={quoteattr(tag)}/>" for tag in tags)
    config = (
        f'<View><Image name="image" value="$image"/>'
        f'<{control} name="tags" toName="image" choice="multiple">{entries}</{control}></View>'
    )
    project = client.post("/api/projects/", json={"title": control, "label_config": config}).json()
    client.post("/api/storages/localfiles/", json={"project": project["id"], "path": str(folder)})
    return project["id"]


def export(client: httpx.Client, project: int, kind: str, path: Path) -> Path:
    options = {"exportType": kind, "download_all_tasks": "true"}
    path.write_bytes(client.get(f"/api/projects/{project}/export", params=options).content)
    return path


def _wait_for(client: httpx.Client, server: subprocess.Popen[bytes], log: Path) -> None:
    deadline = time.monotonic() + _STARTING_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            if client.get("/health").is_success:
                return
        time.sleep(1)
    raise RuntimeError(f"Label Studio did not start:\n{log.read_text()[-3000:]}")


def _raise_on_failure(response: httpx.Response) -> None:
    if response.is_error:
        raise RuntimeError(f"{response.url}: {response.status_code} {response.read()[:2000]!r}")
