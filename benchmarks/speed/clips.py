"""The CPU time of decoding a clip, against that of encoding the frames that it gives.

python -m benchmarks.speed.clips
"""

import time
from functools import partial

import numpy as np
from PIL import Image

from benchmarks.accuracy.trap_scenes import SOURCE, box_in
from benchmarks.common import RESULTS
from fewtag import Progress
from fewtag.encode.registry import open_encoder
from fewtag.images.clips.sampling import index_clip, sample_frames
from tests.made_clips import write_clip

WORK = RESULTS / "clips"
RATE, SECONDS, VISIT = 30, 10, 6.2
ANIMAL = 0.03
"""Its width, as a share of the frame's."""
CAMERA = {"max_b_frames": 0, "options": {"preset": "superfast", "sc_threshold": "0"}}
"""As a camera's encoder works: key frames at fixed times, and each frame built on the last."""
KINDS = {
    "mjpeg-720p.avi": (720, {"bit_rate": 25_000_000}),
    "h264-720p-key-15.mp4": (720, {**CAMERA, "gop_size": 15, "bit_rate": 6_000_000}),
    "h264-1080p-key-30.mp4": (1080, {**CAMERA, "gop_size": 30, "bit_rate": 12_000_000}),
    "h264-1080p-key-60.mp4": (1080, {**CAMERA, "gop_size": 60, "bit_rate": 12_000_000}),
    "h264-720p-key-250.mp4": (720, {"options": {"preset": "superfast"}, "bit_rate": 3_000_000}),
}


def still(size):
    """A background with a sensor's noise, on which a small animal shows for one second."""
    photo, rng = Image.open(SOURCE / "images/596.jpg").convert("RGB"), np.random.default_rng(0)
    animal = photo.crop(box_in("596.jpg"))
    animal.thumbnail((ANIMAL * size[0],) * 2)
    ground = np.asarray(photo.resize(size, box=(0, 80, photo.width, 0.6 * photo.height)))
    noisy = [ground + rng.normal(0, 2, (*size[::-1], 1)) for _ in range(7)]
    empty = [Image.fromarray(x.clip(0, 255).astype(np.uint8)) for x in noisy]
    visited = [image.copy() for image in empty]
    for image in visited:
        image.paste(animal, (size[0] // 2, size[1] // 2))
    shown = [visited if 0 <= n / RATE - VISIT < 1 else empty for n in range(RATE * SECONDS)]
    return [images[n % len(images)] for n, images in enumerate(shown)]


def moving(size):
    """A pan, by a pixel a frame."""
    count = RATE * SECONDS
    photo = Image.open(SOURCE / "images/596.jpg").resize((size[0], size[1] + count))
    return [photo.crop((0, n, size[0], size[1] + n)) for n in range(count)]


def cost(work):
    """The least CPU time of three runs in milliseconds, and the result."""
    times = []
    for _ in range(3):
        start = time.process_time()
        result = work()
        times.append(1000 * (time.process_time() - start))
    return min(times), result


def decode(path, side):
    return sample_frames(index_clip(path), side)


def clips():
    for scene in (still, moving):
        for kind, (height, settings) in KINDS.items():
            if not (path := WORK / f"{scene.__name__}-{kind}").exists():
                write_clip(path, scene((height * 16 // 9, height)), RATE, **settings)
            yield path


def main():
    encoder = open_encoder("siglip2", progress=Progress())
    sample = Image.open(SOURCE / "images/596.jpg").resize((796, 448))
    each = cost(lambda: encoder.features([encoder.prepare(sample)] * 4, encoder.kinds))[0] / 4
    print(f"Encoding takes {each:.0f} ms a frame")
    print("Clip, frames kept, decoding in ms, its ratio to encoding, the visit is among them")
    for path in clips():
        spent, frames = cost(partial(decode, path, 2 * encoder.side))
        seen = any(0 <= when - VISIT < 1 for when in frames) if "still" in path.stem else ""
        ratio = spent / (each * len(frames))
        print(f"| {path.stem} | {len(frames)} | {spent:.0f} | {ratio:.2f} | {seen} |", flush=True)


if __name__ == "__main__":
    main()
