"""A clip's file, read with PyAV: what it states, and its frames as upright sRGB pictures."""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import partial
from itertools import dropwhile
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from fewtag.core.errors import UnreadableImageError
from fewtag.images import hdr
from fewtag.images.kinds import CLIPS_NEED_EXTRA
from fewtag.images.limits import check_pixels
from fewtag.images.zones import parse_time

# Not every format that FFmpeg knows: playlists open other files and addresses.
_OPTIONS = {"format_whitelist": "mov,avi,matroska,mpegts,asf", "protocol_whitelist": "none"}
_TIME_KEYS = ("com.apple.quicktime.creationdate", "creation_time", "date")
"""Apple's is on the local clock, as the times of photos are."""
_TURNS = {
    1: Image.Transpose.ROTATE_90,
    2: Image.Transpose.ROTATE_180,
    3: Image.Transpose.ROTATE_270,
}
_SEEK_MARGINS = (0, 10)
"""In seconds. A transport stream has no index, so a seek may land after the key frame."""
SAME_MOMENT = 0.002
# Colour matrices by their numbers in ITU-T H.273, and FFmpeg's number for the full range.
_USUAL_MATRICES, _LIKE_BT2020, _YCGCO = (0, 1, 2, 4, 5, 6, 7, 9), (10, 11, 14, 15), (8, 16, 17)
_BT709, _BT2020, _FULL = 1, 9, 2


class Clip:
    """An open clip. It reads forwards only, and its times count from its first frame."""

    def __init__(self, container: Any) -> None:
        self._container, self.stream = container, container.streams.best("video")
        if self.stream is None or self.stream.codec_context is None:
            raise UnreadableImageError("it holds no video that can be decoded")
        self.stream.codec_context.thread_count = 1
        check_pixels((self.stream.width, self.stream.height))

    @property
    def stated_time(self) -> datetime | None:
        """When it was taken: in its own zone (Apple), in UTC (MP4, MKV) or without one (AVI)."""
        fields = {**self.stream.metadata, **self._container.metadata}
        stated = {key.lower(): text for key, text in fields.items()}
        moments = (parse_time(stated.get(key, "")) for key in _TIME_KEYS)
        return next((moment for moment in moments if moment and moment.year > 1970), None)

    @property
    def seconds(self) -> float:
        """The length that the file states."""
        return (self._container.duration or 0) / 1e6

    def packets(self) -> Iterator[Any]:
        """The compressed frames, as far as the file can be followed."""
        from av import FFmpegError

        with suppress(FFmpegError):
            yield from (packet for packet in self._container.demux(self.stream) if packet.size)

    def decode(self, packets: Iterable[Any]) -> Iterator[tuple[float, Any]]:
        """Each frame that can be decoded, with its time on the stream's clock."""
        from av import FFmpegError

        def frames() -> Iterator[Any]:
            for packet in packets:
                with suppress(FFmpegError):
                    yield from self.stream.decode(packet)
            with suppress(FFmpegError):
                yield from self.stream.decode(None)

        time = None
        for frame in frames():
            if frame.pts is not None:
                time = float(frame.pts * self.stream.time_base)
            else:
                time = 0.0 if time is None else time + 1 / float(self.stream.guessed_rate or 25)
            yield time, frame
        if time is None:
            raise UnreadableImageError("damaged: no frame can be decoded")

    def seek(self, time: float) -> None:
        self._container.seek(math.floor(time / self.stream.time_base), stream=self.stream)

    def size_of(self, frame: Any) -> tuple[int, int]:
        """The upright width and height, in square pixels."""
        size = max(round(frame.width * (self.stream.sample_aspect_ratio or 1)), 1), frame.height
        return size[::-1] if _quarter_turns(frame) % 2 else size

    def picture(self, frame: Any, side: int) -> Image.Image:
        """Upright and sRGB, with a shorter side of at most `side`."""
        size, turns = self.size_of(frame), _quarter_turns(frame)
        width, height = (max(round(x * min(side / min(size), 1)), 1) for x in size)
        if turns % 2:
            width, height = height, width
        image = Image.fromarray(self.srgb(frame, width, height))
        return image.transpose(_TURNS[turns]) if turns else image

    @staticmethod
    def srgb(frame: Any, width: int, height: int) -> np.ndarray:
        """Scaled, but not turned."""
        is_hdr = frame.color_trc in (hdr.PQ, hdr.HLG)
        scaled = partial(
            frame.to_ndarray, width=width, height=height, interpolation="AREA", threads=1
        )
        matrix, frame.color_range = frame.colorspace, _FULL if frame.color_range == _FULL else 0
        # FFmpeg's scaler refuses a rare matrix, so it is given the nearest one that it knows.
        if matrix not in _USUAL_MATRICES:
            frame.colorspace = _BT2020 if matrix in _LIKE_BT2020 else _BT709
        try:
            if matrix in _YCGCO:
                return _from_ycgco(scaled(format="yuv444p", dst_color_range=_FULL))
            values = scaled(format="rgb48le" if is_hdr else "rgb24")
        finally:
            frame.colorspace = matrix
        return hdr.tone_map(values, frame.color_trc) if is_hdr else values


@contextmanager
def open_clip(path: Path) -> Iterator[Clip]:
    """Every failure to read it, in the block too, is an `UnreadableImageError`."""
    try:
        import av
    except ImportError:
        raise UnreadableImageError(CLIPS_NEED_EXTRA) from None
    try:
        with (
            path.open("rb") as file,
            av.open(file, "r", container_options=_OPTIONS, metadata_errors="ignore") as container,
        ):
            yield Clip(container)
    except av.FFmpegError:
        raise UnreadableImageError("not a clip, damaged, or cut short before its index") from None
    except OSError as error:
        raise UnreadableImageError(f"cannot be read: {error.strerror}") from None


def frame_at(path: Path, time: float, side: int) -> tuple[Image.Image, tuple[int, int]]:
    """The frame at a time, or the last one, and the clip's full size."""
    with open_clip(path) as clip:
        start, frame = next(clip.decode(clip.packets()))
        if not time > 0:
            return clip.picture(frame, side), clip.size_of(frame)
    target = start + min(time, 10**7)
    for margin in (margin for margin in _SEEK_MARGINS if margin < time):
        with suppress(UnreadableImageError), open_clip(path) as clip:
            clip.seek(target - margin)
            from_key_frame = dropwhile(lambda packet: not packet.is_keyframe, clip.packets())
            if (frame := _reach(clip.decode(from_key_frame), target)) is not None:
                return clip.picture(frame, side), clip.size_of(frame)
    with open_clip(path) as clip:
        frame = _reach(clip.decode(clip.packets()), target)
        return clip.picture(frame, side), clip.size_of(frame)


def _reach(frames: Iterable[tuple[float, Any]], target: float) -> Any:
    """The frame that shows at `target`, or None if decoding starts after it."""
    shown = None
    for time, frame in frames:
        if time > target + SAME_MOMENT:
            break
        shown = frame
    return shown


def _from_ycgco(planes: np.ndarray) -> np.ndarray:
    luma, green, orange = planes.astype(np.int16) - np.array([0, 128, 128])[:, None, None]
    rgb = np.dstack([luma - green + orange, luma + green, luma - green - orange])
    return rgb.clip(0, 255).astype(np.uint8)


def _quarter_turns(frame: Any) -> int:
    """Anticlockwise."""
    return round(frame.rotation / 90) % 4
