"""Keeping tags and exports up to date while a folder changes."""
