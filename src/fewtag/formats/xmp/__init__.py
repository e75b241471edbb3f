"""XMP packets, the keyword fields in them, and what fewtag adds to a sidecar."""
