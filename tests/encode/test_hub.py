"""Downloads, from a stand-in for the hub on loopback."""

import hashlib
import json
import os
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest.mock import Mock

import pytest
from huggingface_hub import constants, hf_api

from fewtag.core.errors import FewtagError, InputError
from fewtag.core.progress import Progress
from fewtag.encode.weights.hub import Published, download, fetch
from fewtag.encode.weights.snapshots import find_model

REVISION = "a" * 40
WEIGHTS = bytes(range(256)) * 12_000
FILES = {
    "config.json": b"{}",
    "preprocessor_config.json": b"{ }",
    "model.safetensors": WEIGHTS,
    "pytorch_model.bin": b"the same weights again",
    "modeling_custom.py": b"raise SystemExit",
}
MODEL = Published(
    "someone/model",
    REVISION,
    {"model.safetensors": (len(WEIGHTS), hashlib.sha256(WEIGHTS).hexdigest())},
)


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append(f"{self.command} {self.path}")
        name = self.path.partition("?")[0].rpartition("/")[2]
        listing = {
            "id": MODEL.repository,
            "siblings": [{"rfilename": n} for n in self.server.files],
        }
        content = json.dumps(listing).encode() if name == "model" else self.server.files.get(name)
        self.send_response(404 if content is None else 200)
        self.send_header("Content-Length", str(len(content or b"")))
        self.send_header("ETag", hashlib.sha256(name.encode()).hexdigest())
        self.send_header("X-Repo-Commit", REVISION)
        self.end_headers()
        return content or b""

    def do_GET(self):
        content = self.do_HEAD()
        self.wfile.write(content[: self.server.cut_at])
        if len(content) > self.server.cut_at:
            self.server.cut_at = 0
            self.server.when_cut()

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    server.files, server.requests, server.cut_at = dict(FILES), [], 10**9
    server.when_cut = lambda: None
    url = f"http://127.0.0.1:{server.server_port}"
    monkeypatch.setattr(constants, "ENDPOINT", url)
    monkeypatch.setattr(hf_api.api, "endpoint", url)
    template = url + "/{repo_id}/resolve/{revision}/{filename}"
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    monkeypatch.setattr(time, "sleep", lambda _: None)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def test_the_size_comes_before_any_request_and_later_runs_make_none(hub, heard, capfd):
    announce, asked_before = heard.note, []
    heard.note = lambda message: (asked_before.extend(hub.requests), announce(message))
    folder = fetch(MODEL, heard)
    assert (folder / "model.safetensors").read_bytes() == WEIGHTS
    assert "someone/model (3 MB)" in heard.notes[0]
    assert asked_before == []
    assert heard.done == heard.total == 3
    hub.requests.clear()
    assert fetch(MODEL, heard) == folder
    assert (hub.requests, len(heard.notes)) == ([], 1)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("content", [WEIGHTS[:1000], WEIGHTS[::-1]], ids=["cut", "altered"])
def test_a_damaged_download_is_replaced(hub, heard, content):
    (fetch(MODEL, heard) / "model.safetensors").write_bytes(content)
    assert (fetch(MODEL, heard) / "model.safetensors").read_bytes() == WEIGHTS


def test_a_download_that_breaks_off_succeeds_next_time(hub, heard):
    hub.cut_at = 1_000_000
    with pytest.raises(FewtagError, match="cannot download someone/model"):
        fetch(MODEL, heard)
    hub.cut_at = 10**9
    assert (fetch(MODEL, heard) / "model.safetensors").read_bytes() == WEIGHTS


def test_a_download_killed_halfway_succeeds_next_time(hub, heard, tmp_path):
    halfway, killed = threading.Event(), threading.Event()
    hub.cut_at, hub.when_cut = len(WEIGHTS) // 2, lambda: (halfway.set(), killed.wait(60))
    script = f"from fewtag.encode.weights.hub import *; fetch({MODEL!r}, Progress())"
    settings = {
        "HF_ENDPOINT": constants.ENDPOINT,
        "HF_HOME": str(tmp_path),
        "HF_HUB_CACHE": constants.HF_HUB_CACHE,
        "HF_HUB_OFFLINE": "0",
        "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1",
    }
    with subprocess.Popen([sys.executable, "-c", script], env=os.environ | settings) as process:
        reached = halfway.wait(60)
        process.kill()
    killed.set()
    hub.cut_at = 10**9
    assert reached
    assert list(tmp_path.rglob("*.incomplete"))
    assert (fetch(MODEL, heard) / "model.safetensors").read_bytes() == WEIGHTS


def test_ctrl_c_does_not_promise_that_the_download_goes_on(hub, heard):
    def interrupt(_):
        raise KeyboardInterrupt

    heard.advance = interrupt
    with pytest.raises(KeyboardInterrupt, match="download of someone/model will start again"):
        fetch(MODEL, heard)


def test_xet_counts_each_byte_once(heard, monkeypatch):
    reporting = pytest.importorskip("huggingface_hub.utils._xet_progress_reporting")

    def by_xet(repository, name, revision, tqdm_class):
        options = {"reconstruction_desc": name, "log_level": 0, "tqdm_class": tqdm_class}
        with reporting.XetDownloadProgressReporter(total=4_000_000, **options) as reporter:
            for done in 1_000_000, 4_000_000:
                report = Mock(total_bytes=4_000_000, total_bytes_completed=done)
                report.total_transfer_bytes_completed = done
                report.total_bytes_completion_rate = None
                report.total_transfer_bytes_completion_rate = None
                reporter.update_progress(report)
        return name

    monkeypatch.setattr("huggingface_hub.hf_hub_download", by_xet)
    download("someone/model", None, {"model.safetensors": 4_000_000}, heard)
    assert heard.done == heard.total == 4


def test_a_file_that_another_process_fetched_meanwhile_is_kept(hub, heard):
    heard.note = lambda _: fetch(MODEL, Progress())
    fetch(MODEL, heard)
    assert sum(request.startswith("GET /someone") for request in hub.requests) == 1


def test_other_bytes_than_the_published_are_refused(hub, heard):
    hub.files["model.safetensors"] = WEIGHTS[::-1]
    with pytest.raises(FewtagError, match="damaged on its way"):
        fetch(MODEL, heard)


def test_an_unreachable_hub_gives_one_line(hub, heard, capfd):
    hub.shutdown()
    hub.socket.close()
    with pytest.raises(FewtagError, match=r"^cannot download someone/model .*--model-folder$"):
        fetch(MODEL, heard)
    assert capfd.readouterr() == ("", "")


def test_any_model_comes_with_one_kind_of_weights_and_no_code(hub, heard):
    folder = find_model("someone/model", heard)
    assert {file.name for file in folder.iterdir()} == set(list(FILES)[:3])
    assert "(3 MB)" in heard.notes[0]
    hub.requests.clear()
    assert find_model("someone/model", heard) == folder
    assert hub.requests == []
    (folder / "model.safetensors").resolve().unlink()
    assert (find_model("someone/model", heard) / "model.safetensors").read_bytes() == WEIGHTS


def test_a_model_for_text_alone_is_not_downloaded(hub, heard):
    del hub.files["preprocessor_config.json"]
    with pytest.raises(InputError, match="not a transformers image model"):
        find_model("someone/model", heard)
    assert not heard.notes


def test_a_mistyped_name_or_folder_is_explained(hub, heard):
    with pytest.raises(FewtagError, match="someone/mdoel"):
        find_model("someone/mdoel", heard)
    with pytest.raises(InputError, match="neither a folder nor"):
        find_model("./no/such/folder", heard)
