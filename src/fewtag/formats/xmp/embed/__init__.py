"""Writing XMP inside an image with exiftool, and proving that nothing else has changed."""
