"""How many items of each folder have each tag."""
