"""Label files, tag lists and folder names to records."""
