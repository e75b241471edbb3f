"""Running the stages on a collection: one at a time for a program, or all of them for `tag`."""
