"""How long the review page waits for its server, at 5,000 and at 100,000 images.

    python -m benchmarks.speed.review_page

Each collection is made up: 768 numbers an image, stored in the catalogue and the cache as if they
had been encoded, with 50 tags and 300 labelled images. `fewtag review` serves it, and requests
are timed over HTTP. The first run builds the collections under benchmarks/results/.
"""

import argparse
import csv
import hashlib
import io
import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path
from statistics import median
from typing import Any

import httpx
import numpy as np
from PIL import Image

from benchmarks.common import RESULTS
from fewtag import Collection
from fewtag.store.catalogue import Identity

HOME = RESULTS / "review_page"
SIZES = (5_000, 100_000)
DIMENSIONS, THEMES, TAGS, LABELLED = 768, 64, 50, 300
PAGE, REPEATS, PHOTOGRAPHS = 24, 11, 8
TARGET = 2.0


def build(folder: Path, size: int) -> None:
    """Files that stand for images, with their vectors, answers and a fitted model."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    rng = np.random.default_rng(0)
    mixing, directions = (rng.standard_normal((THEMES, n), np.float32) for n in (DIMENSIONS, TAGS))
    photograph = _photograph(rng)
    themes = rng.standard_normal((size, THEMES), np.float32)
    noise = rng.standard_normal((size, DIMENSIONS), np.float32)
    vectors = ((themes @ mixing) / THEMES**0.5 + noise / 2).astype(np.float16)
    truth = themes[:LABELLED] @ directions > 1.8 * np.linalg.norm(directions, axis=0)
    names = [f"{'photograph' if n < PHOTOGRAPHS else 'file'}-{n}.jpg" for n in range(size)]
    digests = [hashlib.sha256(name.encode()).digest()[:16] for name in names]
    for number, name in enumerate(names):
        (folder / name).write_bytes(photograph if number < PHOTOGRAPHS else bytes(1 + number % 999))
    with Collection(folder, encoder="picsom") as collection:
        collection.scan()
        workspace = collection.workspace
        workspace.cache.put(dict(zip(digests, vectors, strict=True)))
        with workspace.database.transaction():
            for name, digest in zip(names, digests, strict=True):
                workspace.catalogue.identify(name, Identity(digest, digest, 4000, 3000, None))
        cells = (";".join(f"tag {m}" for m in np.flatnonzero(row)) or "(none)" for row in truth)
        with (labels := HOME / "labels.csv").open("w", newline="") as file:
            csv.writer(file).writerows([("path", "tags"), *zip(names, cells, strict=False)])
        collection.import_labels(labels)
        collection.fit()


def _photograph(rng: np.random.Generator) -> bytes:
    """A 12-megapixel JPEG with about as much detail as a camera's."""
    grain = Image.fromarray(rng.integers(0, 256, (375, 500, 3), np.uint8))
    output = io.BytesIO()
    grain.resize((4000, 3000), Image.Resampling.BICUBIC).save(output, "JPEG", quality=92)
    return output.getvalue()


@contextmanager
def serving(folder: Path) -> Iterator[httpx.Client]:
    """Serve a copy of the state, so that every run starts from the same answers."""
    state = HOME / "state"
    for stale in (state, HOME / "cache" / "thumbnails"):
        shutil.rmtree(stale, ignore_errors=True)
    shutil.copytree(folder / ".fewtag", state)
    command = [sys.executable, "-m", "fewtag", "review", folder, "--state", state, "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            root, _, token = process.stdout.readline().strip().partition("?token=")
            options = {"params": {"token": token}, "timeout": 600, "trust_env": False}
            with httpx.Client(base_url=f"{root}api", **options) as client:
                yield client
        finally:
            process.terminate()


def measure(client: httpx.Client) -> dict[str, float]:
    """Median milliseconds of each kind of request."""
    times: dict[str, list[float]] = defaultdict(list)
    tags = cycle(f"tag {m}" for m in range(TAGS))

    def call(path: str, **body: Any) -> Any:
        return (client.post(path, json=body) if body else client.get(path)).raise_for_status()

    def wait_until(condition: Callable[[dict[str, Any]], Any]) -> None:
        while not condition(call("pulse").json()):
            time.sleep(0.05)

    def timed(kind: str, path: str, **body: Any) -> Any:
        """The server says whether it is refitting; the time is filed by that."""
        during = ", during a refit" if call("pulse").json()["other_work"] else ""
        started = time.perf_counter()
        reply = call(path, **body)
        times[kind + during].append(1000 * (time.perf_counter() - started))
        return reply

    def grid(kind: str, tag: str) -> dict[str, dict[str, bool]]:
        stacks = timed(kind, "grid", tag=tag, n=PAGE).json()["stacks"]
        assert len(stacks) == PAGE
        return {card["id"]: {tag: card["guess"]} for stack in stacks for card in stack}

    def confirm(tag: str, answers: dict[str, dict[str, bool]]) -> None:
        timed("Save a page", "answers", token=secrets.token_hex(8), answers=answers)
        grid("The page after a save", tag)

    wait_until(lambda pulse: pulse["idle"])
    for found in call("search", by="path", query="photograph").json():
        for kind in ("Thumbnail of 12 megapixels", "The same, cached"):
            timed(kind, f"images/{found['card']['id']}/small.jpg")
    pages = [(tag := next(tags), grid("A tag's first page", tag)) for _ in range(REPEATS)]
    for page in pages:
        confirm(*page)
    kinds = ("A tag's first page", "Save a page", "The page after a save")
    while min(len(times[f"{kind}, during a refit"]) for kind in kinds) < REPEATS:
        wait_until(lambda pulse: pulse["other_work"])
        confirm(tag := next(tags), grid("A tag's first page", tag))
    for number, (_, answers) in enumerate(pages):
        # With no text encoder, a new tag's first guesses come from an example.
        example = {next(iter(answers)): {f"new {number}": True}}
        call("answers", token=secrets.token_hex(8), answers=example)
        grid("A new tag's first page", f"new {number}")
    return {kind: median(values) for kind, values in sorted(times.items())}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--build-only", action="store_true", help="Make the collections, and stop.")
    arguments = parser.parse_args()
    os.environ["FEWTAG_CACHE"] = str(HOME / "cache")
    for size in SIZES:
        if not (HOME / str(size) / ".fewtag" / "model.safetensors").exists():
            build(HOME / str(size), size)
    if arguments.build_only:
        return
    results = {}
    for size in SIZES:
        with serving(HOME / str(size)) as client:
            results[size] = measure(client)
    (RESULTS / "review_page.json").write_text(json.dumps(results, indent=2))
    small, large = results.values()
    print(f"| Request | {SIZES[0]:,} images | {SIZES[1]:,} images | Ratio (target {TARGET:g}) |")
    print("|---|--:|--:|--:|")
    for kind, few in small.items():
        print(f"| {kind} | {few:.1f} ms | {large[kind]:.1f} ms | {large[kind] / few:.2f} |")


if __name__ == "__main__":
    main()
