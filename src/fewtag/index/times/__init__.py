"""When each file was taken. Events, bursts and validation all use these times."""
