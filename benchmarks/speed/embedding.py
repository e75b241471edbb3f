"""Keywords inside 1,000 JPEGs, against one batch run of exiftool; or 200 kills while writing them.

python -m benchmarks.speed.embedding [--side PIXELS] [--kills]
"""

import argparse
import io
import os
import random
import shutil
import signal
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from fewtag.core.records import GivenTag, TaggedItem
from fewtag.formats.xmp.write.exporting import export_sidecars, undo_sidecars

FILES, KILLS, FILES_FOR_KILLS = 1000, 200, 12
KEYWORDS = [f"animal|kind {number}" if number % 3 else f"scene {number}" for number in range(30)]
KINDS = ("jpg", "png", "tif")


def seconds(work: Callable[[], object]) -> tuple[float, float]:
    """CPU seconds, those of child processes included, and seconds on the clock."""
    start = os.times()
    work()
    end = os.times()
    return sum(end[:4]) - sum(start[:4]), end.elapsed - start.elapsed


def make_files(folder: Path, count: int, side: int, kinds: tuple[str, ...] = ("jpg",)) -> list[str]:
    """Noise, with EXIF as a camera leaves it."""
    exif = Image.Exif()
    exif.update({271: "Maker", 272: "Camera", 306: "2020:01:02 03:04:05"})
    pixels = np.random.default_rng(0).integers(0, 256, (side * 2 // 3, side, 3), np.uint8)
    folder.mkdir()
    names = [f"{number:04}.{kinds[number % len(kinds)]}" for number in range(count)]
    for number, name in enumerate(names):
        if number < len(kinds):
            Image.fromarray(pixels).save(folder / name, exif=exif)
        else:
            shutil.copyfile(folder / names[number % len(kinds)], folder / name)
    return names


def embed(folder: Path, keywords: dict[str, list[str]]) -> None:
    items = (
        TaggedItem(name, None, (1, 1), tuple(GivenTag(text, 0.9, False) for text in texts))
        for name, texts in keywords.items()
    )
    report = export_sidecars(folder, items, embed=True)
    assert not report.problems, report.problems[0]


def assignments(keywords: list[str]) -> list[str]:
    return [
        argument
        for keyword in keywords
        for argument in (
            f"-XMP-dc:Subject+={keyword.rpartition('|')[2]}",
            f"-XMP-lr:HierarchicalSubject+={keyword}",
            f"-XMP-digiKam:TagsList+={keyword.replace('|', '/')}",
        )
    ]


def compare(place: Path, side: int) -> None:
    """exiftool fills the same three fields in one process. It records and checks nothing."""
    rng, names = random.Random(0), make_files(place / "fewtag", FILES, side)
    keywords = {name: rng.sample(KEYWORDS, 3) for name in names}
    print(f"{FILES:,} files of {(place / 'fewtag' / names[0]).stat().st_size / 1000:,.0f} kB")
    own = seconds(lambda: embed(place / "fewtag", keywords))
    print(f"fewtag: {own[0]:.2f} CPU seconds, {own[1]:.2f} on the clock")
    batches = {
        "each file's keywords": [
            word for name in names for word in (*assignments(keywords[name]), name, "-execute")
        ][:-1],
        "the same keywords for all": [*assignments(KEYWORDS[:3]), "."],
    }
    for job, arguments in batches.items():
        make_files(place / job, FILES, side)
        command = ["exiftool", "-@", "-", "-common_args", "-q", "-overwrite_original"]
        text = "\n".join(arguments).encode()
        peer = seconds(partial(subprocess.run, command, input=text, cwd=place / job, check=True))
        ratios = " and ".join(
            f"{ours / theirs:.2f}" for ours, theirs in zip(own, peer, strict=True)
        )
        print(f"exiftool, {job}: {peer[0]:.2f} and {peer[1]:.2f}; fewtag takes {ratios} times that")


def pixels_of(path: Path) -> bytes:
    with Image.open(io.BytesIO(path.read_bytes())) as image:
        return image.tobytes()


def kill_often(place: Path, kills: int, kinds: tuple[str, ...] = KINDS) -> Counter[str]:
    """Kill an export, with its exiftool, at random moments. Gives how far each had come."""
    folder, rng, stages = place / "photos", random.Random(0), Counter[str]()
    names = make_files(folder, FILES_FOR_KILLS, 96, kinds)
    originals = {name: pixels_of(folder / name) for name in names}
    duration = seconds(lambda: embed(folder, dict.fromkeys(names, KEYWORDS[:1])))[1]
    for turn in range(kills):
        before = {name: (folder / name).read_bytes() for name in names}
        if not (child := os.fork()):
            os.setpgrp()
            tempfile.tempdir = str(place)
            try:
                embed(folder, {name: [f"turn {turn}"] for name in names})
            finally:
                os._exit(0)
        os.setpgid(child, child)
        time.sleep(rng.uniform(0, duration))
        os.killpg(child, signal.SIGKILL)
        os.waitpid(child, 0)
        done = [name for name in names if (folder / name).read_bytes() != before[name]]
        assert all(pixels_of(folder / name) == originals[name] for name in names)
        assert all(f"turn {turn}<".encode() in (folder / name).read_bytes() for name in done)
        has_copies = any(path.name[0] == "." for path in folder.iterdir())
        replaced = "none" if not done else "all" if len(done) == len(names) else "some"
        stages[f"{replaced} replaced{', copies on disk' * has_copies}"] += 1
    assert not undo_sidecars(folder, names).problems
    assert sorted(path.name for path in folder.iterdir()) == names
    assert not any(b"fewtag" in (folder / name).read_bytes() for name in names)
    return stages


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=300)
    parser.add_argument("--kills", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as place:
        if arguments.kills:
            print(f"Every image was whole after {KILLS} kills: {kill_often(Path(place), KILLS)}")
        else:
            compare(Path(place), arguments.side)


if __name__ == "__main__":
    main()
