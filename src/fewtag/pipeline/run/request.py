"""`Request` is declared with the other options."""

from fewtag.project.options import Request

__all__ = ["Request"]
