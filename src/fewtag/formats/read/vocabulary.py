"""Moved."""

from fewtag.formats.read.sources.tag_lists import read_tags

__all__ = ["read_tags"]
