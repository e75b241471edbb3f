"""What each level of detail costs: CPU time from files to features, and room in the cache.

python -m benchmarks.speed.detail [--encoder dinov2] [--collection plankton] [--images 40]
"""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.accuracy.cases import print_header, print_row
from benchmarks.common import DATA
from fewtag import Progress
from fewtag.encode.extractor import Extractor
from fewtag.encode.registry import open_encoder
from fewtag.index.reading import FileTask, Job, process_files
from fewtag.store.vectors import FeatureCache

CACHED_IMAGES, BATCH = 2000, 8


def bytes_an_image(extractor: Extractor, packed: dict[str, bytes]) -> str:
    with TemporaryDirectory() as scratch:
        cache = FeatureCache(Path(scratch), extractor.kinds, extractor.cache_names)
        cache.put({number.to_bytes(16): packed for number in range(CACHED_IMAGES)})
        sizes = {name: x.path.stat().st_size / CACHED_IMAGES for name, x in cache.blocks.items()}
    return ", ".join(f"{name} {size:,.0f}" for name, size in sizes.items())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--encoder", default="siglip2")
    parser.add_argument("--collection", default="coco256")
    parser.add_argument("--images", type=int, default=40)
    arguments = parser.parse_args()
    folder = DATA / arguments.collection / "images"
    files = sorted(x.relative_to(folder).as_posix() for x in folder.rglob("*.*"))
    usual, quick = (
        open_encoder(arguments.encoder, quick=x, progress=Progress()) for x in (False, True)
    )
    extractors = [Extractor.of(usual, "patches"), Extractor.of(usual), Extractor.of(quick)]
    seconds, last = [0.0] * len(extractors), {}
    # By turns, so that all meet the same load. The first batch loads the models, and is not timed.
    for first in range(0, arguments.images + BATCH, BATCH):
        tasks = [FileTask(file, (None,)) for file in files[first : first + BATCH]]
        for turn, extractor in enumerate(extractors):
            start = time.process_time()
            (last[turn],) = process_files(Job(folder, extractor), tasks)[0].encoded.values()
            seconds[turn] += (time.process_time() - start) * (first > 0)
    print_header("Detail", "Times the default's rate", "Bytes of cache an image")
    for turn, extractor in enumerate(extractors):
        rate = f"{seconds[0] / seconds[turn]:.2f}"
        print_row(extractor.detail, rate, bytes_an_image(extractor, last[turn]))


if __name__ == "__main__":
    main()
