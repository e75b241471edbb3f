"""The site of a file: its folder, without the folders that a camera made on its card."""

import re

# A card holds DCIM/100MEDIA, DCIM/101MEDIA and so on (the DCF standard). Where DCIM was not
# copied, only cameras' usual endings count, since 101NORTH or 20240506 can be a person's name.
_CAMERA_ENDINGS = (
    r"MEDIA|RECNX|_BTCF|EK\d{3}|MFCAM|CUDDY|STLTH|SYCAM|DSCIM|PHOTO|VIDEO|MOVIE"
    r"|CANON|NIKON|MSDCF|OLYMP|_PANA|_FUJI|GOPRO|APPLE"
)
_CARD_FOLDERS = re.compile(
    rf"(^|/)(DCIM(/[1-9]\d\d\w{{5}})?|[1-9]\d\d({_CAMERA_ENDINGS}))$", re.IGNORECASE
)


def site_of(path: str) -> str:
    """`north/DCIM/100MEDIA/a.jpg` gives `north`. The top folder is the empty text."""
    return _CARD_FOLDERS.sub("", path.rpartition("/")[0])
