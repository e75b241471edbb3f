"""Small made-up clips."""

from fractions import Fraction

import av
import numpy as np
from PIL import Image

from tests.small_things import SIZE, square_in
from tests.support import COLOURS

CODECS = {"mp4": "libx264", "mov": "libx264", "avi": "mjpeg", "mkv": "mpeg4", "webm": "libvpx-vp9"}
CODECS |= {"mts": "libx264", "asf": "wmv2"}


def write_clip(path, frames, rate=5, *, taken_at=None, rotation=0, muxing=None, **settings):
    """`settings` are attributes of the codec, such as `gop_size`."""
    codec = CODECS[path.suffix[1:].lower()]
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(path, "w", options=muxing or {}) as container:
        if taken_at:
            container.metadata["creation_time"] = taken_at
        stream = container.add_stream(codec, rate, width=frames[0].width, height=frames[0].height)
        stream.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        stream.bit_rate = 2_000_000
        for name, value in {"thread_count": 1, **settings}.items():
            setattr(stream.codec_context, name, value)
        if rotation:
            stream.set_display_rotation(rotation)
        # Most clips repeat a few pictures, and converting one costs more than encoding it.
        pictures = {id(frame): frame for frame in frames}
        converted = {
            key: av.VideoFrame.from_image(picture).reformat(format=stream.pix_fmt, threads=1)
            for key, picture in pictures.items()
        }
        for number, frame in enumerate(frames):
            converted[id(frame)].pts, converted[id(frame)].time_base = number, 1 / Fraction(rate)
            container.mux(stream.encode(converted[id(frame)]))
        container.mux(stream.encode(None))
    return path


def background(number):
    greys = np.random.default_rng(number).normal(128, 25, (5, 7, 1)).clip(0, 255)
    return Image.fromarray(greys.repeat(3, 2).astype(np.uint8)).resize(SIZE)


def visit(number, start, rate=5, seconds=10, box=None):
    """A still background, on which `square_in(number)` shows for one second."""
    empty, (colour, usual_box) = background(number), square_in(number)
    visited = empty.copy()
    if colour:
        visited.paste(COLOURS[colour], box or usual_box)
    return [visited if start <= n / rate < start + 1 else empty for n in range(rate * seconds)]
