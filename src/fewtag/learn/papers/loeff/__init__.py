"""Loeff, Farhadi, Endres and Forsyth 2009."""
