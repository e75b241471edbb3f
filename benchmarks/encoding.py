"""Folder to vectors, end to end, against the usual transformers pipeline on the same hardware.

    python -m benchmarks.encoding corel|small|24mp [--encoder NAME] [--device cuda]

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

from benchmarks.common import RESULTS
from benchmarks.encoding_peer import Peer, cosines
from benchmarks.encoding_photos import SIZES, photographs
from fewtag import Collection
from fewtag.core.progress import Progress
from fewtag.encode.registry import open_encoder


def time_fewtag(folder, encoder, device, model_folder):
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["FEWTAG_CACHE"] = str(RESULTS / "encoding-cache")
        shutil.rmtree(RESULTS / "encoding-cache" / "vectors", ignore_errors=True)
        # Compiling happens once a machine, so it is not timed.
        open_encoder(encoder, device=device, model_folder=model_folder, progress=Progress())
        start = time.perf_counter()
        options = {"encoder": encoder, "device": device, "model_folder": model_folder}
        with Collection(folder, scratch, **options) as collection:
            vectors = np.array(collection.vectors()[1])
        return vectors, time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=["corel", *SIZES])
    parser.add_argument("--encoder", default="siglip2", choices=["siglip2", "dinov2"])
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--model-folder", type=Path)
    parser.add_argument("--images", type=int, default=512)
    parser.add_argument("--peer-images", type=int, default=128)
    given = parser.parse_args()

    folder, cores = photographs(given.kind, given.images), joblib.cpu_count()
    files = sorted(folder.iterdir())[: given.peer_images]
    megabytes = np.mean([file.stat().st_size for file in files]) / 1e6
    print(
        f"{given.kind}, {megabytes:.2f} MB a file; {given.encoder} on {given.device}, {cores} cores"
    )

    peer = Peer(given.encoder, given.model_folder, given.device)
    peer.encode(files[:2])
    start = time.perf_counter()
    expected = peer.encode(files, loaders=cores, batch_size=16 if given.kind == "24mp" else 32)
    peer_rate = len(files) / (time.perf_counter() - start)
    print(f"transformers: {peer_rate:.2f} images/s over {len(files)}")

    vectors, seconds = time_fewtag(folder, given.encoder, given.device, given.model_folder)
    rate, agreement = len(vectors) / seconds, cosines(vectors[: len(files)], expected)
    print(f"fewtag: {rate:.2f} images/s over {len(vectors)}, {rate / peer_rate:.2f} times as fast")
    print(f"mean cosine {agreement.mean():.4f}, lowest {agreement.min():.4f}")


if __name__ == "__main__":
    main()
