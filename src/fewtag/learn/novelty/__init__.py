"""What is unlike the rest: single pictures, kinds without a label, and whole folders."""
