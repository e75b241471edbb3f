"""Made-up camera-trap photos, with the time at which they were taken."""

import shutil
from datetime import datetime, timedelta

from PIL import ExifTags, Image

from tests.made_clips import background
from tests.small_things import square_in
from tests.support import COLOURS

START = datetime(2024, 5, 6, 22, 0)


def take(path, number, seconds, zone=None):
    image, exif, (colour, box) = background(number), Image.Exif(), square_in(number)
    if colour:
        image.paste(COLOURS[colour], box)
    if seconds is not None:
        moment = f"{START + timedelta(seconds=seconds):%Y:%m:%d %H:%M:%S}"
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = moment
    if zone:
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.OffsetTimeOriginal] = zone
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path, exif=exif, quality=98, subsampling=0)


def built_once(build, tmp_path):
    """Fill a test's folder by `build(tmp_path)`, or with a copy of what that made for another."""
    kept = tmp_path.parent / f"built-{build.__name__}"
    if kept.exists():
        shutil.copytree(kept, tmp_path, dirs_exist_ok=True)
    else:
        build(tmp_path)
        shutil.copytree(tmp_path, kept)
