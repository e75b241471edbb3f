"""Graphs over the rows of a matrix: rows in, symmetric sparse weights out."""
