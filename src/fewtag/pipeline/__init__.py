"""Fitting a model to the current labels, and using it."""
