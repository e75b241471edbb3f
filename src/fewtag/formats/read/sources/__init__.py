"""What `--labels` and `--tags` can name. Each is handed to the reader of its format."""
