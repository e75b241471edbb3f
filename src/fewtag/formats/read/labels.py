"""Moved."""

from fewtag.formats.read.sources.label_files import read_labels, read_regions

__all__ = ["read_labels", "read_regions"]
