"""The open state folder, with its options and its encoder."""
