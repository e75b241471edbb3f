"""Folds, metrics, thresholds and quality estimates."""
