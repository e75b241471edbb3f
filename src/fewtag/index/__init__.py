"""From a folder to a table of vectors: scanning, reading and encoding."""
