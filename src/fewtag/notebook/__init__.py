"""What Jupyter shows: progress bars, thumbnails and tables."""
