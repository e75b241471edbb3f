"""What the estimators share: their labels, their scoring and their folds."""
