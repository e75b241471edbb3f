"""From a source that has been read to answers on the right photos, also when either changes."""
