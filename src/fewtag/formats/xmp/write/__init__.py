"""Exporting keywords to sidecars and images, and undoing that."""
