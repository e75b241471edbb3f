"""Where one core's time goes in the int8 SigLIP 2 graph, beside that core's int8 peak.

python -m benchmarks.speed.encoding_profile
"""

import json
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np

from fewtag.core.progress import Progress
from fewtag.encode.neural import siglip2
from fewtag.encode.neural.runtime.compiled import CompiledTower
from fewtag.encode.neural.runtime.graph import Graph
from fewtag.encode.neural.runtime.session import OnnxSession, onnxruntime
from fewtag.encode.neural.weights import Weights

ROUNDS = 11
TOKENS, WIDTH, LAYERS = 196, 768, 12
# Multiply-adds in the four quantised layers of each block.
MODEL_PRODUCTS = LAYERS * TOKENS * 12 * WIDTH**2
PEAK_SHAPES = [(196, 768, 3072), (196, 3072, 768), (384, 768, 768), (768, 1536, 1536)]


def bare_product(folder, rows, inner, columns):
    """A session that does one int8 product and next to nothing else, and its input."""
    random = np.random.default_rng(0)
    graph = Graph(folder / f"{rows}-{inner}-{columns}.onnx", "int8")
    weights = random.integers(-63, 64, (inner, columns), np.int8)
    product = graph.op("MatMulInteger", graph.input(np.uint8, [1, rows, inner]), weights)
    graph.save(graph.op("CastLike", graph.tokens(product, 0, 1), np.float32(0)))
    return OnnxSession(graph.path), random.integers(0, 256, (1, rows, inner), np.uint8)


def median_seconds(cases):
    """By CPU time, and in turns, so that other work on the machine touches all alike."""
    seconds = np.empty((ROUNDS, len(cases)))
    for turn in range(ROUNDS):
        for index, (session, value, warm_up) in enumerate(cases):
            if warm_up:
                session.outputs(value)
            start = time.thread_time()
            session.outputs(value)
            seconds[turn, index] = time.thread_time() - start
    return np.median(seconds, axis=0)


def shares_by_operation(path, value, folder):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_profiling, options.profile_file_prefix = True, str(folder / "profile")
    session = onnxruntime.InferenceSession(path, options)
    for _ in range(ROUNDS):
        session.run(None, {"input": value})
    by_node = {}
    for event in json.loads(Path(session.end_profiling()).read_bytes()):
        if event["name"].endswith("kernel_time"):
            by_node.setdefault((event["args"]["op_name"], event["name"]), []).append(event["dur"])
    totals = Counter()
    for (operation, _), durations in by_node.items():
        totals[operation] += np.median(durations)
    return [(operation, spent / totals.total()) for operation, spent in totals.most_common(9)]


def main():
    weights = Weights(siglip2.PUBLISHED, None, Progress())
    towers = siglip2.Siglip2Encoder.tower, siglip2.TEXT_TOWER
    compiled = [CompiledTower(tower, weights) for tower in towers]
    cases = [(one.load("int8"), one.tower.samples(weights)[0], False) for one in compiled]
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        cases += [(*bare_product(Path(scratch), *shape), True) for shape in PEAK_SHAPES]
        image, text, *products = median_seconds(cases)
        shares = shares_by_operation(compiled[0].folder / "int8.onnx", cases[0][1], Path(scratch))
    peak = max(np.prod(PEAK_SHAPES, axis=1) / products)
    print(f"int8 peak: {peak / 1e9:.0f} billion multiply-adds a second")
    print(f"an image: {image * 1e3:.1f} ms; a text: {text * 1e3:.1f} ms")
    floor = MODEL_PRODUCTS / peak
    print(f"its int8 products at the peak: {floor * 1e3:.1f} ms, {floor / image:.0%} of the whole")
    for operation, share in shares:
        print(f"  {operation:26}{share:6.1%}")


if __name__ == "__main__":
    main()
