"""The formats of annotation tools and data sets."""
