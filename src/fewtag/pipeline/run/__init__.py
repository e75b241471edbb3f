"""The parts of one run of `fewtag tag`, which `tag_folder.py` puts in order."""
