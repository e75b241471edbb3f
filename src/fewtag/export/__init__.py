"""What leaves a collection: files, sidecars and the report's content."""
