"""Active learning: what to label next, and which labels to check."""
