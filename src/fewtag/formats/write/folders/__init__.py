"""A folder for each tag, with links to its images or copies of them."""
