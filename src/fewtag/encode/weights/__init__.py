"""Finding, downloading and reading the files of pretrained models."""
