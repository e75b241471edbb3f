"""The parts of one run of `fewtag tag`, which `run.py` puts in order."""
