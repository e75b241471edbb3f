"""The linear expert: names, labels and unlabelled images, on one vector for each item."""
