"""Clusters and the map of a large collection from the cache, and the frames of the map as it pans.

python -m benchmarks.discovery.scale [SIZE...]

The features are mixtures of plankton's, so the middle layers are read too, which is the slow case.
The peer is scikit-learn's k-means and t-SNE on every point, at the first size alone.
"""

import hashlib
import os
import resource
import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.common import DATA, RESULTS
from fewtag import Collection
from fewtag.core.features import View
from fewtag.core.files import cache_folder
from fewtag.pipeline.discovering import Atlas, discover
from fewtag.store.vectors import BlobCache

BLOCK = 1000
SECONDS, GIGABYTES = 60, 2
DOTS, FRAMES = 100_000, 30
SET_UP = """async (count) => {
    const { Painter } = await import("/static/explore/painter.js");
    const map = { x: Array.from({ length: count }, Math.random) };
    map.y = map.x.map(Math.random);
    window.painter = new Painter(document.createElement("canvas"), map);
    window.tints = Int32Array.from(map.x, (x) => 20 * x);
}"""
PAN = """([zoom, frames]) => {
    const corner = 400 - 400 * zoom;
    for (let frame = 0; frame < frames; frame++) {
        const view = { width: 800, height: 800, left: corner + frame, top: corner };
        painter.paint({ ...view, scale: 800 * zoom }, tints, null, false);
        painter.context.getImageData(0, 0, 1, 1);
    }
}"""


def build(home: Path, size: int, real: dict[str, np.ndarray]) -> None:
    """Placeholder files, with a catalogue and a cache as a first run would have left them."""
    paths = [f"{row // BLOCK:04}/{row}.jpg" for row in range(size)]
    for path in paths:
        (home / "images" / path).parent.mkdir(parents=True, exist_ok=True)
        (home / "images" / path).write_bytes(b"-")
    random = np.random.default_rng(0)
    with Collection(home / "images", home / "state", detail="whole") as collection:
        collection.scan()
        workspace, kinds = collection.workspace, collection.workspace.extractor.kinds
        digests = [hashlib.sha256(path.encode()).digest()[:16] for path in paths]
        for start in range(0, size, BLOCK):
            own, *others = random.integers(len(real["vector"]), size=(3, BLOCK))
            rows = {k: 0.7 * x[own] + 0.15 * sum(x[o] for o in others) for k, x in real.items()}
            items = {
                digest: {
                    k: kinds[k].pack(rows[k][[at]], [View()], rows["vector"][[at]]) for k in kinds
                }
                for at, digest in enumerate(digests[start : start + BLOCK])
            }
            workspace.cache.put(items)
        workspace.remember()
        with workspace.database.transaction() as sql:
            sql.executemany(
                "UPDATE files SET digest = :d, pixels = :d, width = 9, height = 9 WHERE path = :p",
                ({"d": d, "p": path} for path, d in zip(paths, digests, strict=True)),
            )
            sql.execute("INSERT INTO pixels SELECT pixels, photo FROM files ORDER BY pixels")


def measure(home: Path, with_peer: bool) -> None:
    """In a process of its own, from its start, so that the memory is this job's."""
    with Collection(home / "images", home / "state") as collection:
        workspace, table = collection.workspace, collection.pipeline.table
        count = discover(workspace, table, None)[-1].cluster
        clustered, atlas = time.process_time(), Atlas.of(workspace, table)
        atlas.places()
    seconds, peak = time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    missed = (
        " MISSED" if len(table.items) <= 1e5 and (seconds > SECONDS or peak > GIGABYTES) else ""
    )
    print(
        f"{len(table.items):,}: {count} clusters after {clustered:.0f} s of CPU, the map after "
        f"{seconds:.0f} s, {peak:.2f} GB{missed}"
    )
    if with_peer:
        from sklearn.cluster import KMeans
        from sklearn.manifold import TSNE

        KMeans(count, random_state=0).fit(atlas.cloud.points)
        TSNE(random_state=0).fit(atlas.cloud.points)
        print(f"  scikit-learn, given the points: {time.process_time() - seconds:.0f} s")


def pan() -> None:
    """Paint dots at random places, without a GPU."""
    from playwright.sync_api import sync_playwright

    from fewtag.review import web

    def serve(route):
        file = Path(web.__file__).parent / route.request.url.removeprefix("http://localhost/")
        route.fulfill(path=file) if file.is_file() else route.fulfill(body="")

    with sync_playwright() as playwright:
        chromium = shutil.which("chromium-headless-shell")
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.route("**/*", serve)
        page.goto("http://localhost/")
        page.evaluate(SET_UP, DOTS)
        tools = page.context.new_cdp_session(page)
        tools.send("Performance.enable", {"timeDomain": "threadTicks"})

        def seconds() -> float:
            metrics = tools.send("Performance.getMetrics")["metrics"]
            return next(x["value"] for x in metrics if x["name"] == "ThreadTime")

        for zoom in 1, 3, 6, 12:
            before = seconds()
            page.evaluate(PAN, [zoom, FRAMES])
            print(f"Zoom {zoom}: {1000 * (seconds() - before) / FRAMES:.0f} ms of CPU a frame")


def main(*sizes: str) -> None:
    with Collection(
        DATA / "plankton" / "images", RESULTS / "states" / "plankton-discovery"
    ) as real:
        real.discover()
        features, texts = real.pipeline.table.features, f"{real.workspace.encoder.key} texts"
        blocks = {name: features.read(name).astype(np.float32) for name in ("vector", "layers")}
    usual = cache_folder()
    for turn, size in enumerate(sizes or (10_000, 50_000, 100_000)):
        with TemporaryDirectory() as scratch:
            home = Path(scratch)
            os.environ["FEWTAG_CACHE"] = str(cache := home / "cache")
            # The encoder and the words' vectors do not grow with the collection.
            words = BlobCache(usual, texts).path
            (cache / "vectors").mkdir(parents=True)
            (cache / "encoders").symlink_to(usual / "encoders")
            shutil.copy(words, cache / "vectors")
            build(home, int(size), blocks)
            peer = "peer" if turn == 0 and len(sizes) != 1 else ""
            subprocess.run([sys.executable, "-m", __spec__.name, "measure", home, peer], check=True)
    pan()


if __name__ == "__main__":
    if sys.argv[1:2] == ["measure"]:
        measure(Path(sys.argv[2]), bool(sys.argv[3]))
    else:
        main(*sys.argv[1:])
