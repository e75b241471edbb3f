import sys
from contextlib import nullcontext
from datetime import UTC, datetime
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image

from fewtag import Progress
from fewtag.core.errors import UnreadableImageError
from fewtag.images import hdr, limits
from fewtag.images.clips.live_photos import companions
from fewtag.images.clips.sampling import MOST_FRAMES, index_clip, sample_frames
from fewtag.images.pictures import read_picture
from fewtag.images.video import Clip
from fewtag.index.times.headers import read_header_times
from tests.made_clips import CODECS, background, visit, write_clip
from tests.small_things import SIZE


def frames_of(path):
    return sample_frames(index_clip(path), 224)


def is_red(image):
    pixels = np.asarray(image, int)
    return (pixels[..., 0] - pixels[..., 1]).max() > 40


@pytest.mark.parametrize("kind", CODECS)
def test_a_visit_of_a_second_is_sampled_and_shown_again(tmp_path, kind):
    path = write_clip(tmp_path / f"a: b.{kind}", visit(0, 3.4, seconds=6))
    (first, empty), (time, visited) = frames_of(path).items()
    assert first == 0 and 3.4 <= time < 4.4
    assert is_red(visited) and not is_red(empty)
    shown = [is_red(read_picture(path, 64, time=x).image) for x in (0, 3.2, time, 4.6, 99)]
    assert shown == [False, False, True, False, False]


@pytest.mark.parametrize("gop_size", [1, 21, 45, 250])
@pytest.mark.parametrize("start", [0.1, 1.05, 3])
def test_a_speck_is_kept_whichever_frames_are_decoded(tmp_path, gop_size, start):
    frames = visit(0, start, rate=30, seconds=4, box=(50, 50, 54, 54))
    path = write_clip(tmp_path / "a.mp4", frames, 30, gop_size=gop_size)
    assert sum(map(is_red, frames_of(path).values())) == 1


@pytest.mark.parametrize(
    ("rate", "gop_size", "decoded"), [(20, 1, 6), (20, 10, 6), (20, 40, 63), (0.25, 1, 120)]
)
def test_only_the_frames_that_are_needed_are_decoded(
    tmp_path, monkeypatch, rate, gop_size, decoded
):
    settings = {"gop_size": gop_size, "max_b_frames": 0}
    path = write_clip(tmp_path / "a.mp4", [background(0)] * 120, Fraction(rate), **settings)
    index, decode, fed = index_clip(path), Clip.decode, []
    monkeypatch.setattr(
        Clip, "decode", lambda clip, x: decode(clip, (fed.append(p) or p for p in x))
    )
    sample_frames(index, 224)
    assert len(fed) == decoded


@pytest.mark.parametrize("kind", ["mp4", "mts"])
def test_frames_that_are_stored_out_of_order_keep_their_times(tmp_path, kind):
    frames = [Image.new("RGB", (160, 32)) for _ in range(120)]
    for number, frame in enumerate(frames):
        frame.paste("white", (0, 0, number + 8, 32))
    options = {"x264-params": "open-gop=1:scenecut=0"}
    path = write_clip(tmp_path / f"a.{kind}", frames, 25, gop_size=45, options=options)
    shown = {t: (np.asarray(x)[16, :, 1] > 128).sum() - 8 for t, x in frames_of(path).items()}
    assert [round(25 * time) for time in shown] == [*shown.values()]
    assert np.diff([-1, *shown.values(), 120]).max() <= 25


def test_each_frame_is_decoded_under_the_time_limit(tmp_path, monkeypatch):
    watched = []
    monkeypatch.setattr(limits, "watch", lambda name: nullcontext(watched.append(name)))
    sample_frames(index_clip(write_clip(tmp_path / "a.avi", visit(0, 1, seconds=3)), "a.avi"), 64)
    assert watched == ["a.avi"] * 4


def test_flicker_and_noise_are_no_change(tmp_path):
    rng, still = np.random.default_rng(0), np.asarray(background(0))
    frames = [still + rng.normal(n % 3 * 5, 1.5, (*still.shape[:2], 1)) for n in range(8)]
    frames = [Image.fromarray(frame.astype(np.uint8)) for frame in frames]
    assert len(frames_of(write_clip(tmp_path / "a.mp4", frames, 1))) == 1


def test_a_long_clip_keeps_the_frames_that_differ_most(tmp_path):
    frames = [background(n) for n in range(100)]
    frames[41] = visit(0, 0)[0]
    sampled = frames_of(write_clip(tmp_path / "a.avi", frames, 1))
    assert len(sampled) == MOST_FRAMES and is_red(sampled[41])


def test_rotation_and_wide_pixels_are_honoured(tmp_path):
    frames = visit(0, 0, seconds=1, box=(0, 0, 16, 16))
    turned = read_picture(write_clip(tmp_path / "a.mov", frames, rotation=-90), 224)
    assert turned.size == turned.image.size == SIZE[::-1]
    assert is_red(turned.image.crop((SIZE[1] - 12, 0, SIZE[1], 12)))
    wide = write_clip(tmp_path / "b.mp4", frames, sample_aspect_ratio=Fraction(4, 3))
    assert index_clip(wide).size == (224, 112)


