"""What is worked out ahead, so that no request has to walk the whole collection."""
