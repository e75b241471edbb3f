"""Users' files to records and back."""
