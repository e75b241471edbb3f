"""The expert on the middle layers, which keep the texture and outline that captions leave out."""
