"""Peak memory of a whole first run: compiling both towers, two workers, 24-megapixel JPEGs.

python -m benchmarks.encoding_memory
"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.encoding_photos import photographs


def resident_bytes(process):
    """Of the process, then of each child. Pages that they share are counted in each."""
    sizes = []
    with suppress(psutil.Error):
        for member in [process, *process.children(recursive=True)]:
            sizes.append(member.memory_info().rss)
    return sizes or [0]


def main():
    photos = photographs("24mp", 96)
    with tempfile.TemporaryDirectory() as scratch:
        (Path(scratch) / "tags.txt").write_text("cat\ncoffee\nrocket\nastronaut\n")
        command = [sys.executable, "-m", "fewtag", "tag", photos, "--state", "state"]
        command += ["--tags", "tags.txt", "--jobs", "2", "--device", "cpu", "--limit", "32"]
        own_cache = os.environ | {"FEWTAG_CACHE": scratch}
        run = psutil.Popen(command, cwd=scratch, env=own_cache, stdout=subprocess.DEVNULL)
        samples = []
        while run.poll() is None:
            samples.append(resident_bytes(run))
            time.sleep(0.05)
    if run.returncode:
        raise SystemExit("the run failed")
    print(f"all processes together: {max(map(sum, samples)) / 1e9:.2f} GB")
    print(f"the main process: {max(sizes[0] for sizes in samples) / 1e9:.2f} GB")
    print(f"a worker: {max(size for sizes in samples for size in sizes[1:]) / 1e9:.2f} GB")


if __name__ == "__main__":
    main()
