"""Losses, penalties and the solver that the linear models share."""
