"""Tags, scores and answers as files."""
