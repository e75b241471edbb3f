"""Compiles a tower into the cache, checks it against float32, and loads it."""

import json
import platform
import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from filelock import FileLock

from fewtag.core.errors import FewtagError
from fewtag.core.files import cache_folder, replacing
from fewtag.core.progress import Progress
from fewtag.encode.neural.runtime.graph import Graph
from fewtag.encode.neural.runtime.openvino_graph import OpenVinoGraph
from fewtag.encode.neural.runtime.quantisation import NumberType
from fewtag.encode.neural.runtime.session import GraphSession, OnnxSession, OpenVinoSession
from fewtag.encode.neural.runtime.tower import Tower
from fewtag.encode.weights.tensors import Weights

# Raise it with any change to the vectors beyond int8's rounding: it is part of each encoder's key.
RECIPE = 2
QUANTISED: tuple[NumberType, ...] = ("int8", "int7")
EXPECTED = "expected"


class Build(NamedTuple):
    """A graph for one library's kernels. Builds of one number type share their cached vectors."""

    number_type: NumberType
    openvino: bool = False

    @property
    def name(self) -> str:
        return self.number_type + "-openvino" * self.openvino

    @property
    def passing_errors(self) -> tuple[type[Exception], ...]:
        """Those that ONNX Runtime, which comes next, may not have."""
        return (ImportError, RuntimeError) if self.openvino else ()


