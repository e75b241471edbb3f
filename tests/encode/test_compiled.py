import pickle
import shutil
import subprocess
import sys
from functools import cache

import numpy as np
import pytest

from fewtag.core.errors import FewtagError
from fewtag.core.progress import Progress
from fewtag.encode.neural.runtime import compiled
from fewtag.encode.neural.runtime.graph import Graph
from fewtag.encode.neural.runtime.openvino_graph import OpenVinoGraph
from fewtag.encode.neural.runtime.session import OnnxSession, OpenVinoSession
from fewtag.encode.registry import open_encoder
from tests.encode.tiny_models import cosines

pytestmark = pytest.mark.usefixtures("own_cache")
OPENVINO = compiled._openvino_version()
NO_OPENVINO = """
from fewtag.encode.neural.runtime import compiled
compiled._openvino_version = lambda: None
"""


@pytest.fixture(scope="module", autouse=True)
def on_onnx_runtime():
    """Both runtimes' graphs are kept by the same code, and OpenVINO takes longer to load one."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(compiled, "_openvino_version", lambda: None)
        patch.setattr(compiled, "_machine", cache(compiled._machine.__wrapped__))
        yield


def spoil(monkeypatch, *number_types):
    """Stand in for a CPU on which these number types give wrong products."""
    quantise = Graph._quantise

    def wrongly(self, weight):
        integers, scales = quantise(self, weight)
        return (-integers if self.number_type in number_types else integers), scales

    monkeypatch.setattr(Graph, "_quantise", wrongly)


@pytest.mark.parametrize(("spoiled", "chosen"), [(["int8"], "int7"), (["int8", "int7"], "float32")])
def test_an_inaccurate_number_type_is_passed_over(open_tiny, monkeypatch, heard, spoiled, chosen):
    monkeypatch.setattr(compiled, "_openvino_version", lambda: OPENVINO)
    spoil(monkeypatch, *spoiled)
    assert open_tiny().key.endswith(chosen)
    assert ("runs in float32" in heard.notes[-1]) == (chosen == "float32")


@pytest.mark.skipif(not OPENVINO, reason="needs OpenVINO and AVX-512 VNNI")
@pytest.mark.parametrize("fault", ["absent", "fails", "fails later", "inaccurate"])
def test_onnx_runtime_stands_in_for_openvino_and_keeps_the_cached_vectors(
    open_tiny, monkeypatch, tmp_path, pictures, fault
):
    def fail(*_):
        raise RuntimeError("this CPU is not supported")

    monkeypatch.setattr(compiled, "_openvino_version", lambda: OPENVINO)
    first = open_tiny()
    vectors = first.encode(pictures)
    assert isinstance(first._session, OpenVinoSession)
    if fault != "fails later":
        monkeypatch.setenv("FEWTAG_CACHE", str(tmp_path / "another machine"))
    if fault == "absent":
        monkeypatch.setattr(compiled, "_openvino_version", lambda: None)
    elif fault.startswith("fails"):
        monkeypatch.setattr(compiled, "OpenVinoSession", fail)
    else:
        monkeypatch.setattr(OpenVinoGraph, "gelu", lambda self, x, exact: self.op("Neg", x))
    second = open_tiny()
    assert isinstance(second._session, OnnxSession)
    assert second.key == first.key
    assert cosines(second.encode(pictures), vectors).min() > 0.99


def test_a_worker_that_cannot_keep_the_number_type_refuses(
    open_tiny, monkeypatch, tmp_path, pictures
):
    sent = pickle.dumps(open_tiny())
    monkeypatch.setenv("FEWTAG_CACHE", str(tmp_path / "the worker's cache"))
    spoil(monkeypatch, "int8")
    with pytest.raises(FewtagError, match=r"not accurate in int8.*--dtype float32"):
        pickle.loads(sent).encode(pictures)


def test_each_machine_checks_once_and_shares_the_graph(open_tiny, own_cache, monkeypatch, heard):
    open_tiny()
    (graph,) = own_cache.glob("encoders/*/*.onnx")
    written = graph.stat().st_mtime_ns
    open_tiny()
    assert len(heard.notes) == 1
    monkeypatch.setattr(compiled, "_machine", lambda: "another machine")
    open_tiny()
    assert len(heard.notes) == 2
    assert graph.stat().st_mtime_ns == written


@pytest.fixture(scope="module")
def undamaged(tiny_siglip, pictures, tmp_path_factory):
    """A cache with the compiled graph, and the vector that it gives."""
    folder = tmp_path_factory.mktemp("undamaged")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FEWTAG_CACHE", str(folder))
        options = {"device": "cpu", "model_folder": tiny_siglip, "progress": Progress()}
        return folder, open_encoder("siglip2", **options).encode(pictures[:1])


@pytest.fixture
def expected(undamaged, own_cache):
    """That vector, with a copy of that cache in place."""
    folder, vector = undamaged
    shutil.copytree(folder, own_cache)
    return vector


@pytest.mark.parametrize("damage", ["flipped", "cut", "gone"])
@pytest.mark.parametrize("files", ["int8*.onnx", "int8*.weights", "int8*.json", "*.*"])
def test_a_damaged_graph_is_compiled_again(open_tiny, own_cache, pictures, expected, files, damage):
    damaged = list(own_cache.glob(f"encoders/siglip2-*/{files}"))
    assert damaged
    for file in damaged:
        content = bytearray(file.read_bytes())
        content[len(content) * 3 // 4] ^= 0x40
        file.write_bytes(content if damage == "flipped" else content[: len(content) // 2])
        if damage == "gone":
            file.unlink()
    assert np.array_equal(open_tiny().encode(pictures[:1]), expected)


def test_a_kill_while_compiling_costs_only_time(
    open_tiny, tiny_siglip, own_cache, pictures, expected
):
    (weights,) = own_cache.glob("encoders/*/int8*.weights")
    whole = weights.stat().st_size
    weights.unlink()
    script = f"""{NO_OPENVINO}
