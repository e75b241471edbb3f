"""A collection that is looked at and answered while it is still being encoded and fitted."""
