"""People's answers: importing them, saving them, and working out the current ones."""
