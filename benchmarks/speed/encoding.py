"""Folder to vectors, end to end, against the usual transformers pipeline on the same hardware.

    python -m benchmarks.speed.encoding corel|small|24mp [--encoder NAME] [--device cuda]

fewtag's time covers all that a second collection would cost: scanning, starting workers, loading
the model, hashing and storing. The peer's time starts with its model loaded and warm.
"""

import argparse
import os
import shutil
import tempfile
import time
from pathlib import Path

import joblib
import numpy as np
import psutil

from benchmarks.common import RESULTS
from benchmarks.speed.encoding_peer import Peer, cosines, random_siglip
from benchmarks.speed.encoding_photos import SIZES, photographs
from fewtag import Collection
from fewtag.core.progress import Progress
from fewtag.encode.neural import siglip2
from fewtag.encode.neural.devices import GPU_BATCH
from fewtag.encode.neural.runtime.samples import sample_pictures
from fewtag.encode.registry import open_encoder

CACHE = RESULTS / "encoding-cache"
MEMORY_SAMPLES = 8


class Stopwatch(Progress):
    def __init__(self):
        self.times, self.counts, self.worker_bytes = [], [], [0]

    def advance(self, steps):
        self.times.append(time.perf_counter())
        self.counts.append(steps)
        if len(self.times) <= MEMORY_SAMPLES:
            self.worker_bytes += [child.memory_info().rss for child in psutil.Process().children()]

    def steady_rate(self):
        """The slope of images against time, so without the start."""
        return np.polyfit(self.times, np.cumsum(self.counts), 1)[0]


def time_peer(peer, files, kind):
    cores = joblib.cpu_count()
    batch_size = 8 if kind == "24mp" else 16 if peer.device == "cpu" else GPU_BATCH
    peer.encode(files[:2])
    start = time.perf_counter()
    vectors = peer.encode(files, loaders=cores, batch_size=batch_size)
    return vectors, len(files) / (time.perf_counter() - start)


def time_fewtag(folder, options, scheduler):
    shutil.rmtree(CACHE / "vectors", ignore_errors=True)
    stopwatch, start = Stopwatch(), time.perf_counter()
    with (
        tempfile.TemporaryDirectory() as state,
        Collection(folder, state, progress=stopwatch, **options) as collection,
    ):
        collection.encode(scheduler=scheduler)
        vectors = np.array(collection.vectors()[1])
    return vectors, len(vectors) / (time.perf_counter() - start), stopwatch


def time_gpu_alone(encoder):
    prepared = [encoder.prepare(sample_pictures()[0])] * 32 * GPU_BATCH
    encoder.features(prepared[:GPU_BATCH], ())
    start = time.perf_counter()
    encoder.features(prepared, ())
    return len(prepared) / (time.perf_counter() - start)


def arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=["corel", *SIZES])
    parser.add_argument("--encoder", default="siglip2", help="a built-in one, or hf:siglip2")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--scheduler")
    parser.add_argument("--model-folder", type=Path)
    parser.add_argument("--random-weights", action="store_true", help="for SigLIP 2 with no hub")
    parser.add_argument("--images", type=int, default=128)
    parser.add_argument("--peer-images", type=int, default=32)
    return parser.parse_args()


def main():
    given = arguments()
    os.environ["FEWTAG_CACHE"] = str(CACHE)
    folder = photographs(given.kind, given.images)
    files = sorted(folder.iterdir())[: given.peer_images]
    megabytes = np.mean([file.stat().st_size for file in files]) / 1e6
    print(f"{given.kind}, {megabytes:.2f} MB a file; {given.encoder} on {given.device}", end=", ")
    print(f"{joblib.cpu_count()} cores")

    weights = random_siglip() if given.random_weights else given.model_folder
    peer = Peer("dinov2" if given.encoder == "dinov2" else "siglip2", weights, given.device)
    expected, peer_rate = time_peer(peer, files, given.kind)
    print(f"transformers: {peer_rate:.2f} images/s over {len(files)}")
    if given.device != "cpu":
        peer.model.half()
        print(f"transformers in float16: {time_peer(peer, files, given.kind)[1]:.2f} images/s")

    name = f"hf:{siglip2.PUBLISHED.repository}" if given.encoder == "hf:siglip2" else given.encoder
    options = {"device": given.device, "model_folder": weights}
    # Compiling happens once a machine, so it is not timed.
    encoder = open_encoder(name, progress=Progress(), **options)
    vectors, rate, watch = time_fewtag(folder, {"encoder": name, **options}, given.scheduler)
    print(f"fewtag: {rate:.2f} images/s over {len(vectors)}, {rate / peer_rate:.2f} times as fast")
    steady = watch.steady_rate()
    print(f"once started: {steady:.2f} images/s, {steady / peer_rate:.2f} times as fast")
    if not given.scheduler:
        print(f"a worker holds {max(watch.worker_bytes) / 1e6:.0f} MB")
    if given.device != "cpu":
        print(f"its model alone, on decoded images: {time_gpu_alone(encoder):.0f} images/s")
    agreement = cosines(vectors[: len(files)], expected)
    print(f"mean cosine {agreement.mean():.5f}, lowest {agreement.min():.5f}")


if __name__ == "__main__":
    main()
