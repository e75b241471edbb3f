"""Video clips: decoding them, and choosing the frames that stand for them."""

from fewtag.core.errors import needs_extra

CLIPS_NEED_EXTRA = needs_extra("Reading clips", "video")
