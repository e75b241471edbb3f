"""Video clips: the frames that stand for one, and those that belong to a Live Photo."""
