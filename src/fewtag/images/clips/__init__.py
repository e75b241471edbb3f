"""Video clips: the frames that stand for one, and those that belong to a Live Photo."""

from fewtag.images.kinds import CLIPS_NEED_EXTRA as CLIPS_NEED_EXTRA
