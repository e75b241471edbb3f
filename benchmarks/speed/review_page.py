"""How long the review page waits for its server, at 5,000 and at 100,000 images with patches.

    python -m benchmarks.speed.review_page

The collections are those of `benchmarks.speed.scale`, with 50 tags and 300 labelled images. Each
request goes over HTTP, and is timed by the clock and by the processor time of the threads that
answer it, which other programs on the machine hardly change. It fails if a route is left out.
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
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any
from unittest.mock import patch

import httpx
import numpy as np
from starlette.routing import compile_path

from benchmarks.accuracy.cases import print_header, print_row
from benchmarks.common import DATA, RESULTS, read_rows
from benchmarks.speed.perturbed import BLOCK
from benchmarks.speed.scale import in_new_process
from benchmarks.speed.scale_folders import HOME, build, keep_originals, originals, path_of
from fewtag import Collection
from fewtag.images.pictures.thumbnails import thumbnail
from fewtag.review.live.session import Session
from fewtag.review.web import pictures
from fewtag.review.web.app import make_app
from fewtag.review.web.downloads import OFFERS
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
        self.times: dict[str, list[np.ndarray]] = defaultdict(list)
        paths = make_app(session, token)._app.openapi()["paths"]
        self.untimed = {(method.upper(), path) for path in paths for method in paths[path]}
        """The routes that have not been timed yet."""

    def call(self, path: str, **body: Any) -> Any:
        reply = self._client.post(path, json=body) if body else self._client.get(path)
        return reply.raise_for_status().json()

    def wait_until_idle(self) -> None:
        while not self.call("status")["idle"]:
            time.sleep(0.2)

    @contextmanager
    def timing(self, kind: str, *, background: bool = False) -> Iterator[None]:
        """With `background`, the processor time of the refits counts too."""
        before, started = _thread_seconds(background), time.perf_counter()
        yield
        wall, after = time.perf_counter() - started, _thread_seconds(background)
        processor = sum(seconds - before.get(thread, 0) for thread, seconds in after.items())
        self.times[kind].append(1000 * np.array([processor, wall]))

    def timed(self, kind: str, path: str, **body: Any) -> Any:
        request = self._client.build_request("POST" if body else "GET", path, json=body or None)
        self.untimed -= {
            (method, route)
            for method, route in self.untimed
            if method == request.method and compile_path(route)[0].match(request.url.path)
        }
        is_download = path.startswith("download/")
        with self.timing(kind):
            with self.timing(f"{kind}, first byte") if is_download else nullcontext():
                reply = self._client.send(request, stream=True)
            reply.read()
        reply.raise_for_status()
        is_json = reply.headers["content-type"] == "application/json"
        return reply.json() if is_json and not is_download else None

    def grid(self, kind: str, tag: str, view: str = "teach", **body: Any) -> list[dict[str, Any]]:
        stacks = self.timed(kind, "grid", tag=tag, view=view, n=PAGE, **body)["stacks"]
        return [card for stack in stacks for card in stack]

    def confirm(self, tag: str, cards: list[dict[str, Any]]) -> None:
        answers = {card["id"]: {tag: is_true(card["path"], tag)} for card in cards}
        body = {"token": secrets.token_hex(8), "new_tags": [], "given_at": time.time()}
        self.timed("Saving a page", "answers", answers=answers, **body)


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
    timed("The page itself", "..")
    for route in ("collection", "status", "overview", "history", "skipped"):
        timed(route.capitalize(), route)
    timed("Keyword options", "keywords")
    cards = visitor.grid("A tag's first page", tag)
    card, ids = cards[0], [card["id"] for card in cards]
    for view in ("confident", "borderline", "answered", "mistakes"):
        visitor.grid(f"View: {view}", tag, view)
    visitor.grid("Newer guesses for a page", tag, "listed", ids=ids)
    timed("Captions", "yeses", ids=ids)
    timed("One image", f"images/{card['id']}")
    timed("A thumbnail", f"images/{card['id']}/small.jpg")
    timed("Threshold", "threshold", tag=tag)
    timed("A varied selection", "browse", by="varied", n=n)
    timed("A random image", "browse", by="random", n=2)
    timed("File name: one file", "browse", by="path", query=f"{4000 + number:07}", n=n)
    timed("File name: every file", "browse", by="path", query="jpg", n=n)
    timed("File name: list 1,000", "matches", query=f"000{number % 5}/")
    timed("File name: list every file", "matches", query="jpg")
    queries = {"text": text, "example": card["id"]}
    queries["patch"] = f"{card['id']}:{','.join(map(str, card['where']))}"
    return {f"Search by {by}": search(visitor, by, query) for by, query in queries.items()}


def search(visitor: Visitor, by: str, query: str) -> float:
    """Step by step, as the page does. Gives the first answer's share of the final one."""
    kind, times, body = f"Search by {by}", visitor.times, {"query": query, "n": RESULTS_PAGE}
    first = final = visitor.timed(f"{kind}, first answer", "rank", by=by, **body)
    while final["searched"] < final["total"]:
        final = visitor.timed("step", "rank", by=by, **body)
    steps = times.pop("step")
    times[f"{kind}, slowest further step"].append(np.max(steps, axis=0))
    steps.append(times[f"{kind}, first answer"][-1])
    times[f"{kind}, slowest request"].append(np.max(steps, axis=0))
    times[f"{kind}, all steps"].append(np.sum(steps, axis=0))
    first, final = ([found["card"] for found in x["found"]] for x in (first, final))
    visitor.timed("More results of a search", "rank", by=by, skip=[x["id"] for x in final], **body)
    return _share(first, final)