import psutil
from pathlib import Path
from fewtag.core.progress import Progress
from fewtag.encode.registry import open_encoder
from fewtag.encode.neural.runtime.graph import Graph

Graph.linear_after_gelu = lambda *_: psutil.Process().kill()
folder = Path({str(tiny_siglip)!r})
open_encoder("siglip2", device="cpu", model_folder=folder, progress=Progress())._session
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode != 0
    assert 0 < weights.stat().st_size < whole
    assert np.array_equal(open_tiny().encode(pictures[:1]), expected)


def test_two_processes_can_compile_at_once(tiny_siglip, own_cache):
    script = f"""{NO_OPENVINO}
import sys
from pathlib import Path
from PIL import Image
from fewtag.core.progress import Progress
from fewtag.encode.registry import open_encoder
from fewtag.encode.neural.runtime import graph, session

class Printer(Progress):
    note = staticmethod(print)

print("ready", flush=True)
sys.stdin.readline()
folder = Path({str(tiny_siglip)!r})
encoder = open_encoder("siglip2", device="cpu", model_folder=folder, progress=Printer())
print(encoder.encode([Image.new("RGB", (9, 9))]).tolist())
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    both = [subprocess.Popen([sys.executable, "-c", script], **pipes) for _ in range(2)]
    assert [process.stdout.readline() for process in both] == ["ready\n"] * 2
    for process in both:
        print(file=process.stdin, flush=True)
    first, second = (process.communicate()[0].splitlines() for process in both)
    assert [process.returncode for process in both] == [0, 0]
    assert first[-1] == second[-1]
    assert sum("Preparing" in line for line in first + second) == 1


@pytest.mark.parametrize(("number_type", "error"), [("int8", 0.02), ("int7", 0.04)])
def test_neighbouring_weights_cannot_overflow_sixteen_bits(tmp_path, number_type, error):
    weight = np.random.default_rng(0).uniform(-1, 1, (200, 64)).astype(np.float32)
    weight[0], weight[1] = 0, -3
    integers, scales = Graph(tmp_path / "graph.onnx", number_type)._quantise(weight)
    for side in (np.maximum(integers, 0), np.minimum(integers, 0)):
        assert 255 * np.abs(side[::2].astype(int) + side[1::2]).max() < 2**15
    assert np.abs((integers * scales).T - weight)[2:].max() < error
