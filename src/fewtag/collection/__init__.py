"""The flow from a folder to its tags."""
