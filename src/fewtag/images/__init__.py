"""Finding image files, decoding them, and reading their embedded metadata."""
