"""The command line: it parses, calls and shows. Commands import what they need when they run."""

from fewtag.cli.app import main

__all__ = ["main"]