def _share(first: list[dict[str, Any]], final: list[dict[str, Any]]) -> float:
    return len({card["id"] for card in first} & {card["id"] for card in final}) / len(final)


def teach(visitor: Visitor, tags: list[str], new_tags: list[str]) -> dict[str, list[float]]:
    """Answer pages and add tags. Gives how near the first answers are to the final ones."""
    for tag in tags:
        visitor.confirm(tag, visitor.grid("A tag's first page, during a refit", tag))
        visitor.grid("The page after a save", tag)
    first_pages, estimates = {}, {}
    for tag in new_tags:
        visitor.timed("Adding a tag", "tags/add", names=[tag])
        first_pages[tag] = visitor.grid("A new tag's first page", tag)
    visitor.wait_until_idle()
    shares = [_share(first_pages[x], visitor.grid("A tag's first page", x)) for x in new_tags]
    for tag in tags:
        visitor.confirm(tag, visitor.call("grid", tag=tag, n=PAGE)["stacks"][0])
        cut = visitor.timed("Threshold, just after a save", "threshold", tag=tag)
        step, estimates[tag] = cut["steps"][60], cut
        visitor.timed("Moving its slider", "threshold", tag=tag, threshold=step)
    visitor.wait_until_idle()
    errors = []
    for tag, cut in estimates.items():
        # The final counts are exact at the slider's steps alone.
        step = np.abs(np.subtract(cut["steps"], cut["threshold"])).argmin()
        final = visitor.call("threshold", tag=tag)["given_at_steps"][step]
        errors.append(abs(cut["given_at_steps"][step] / final - 1))
    visitor.confirm(tag, visitor.call("grid", tag=tag, n=PAGE)["stacks"][0])
    with visitor.timing("From a save to the exact threshold view", background=True):
        while not visitor.call("threshold", tag=tag)["exact"]:
            time.sleep(0.2)
    return {"A new tag's first page": shares, "Error of the threshold view's estimate": errors}


def edit(visitor: Visitor, tag: str, other: str) -> None:
    timed, name = visitor.timed, f"{tag}|kind"
    timed("Setting a threshold", "tags/threshold", tag=tag, threshold=0.5)
    timed("Preview of an edit", "tags/preview", tag=other, name=name)
    timed("Renaming a tag", "tags/edit", tag=other, name=name)
    timed("Grouping tags", "tags/group", tag=tag, one_of=True)
    timed("Merging tags", "tags/merge", tag=name, into=tag)
    timed("Deleting a tag", "tags/delete", tag=tag)
    timed("Undo", "undo", action=None)
    timed("Redo", "redo", action=None)


def measure(size: int) -> tuple[dict[str, list[float]], dict[str, float]]:
    """Each kind's median milliseconds, and how near a first answer is to the final one."""
    state, shares = HOME / "review-state", defaultdict(list)
    for earlier in (state, HOME / "cache" / "thumbnails"):
        shutil.rmtree(earlier, ignore_errors=True)
    shutil.copytree(fitted_state(size), state)
    names = originals()["tags"].tolist()
    tags, folder = names[:TAGS:3], HOME / str(built_size(size)) / "images"
    # The files are placeholders, so each is shown as the same real photo.
    photo = min((DATA / "corel5k" / "images").rglob("*.jp*g"))
    with (
        patch.object(pictures, "thumbnail", lambda _, *rest: thumbnail(photo, *rest)),
        Collection(folder, state) as collection,
        Session(collection) as session,
    ):
        visitor = Visitor(session)
        visitor.wait_until_idle()
        for number, text in enumerate(TEXTS):
            for kind, share in look_around(visitor, tags[number], text, number).items():
                shares[kind].append(share)
        for format in (offer.format for offer in OFFERS):
            visitor.timed(f"Download: {format}", f"download/{format}")
        visitor.timed("Keywords, dry run", "keywords", undo=False)
        shares |= teach(visitor, tags[REPEATS : 2 * REPEATS], names[-REPEATS:])
        for pair in zip(tags[:REPEATS], tags[-REPEATS:], strict=True):
            edit(visitor, *pair)
    if visitor.untimed:
        raise SystemExit(f"these routes were not timed: {sorted(visitor.untimed)}")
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
    print_header(f"At {columns[-1]}", "The first answer against the final one")
    for kind, share in shares.items():
        print_row(kind, f"{share:.0%}")


if __name__ == "__main__":
    main()
