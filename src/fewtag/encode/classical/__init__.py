"""The hand-made features of the two papers."""
