"""How long the review page waits for its server, at 5,000 and at 100,000 images with patches.

    python -m benchmarks.speed.review_page

The collections are those of `benchmarks.speed.scale`, with 50 tags and 300 labelled images. Each
request goes over HTTP, and is timed by the clock and by the processor time of the threads that
answer it, which other programs on the machine hardly change.
"""

import argparse
import csv
import json
import os
import queue
import secrets
import shutil
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from itertools import cycle
from pathlib import Path
from typing import Any

import httpx
import numpy as np

from benchmarks.accuracy.cases import print_header, print_row
from benchmarks.common import RESULTS, read_rows
from benchmarks.speed.perturbed import BLOCK
from benchmarks.speed.scale import in_new_process
from benchmarks.speed.scale_folders import HOME, build, keep_originals, originals, path_of
from fewtag import Collection
from fewtag.review.live.session import Session
from fewtag.review.web.server import listen, serve

SIZES = (5_000, 100_000)
TAGS, LABELLED = 50, 300
PAGE, RESULTS_PAGE, REPEATS = 24, 60, 5
TEXTS = ["a red umbrella", "a flag", "a wooden boat", "a bird in flight", "a hat"]


def built_size(size: int) -> int:
    return -(-size // BLOCK) * BLOCK


def fitted_state(size: int) -> Path:
    """The state of the first so many images, with their labels and a model. It is kept."""
    home = HOME / str(built_size(size))
    state, tags = home / f"review-{size}", originals()["tags"][:TAGS].tolist()
    if (state / "model.safetensors").exists():
        return state
    shutil.copytree(home / "encoded", state, dirs_exist_ok=True)
    with (labels := state / "labels.csv").open("w", newline="") as file:
        csv.writer(file).writerow(["path", "tags"])
        for row in read_rows(home / "labels.csv")[:LABELLED]:
            kept = [tag for tag in row["tags"].split(";") if tag in tags]
            csv.writer(file).writerow([row["path"], ";".join(kept) or "(none)"])
    with Collection(home / "images", state, detail="patches") as collection:
        collection.scan(exclude=[path_of(x)[:4] for x in range(size, built_size(size), 1000)])
        collection.import_labels(labels, tags=tags)
        collection.fit()
    return state


class Visitor:
    """Makes requests, and files their times by kind."""

    def __init__(self, session: Session) -> None:
        announced = queue.SimpleQueue()
        arguments = session, listen(0), announced.put
        threading.Thread(target=serve, args=arguments, daemon=True).start()
        root, _, token = announced.get().partition("?token=")
        options = {"params": {"token": token}, "timeout": 3600, "trust_env": False}
        self._client = httpx.Client(base_url=f"{root}api", **options)
        self.times: dict[str, list[tuple[float, float]]] = defaultdict(list)

    def call(self, path: str, **body: Any) -> Any:
        reply = self._client.post(path, json=body) if body else self._client.get(path)
        return reply.raise_for_status().json()

    def wait_until(self, condition: Callable[[dict[str, Any]], Any]) -> None:
        while not condition(self.call("pulse")):
            time.sleep(0.2)

    def timed(self, kind: str, path: str, *, background: bool = False, **body: Any) -> Any:
        """With `background`, the request waits for the refit, whose processor time then counts."""
        before, started = _thread_seconds(background), time.perf_counter()
        reply = self.call(path, **body)
        wall, after = time.perf_counter() - started, _thread_seconds(background)
        processor = sum(seconds - before.get(thread, 0) for thread, seconds in after.items())
        self.times[kind].append((1000 * processor, 1000 * wall))
        return reply

    def grid(self, kind: str, tag: str, view: str = "teach") -> list[dict[str, Any]]:
        stacks = self.timed(kind, "grid", tag=tag, view=view, n=PAGE)["stacks"]
        return [card for stack in stacks for card in stack]

    def confirm(self, kind: str, tag: str, cards: list[dict[str, Any]]) -> None:
        answers = {card["id"]: {tag: is_true(card["path"], tag)} for card in cards}
        self.timed(kind, "answers", token=secrets.token_hex(8), answers=answers)


def _thread_seconds(background: bool) -> dict[threading.Thread, float]:
    seconds = {}
    for thread in set(threading.enumerate()) - {threading.current_thread()}:
        if background or not thread.name.startswith("fewtag-"):
            with suppress(OSError):  # It has just ended.
                seconds[thread] = time.clock_gettime(time.pthread_getcpuclockid(thread.ident))
    return seconds


def is_true(path: str, tag: str) -> bool:
    """The first block's origins are the same at every size, so the largest collection's serve."""
    origins = np.load(HOME / str(built_size(SIZES[-1])) / "origins.npy", mmap_mode="r")
    column = originals()["tags"].tolist().index(tag)
    return bool(originals()["truth"][origins[int(Path(path).stem)], column])


def look_around(visitor: Visitor, tag: str, text: str, number: int) -> dict[str, float]:
    """Every request that changes nothing. Gives each search's share of its final first page."""
    timed, n = visitor.timed, RESULTS_PAGE
    timed("Pulse", "pulse")
    timed("Overview", "overview")
    timed("History", "history")
    card = visitor.grid("A tag's first page", tag)[0]
    visitor.grid("Most confident", tag, "confident")
    visitor.grid("Answered", tag, "answered")
    timed("One image", f"images/{card['id']}")
    timed("Threshold", "cut", tag=tag)
    timed("A varied selection", "search", by="varied", n=n)
    timed("A random image", "search", by="random", n=2)
    timed("File name: one file", "search", by="path", query=f"{4000 + number:07}", n=n)
    timed("File name: every file", "search", by="path", query="jpg", n=n)
    timed("File name: select 1,000", "matches", query=f"000{number % 5}/")
    queries = {"text": text, "example": card["id"]}
    queries["patch"] = f"{card['id']}:{','.join(map(str, card['where']))}"
    shares = {}
    for by, query in queries.items():
        first = timed(f"Search by {by}", "rank", by=by, query=query, n=n)["found"]
        final = timed(f"The rest of a search by {by}", "search", by=by, query=query, n=n)
        shares[f"Search by {by}"] = _share(*([x["card"] for x in xs] for xs in (first, final)))
    return shares


def _share(first: list[dict[str, Any]], final: list[dict[str, Any]]) -> float:
    return len({card["id"] for card in first} & {card["id"] for card in final}) / len(final)


def measure(size: int) -> tuple[dict[str, list[float]], dict[str, float]]:
    """Each kind's median milliseconds, and how much of a final page a first answer holds."""
    state, shares = HOME / "review-state", defaultdict(list)
    shutil.rmtree(state, ignore_errors=True)
    shutil.copytree(fitted_state(size), state)
    names = originals()["tags"].tolist()
    tags, new_tags = cycle(names[:TAGS:3]), names[-REPEATS:]
    folder = HOME / str(built_size(size)) / "images"
    with Collection(folder, state) as collection, Session(collection) as session:
        visitor = Visitor(session)
        visitor.wait_until(lambda pulse: pulse["idle"])
        for number, text in enumerate(TEXTS):
            for kind, share in look_around(visitor, next(tags), text, number).items():
                shares[kind].append(share)
        for _ in range(REPEATS):
            cards = visitor.grid("A tag's first page, during a refit", tag := next(tags))
            visitor.confirm("Saving a page", tag, cards)
            visitor.grid("The page after a save", tag)
        first_pages = {}
        for tag in new_tags:
            visitor.timed("Adding a tag", "tags/add", names=[tag])
            first_pages[tag] = visitor.grid("A new tag's first page", tag)
        visitor.wait_until(lambda pulse: pulse["idle"])
        for tag, first in first_pages.items():
            final = visitor.call("grid", tag=tag, n=PAGE)["stacks"]
            shares["A new tag's first page"].append(_share(first, [x[0] for x in final]))
        visitor.confirm("Saving a page", tag, first)
        visitor.timed("Threshold, just after a save", "cut", background=True, tag=tag)
    medians = {kind: np.median(pairs, axis=0).tolist() for kind, pairs in visitor.times.items()}
    return medians, {kind: float(np.mean(values)) for kind, values in shares.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--build-only", action="store_true", help="Make the collections, and stop.")
    arguments = parser.parse_args()
    if not (HOME / "real.npz").exists():
        in_new_process(keep_originals)
    os.environ.update(
        FEWTAG_CACHE=str(HOME / "cache"), OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1"
    )
    for size in SIZES:
        if not (HOME / str(built_size(size)) / "origins.npy").exists():
            in_new_process(build, built_size(size))
        in_new_process(fitted_state, size)
    if arguments.build_only:
        return
    results = {}
    for size in SIZES:
        results[size] = in_new_process(measure, size)
        (RESULTS / "review_page.json").write_text(json.dumps(results, indent=2))
    (small, _), (large, shares) = results.values()
    columns = [f"{size:,}" for size in SIZES]
    print_header("Milliseconds", *(f"CPU {x}" for x in columns), "Ratio", *columns, "Ratio")
    for kind in small:
        pairs = zip(small[kind], large[kind], strict=True)
        print_row(kind, *(cell for few, many in pairs for cell in (few, many, many / few)))
    print_header(f"At {columns[-1]}", "Share of the final page in the first answer")
    for kind, share in shares.items():
        print_row(kind, f"{share:.0%}")


if __name__ == "__main__":
    main()