@pytest.mark.parametrize(
    ("transfer", "grey", "white"), [(hdr.PQ, 0.38, 0.58), (hdr.HLG, 0.38, 0.75)]
)
def test_hdr_shows_its_reference_levels(tmp_path, transfer, grey, white):
    """ITU-R BT.2408 puts a grey card at 26 nits and white at 203, which is sRGB 100 and 255."""
    frame = Image.new("RGB", SIZE, (round(255 * grey),) * 3)
    frame.paste((round(255 * white),) * 3, (0, 0, 80, 112))
    path = write_clip(tmp_path / "a.mp4", [frame], color_trc=transfer, color_primaries=9)
    image = read_picture(path, 224).image
    assert image.getpixel((120, 50)) == pytest.approx((100,) * 3, abs=6)
    assert min(image.getpixel((20, 50))) > 240


def test_a_clip_keeps_its_identity_when_only_its_metadata_changes(tmp_path):
    plain = index_clip(write_clip(tmp_path / "a.mp4", visit(0, 1, seconds=2)))
    other = index_clip(write_clip(tmp_path / "b.mp4", visit(0, 0.6, seconds=2)))
    moment = datetime(2024, 5, 6, 7, 8, 9, tzinfo=UTC)
    dated = write_clip(tmp_path / "c.mp4", visit(0, 1, seconds=2), taken_at=moment.isoformat())
    assert plain.pixels == index_clip(dated).pixels != other.pixels
    stated = read_header_times(tmp_path, ["a.mp4", "c.mp4"], Progress())
    assert dict(stated) == {"a.mp4": None, "c.mp4": moment}


@pytest.mark.parametrize("kind", ["avi", "mkv", "mts", "mp4"])
def test_a_truncated_clip_gives_what_it_has(tmp_path, kind):
    muxing = {"movflags": "faststart"} if kind == "mp4" else {}
    frames = [background(n) for n in range(30)]
    path = write_clip(tmp_path / f"a.{kind}", frames, 1, muxing=muxing)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    assert 10 < len(frames_of(path)) < 28


def test_a_broken_clip_gives_the_reason(tmp_path, monkeypatch):
    good, path = write_clip(tmp_path / "a.mp4", visit(0, 0)), tmp_path / "b.mp4"
    for data in (b"text", good.read_bytes()[:900], b"ffconcat version 1.0\nfile a.mp4\n"):
        path.write_bytes(data)
        with pytest.raises(UnreadableImageError, match="not a clip"):
            index_clip(path)
    with av.open(path, "w") as container:
        stream, silence = container.add_stream("aac", 8000), np.zeros((1, 1024), np.float32)
        frame = av.AudioFrame.from_ndarray(silence, "fltp", "mono")
        frame.sample_rate = 8000
        container.mux([*stream.encode(frame), *stream.encode(None)])
    with pytest.raises(UnreadableImageError, match="no video"):
        index_clip(path)
    monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(UnreadableImageError, match="'video' extra"):
        index_clip(good)


def test_only_a_short_clip_is_one_with_the_photo_of_its_name(tmp_path):
    for name, seconds in (("live.MOV", 3), ("trap.MOV", 10), ("alone.mov", 3)):
        write_clip(tmp_path / name, visit(0, 0, seconds=seconds))
    paths = ["live.MOV", "LIVE.heic", "trap.MOV", "trap.JPG", "trap.NEF", "alone.mov"]
    assert companions(tmp_path, paths) == {"live.MOV": "LIVE.heic", "trap.NEF": "trap.JPG"}


def test_real_camera_trap_clips_are_read(samples):
    for path in sorted((samples / "clips").iterdir()):
        time, image = list(frames_of(path).items())[-1]
        assert read_picture(path, 224, time=time).image.tobytes() == image.tobytes()


@pytest.mark.parametrize(
    "stated",
    [
        *({"colorspace": number} for number in (3, 8, 10, 11, 12, 13, 14)),
        *({"color_primaries": number} for number in (3, 10, 22)),
        *({"color_trc": number} for number in (3, 9, 17)),
        {"color_range": 2},
    ],
)
def test_a_clip_with_rare_colour_tags_is_read(tmp_path, stated):
    path = write_clip(tmp_path / "a.mp4", [Image.new("RGB", (32, 32), (90, 90, 90))], **stated)
    [frame] = frames_of(path).values()
    assert frame.getpixel((8, 8)) == pytest.approx((90, 90, 90), abs=6)


def test_ycgco_has_its_own_colours():
    planes = np.full((3, 8, 8), np.array([90, 128 - 30, 128 + 80])[:, None, None], np.uint8)
    frame = av.VideoFrame.from_ndarray(planes, format="yuv444p")
    frame.colorspace, frame.color_range = 8, 2
    assert [Clip.srgb(frame, 4, 4)[2, 2].tolist() for _ in range(2)] == [[200, 60, 40]] * 2
