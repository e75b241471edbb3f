"""Looking inside the image: multiple-instance learning on patch vectors, and its evidence."""
