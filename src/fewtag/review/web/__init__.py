"""The server: routes, downloads, and the page's own files."""
