"""The model alone, beside OpenVINO and plain ONNX Runtime, on decoded photographs.

    python -m benchmarks.speed.encoding_runtimes [--images 32]

Every contender runs on one thread, which is how each gets the most from a core. They take turns,
a few images at a time, and are timed by CPU time, so that other work touches all alike.
"""

import argparse
import os
import time
import warnings

import numpy as np
from PIL import Image

from benchmarks.accuracy.cases import print_header, print_row
from benchmarks.common import DATA, RESULTS
from fewtag.core.progress import Progress
from fewtag.encode.neural.runtime.compiled import Build, CompiledTower
from fewtag.encode.neural.siglip2 import PIXELS
from fewtag.encode.registry import open_encoder
from fewtag.learn.space import unit_rows

CALIBRATION_IMAGES = 32
TURN = 4
EXPORTED = RESULTS / "encoding-peers" / "siglip2.onnx"
QUANTISED = EXPORTED.with_name("siglip2-nncf.xml")
# Both libraries take this to mean that no telemetry is to be sent.
os.environ.update(CI="true", NNCF_CI="1", ORT_DISABLE_TELEMETRY="1")


def squares(start, count):
    files = sorted((DATA / "coco256" / "images").rglob("*.jpg"))[start : start + count]
    return [PIXELS.square(Image.open(file).convert("RGB")) for file in files]


def pixel_values(square):
    return np.ascontiguousarray((square / np.float32(127.5) - 1).transpose(2, 0, 1)[None])


def exported():
    """transformers' image tower, as PyTorch exports it."""
    if not EXPORTED.exists():
        import torch

        from benchmarks.speed.encoding_peer import Peer

        EXPORTED.parent.mkdir(parents=True, exist_ok=True)
        model, example = Peer("siglip2").model, torch.zeros(2, 3, 224, 224)
        with warnings.catch_warnings(action="ignore"):
            axes = {"input_names": ["pixels"], "dynamic_axes": {"pixels": {0: "batch"}}}
            torch.onnx.export(model, (example,), EXPORTED, dynamo=False, **axes)
    return EXPORTED


def quantised():
    """By NNCF's defaults for a transformer, calibrated on photographs."""
    if not QUANTISED.exists():
        import nncf
        import openvino

        pictures = nncf.Dataset(squares(128, CALIBRATION_IMAGES), pixel_values)
        model = openvino.Core().read_model(exported())
        kind = nncf.ModelType.TRANSFORMER
        model = nncf.quantize(model, pictures, subset_size=CALIBRATION_IMAGES, model_type=kind)
        openvino.save_model(model, QUANTISED, compress_to_fp16=False)
    return QUANTISED


def on_openvino(path, batch=1, **settings):
    import openvino

    settings |= {"INFERENCE_NUM_THREADS": 1, "ENABLE_CPU_PINNING": False}
    model = openvino.Core().read_model(path)
    model.reshape([batch, 3, 224, 224])
    model = openvino.Core().compile_model(model, "CPU", settings)
    return in_batches(lambda values: model(values)[1], batch)


def on_onnx_runtime(path):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options)
    name = session.get_inputs()[0].name
    return in_batches(lambda values: session.run(None, {name: values})[1], 1)


def in_batches(run, batch):
    def encode(turn):
        values = np.concatenate([pixel_values(square) for square in turn])
        return np.concatenate([run(part) for part in np.split(values, len(turn) // batch)])

    return encode


def ours(name):
    return open_encoder(name, device="cpu", progress=Progress())


def ours_without_openvino():
    encoder = ours("siglip2")
    encoder._session = CompiledTower(encoder.tower, encoder._weights).open(Build("int8"))
    return encoder


def vectors_from(encoder):
    return lambda prepared: encoder.features(prepared, ()).vectors


def contenders():
    """The first gives the vectors that the others are compared with."""
    int8 = quantised()
    return {
        "ONNX Runtime, float32": on_onnx_runtime(exported()),
        "OpenVINO, float32": on_openvino(exported(), INFERENCE_PRECISION_HINT="f32"),
        "OpenVINO, bfloat16": on_openvino(exported(), INFERENCE_PRECISION_HINT="bf16"),
        "OpenVINO, int8 by NNCF": on_openvino(int8),
        f"The same, {TURN} images at once": on_openvino(int8, TURN),
        "`siglip2`": vectors_from(ours("siglip2")),
        "`siglip2` without OpenVINO": vectors_from(ours_without_openvino()),
        "`siglip2-fast`": vectors_from(ours("siglip2-fast")),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=32)
    pictures, encoders = squares(0, parser.parse_args().images // TURN * TURN), contenders()
    turns = [pictures[start : start + TURN] for start in range(0, len(pictures), TURN)]
    seconds, vectors = {name: [] for name in encoders}, {name: [] for name in encoders}
    for turn in [turns[0], *turns]:
        for name, encode in encoders.items():
            start = time.process_time()
            vectors[name].extend(unit_rows(encode(turn)))
            seconds[name].append(time.process_time() - start)
    exact, peer = next(iter(vectors.values())), np.array(seconds["OpenVINO, int8 by NNCF"])
    print_header("Runtime", "Images a second", "Times OpenVINO's int8", "Mean cosine", "Lowest")
    for name in encoders:
        # The first turn warms each one up.
        rate, ratio = TURN / np.median(seconds[name][1:]), np.median((peer / seconds[name])[1:])
        cosines = np.multiply(vectors[name], exact).sum(1)[TURN:]
        print_row(
            name, float(rate), f"{ratio:.2f}", f"{cosines.mean():.4f}", f"{cosines.min():.3f}"
        )


if __name__ == "__main__":
    main()