class CompiledTower:
    """A tower's folder in the cache.

    For each build it holds a graph, its weights and a record, which is written last. The record
    has the files' checksum and, since machines may share a cache, each one's agreement.
    """

    def __init__(self, tower: Tower, weights: Weights) -> None:
        self.tower = tower
        self.weights = weights
        name = f"{tower.name}-{weights.identity}-{RECIPE}.{tower.revision}"
        self.folder = cache_folder() / "encoders" / name
        self.folder.mkdir(parents=True, exist_ok=True)
        self._lock = FileLock(self.folder / "lock")

    def fastest_faithful(self, progress: Progress) -> NumberType:
        """The first number type that agrees with float32 on this machine."""
        with self._lock:
            if _machine() not in self._record(self._builds("int8")[0])["agreement"]:
                progress.note(f"Preparing {self.tower.name} for this machine. This happens once.")
            for number_type in QUANTISED:
                if any(self.faithful_builds(number_type)):
                    return number_type
        progress.note(f"{self.tower.name} runs in float32: int8 is not accurate on this CPU.")
        return "float32"

    def faithful_builds(self, number_type: NumberType) -> Iterator[Build]:
        """The builds of this number type that agree with float32 here, quickest first."""
        for build in self._builds(number_type):
            if number_type == "float32" or self.agreement(build) >= self.tower.least_agreement:
                yield build

    def agreement(self, build: Build) -> float:
        """The mean cosine between this graph's vectors and float32's; measured once a machine."""
        with self._lock:
            if _machine() not in self._record(build)["agreement"]:
                agreement = self._measure_agreement(build)
                record = self._record(build)
                record["agreement"][_machine()] = agreement
                self._write_record(build, record)
            return self._record(build)["agreement"][_machine()]

    def load(self, number_type: NumberType) -> GraphSession:
        """The graph in a number type that may have been chosen on another machine."""
        for build in self.faithful_builds(number_type):
            with suppress(*build.passing_errors):
                return self.open(build)
        raise FewtagError(
            f"{self.tower.name} is not accurate in {number_type} on {platform.node()}: "
            "run fewtag itself on a machine of that kind, or pass --dtype float32"
        )

    def open(self, build: Build) -> GraphSession:
        path = self.folder / f"{build.name}.onnx"
        with self._lock:
            checksum = _checksum(path)
            if checksum is None or checksum != self._record(build)["checksum"]:
                self._compile(path, build)
        return OpenVinoSession(path) if build.openvino else OnnxSession(path)

    def _builds(self, number_type: NumberType) -> list[Build]:
        if number_type == "int8" and self.tower.fixed_scales and _openvino_version():
            return [Build(number_type, openvino=True), Build(number_type)]
        return [Build(number_type)]

    def _measure_agreement(self, build: Build) -> float:
        try:
            outputs = self.open(build).each(self.tower.samples(self.weights))
            found = np.stack([vector.ravel() for vector, *_ in outputs])
        except build.passing_errors:
            return 0.0
        return _mean_cosine(found, self._calibration()[EXPECTED])

    def _compile(self, path: Path, build: Build) -> None:
        ranges = {} if build.number_type == "float32" else self._calibration()
        graph = (OpenVinoGraph if build.openvino else Graph)(path, build.number_type)
        graph.save(*self.tower.build(graph, self.weights, ranges))
        agreement = self._record(build)["agreement"]
        self._write_record(build, {"checksum": _checksum(path), "agreement": agreement})

    def _calibration(self) -> dict[str, np.ndarray]:
        """The samples' float32 vectors, and the range of each watched value over them."""
        # A zip file, for its checksums.
        path = self.folder / "calibration.npz"
        try:
            with path.open("rb") as file:
                return dict(np.load(file))
        except Exception:  # Damage to its headers gives errors of many types.
            arrays: dict[str, Any] = self._calibrate(self.folder / "calibration.onnx")
        with replacing(path) as draft, draft.open("wb") as output:
            np.savez(output, **arrays)
        return arrays

    def _calibrate(self, path: Path) -> dict[str, np.ndarray]:
        graph = Graph(path, "float32")
        graph.save(self.tower.build(graph, self.weights, {})[0], *graph.watched.values())
        session = OnnxSession(path)
        vectors, summaries = [], []
        for sample in self.tower.samples(self.weights):
            vector, *watched = session.outputs(sample)
            vectors.append(vector.ravel())
            summaries.append([(x[0].mean(0), x[0].min(0), x[0].max(0)) for x in watched])
        del session
        path.unlink()
        path.with_suffix(".weights").unlink()

        arrays = {EXPECTED: np.stack(vectors)}
        for name, *per_sample in zip(graph.watched, *summaries, strict=True):
            means, lows, highs = np.stack(per_sample, axis=1)
            mean = means.mean(axis=0)
            arrays[name] = np.stack([mean, np.maximum(highs - mean, mean - lows).max(axis=0)])
        return arrays

    def _record(self, build: Build) -> dict[str, Any]:
        try:
            record = json.loads((self.folder / f"{build.name}.json").read_bytes())
            return {"checksum": record["checksum"], "agreement": record["agreement"]}
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            return {"checksum": None, "agreement": {}}

    def _write_record(self, build: Build, record: dict[str, Any]) -> None:
        with replacing(self.folder / f"{build.name}.json") as draft:
            draft.write_text(json.dumps(record), encoding="utf-8")


@cache
def _machine() -> str:
    libraries = f"onnxruntime {version('onnxruntime')} openvino {_openvino_version()}"
    return f"{platform.node()} {platform.machine()} {libraries}"


@cache
def _openvino_version() -> str | None:
    """None if it is not installed, or the CPU lacks VNNI: on AVX2 its products are the slower."""
    try:
        from numpy._core._multiarray_umath import __cpu_features__

        return version("openvino") if __cpu_features__.get("AVX512VNNI") else None
    except ImportError:
        return None


def _checksum(graph: Path) -> int | None:
    checksum = 0
    try:
        for path in (graph, graph.with_suffix(".weights")):
            with path.open("rb") as file:
                while chunk := file.read(1 << 20):
                    checksum = zlib.crc32(chunk, checksum)
    except FileNotFoundError:
        return None
    return checksum


def _mean_cosine(a: np.ndarray, b: np.ndarray) -> float:
    lengths = np.linalg.norm(a, axis=1) * np.linalg.norm(b, axis=1)
    return float(np.mean((a * b).sum(axis=1) / lengths))
