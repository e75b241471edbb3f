"""What patches cost beside whole images: CPU time from files to vectors, and room in the cache.

python -m benchmarks.speed.patches [--encoder dinov2] [--images 40]
"""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.common import DATA
from fewtag import Progress
from fewtag.encode.registry import open_encoder
from fewtag.index.reading import FileTask, Job, process_files
from fewtag.store.vectors import PatchCache, VectorCache

CACHED_IMAGES = 2000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--encoder", default="siglip2")
    parser.add_argument("--images", type=int, default=40)
    arguments = parser.parse_args()
    folder, encoder = (
        DATA / "coco256" / "images",
        open_encoder(arguments.encoder, progress=Progress()),
    )
    seconds = {"whole": 0.0, "patches": 0.0}
    # By turns, so that both meet the same load. The first image loads the model, and is not timed.
    for number, file in enumerate(sorted(folder.iterdir())[: arguments.images + 1]):
        for detail in seconds:
            start = time.process_time()
            job = Job(folder, encoder, None, detail=detail)
            (result,) = process_files(job, [FileTask(file.name, (None,))])
            seconds[detail] += (time.process_time() - start) * (number > 0)
    print(
        f"Patches take {seconds['patches'] / seconds['whole']:.3f} times as long as whole images."
    )

    (vector,), (patches,) = result.vectors.values(), result.patches.values()
    keys = [number.to_bytes(16) for number in range(CACHED_IMAGES)]
    with TemporaryDirectory() as scratch:
        VectorCache(Path(scratch), "vectors").put(dict.fromkeys(keys, vector))
        PatchCache(Path(scratch), "patches").put(dict.fromkeys(keys, patches))
        size = sum(file.stat().st_size for file in Path(scratch).rglob("*.sqlite*"))
    print(f"Both caches together take {size / CACHED_IMAGES:,.0f} bytes an image.")


if __name__ == "__main__":
    main()
