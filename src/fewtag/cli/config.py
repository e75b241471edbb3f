"""What `cli/watching.py` still asks of fewtag.toml."""

from pathlib import Path
from typing import Any

from fewtag.project import config
from fewtag.project.config import CONFIG_NAME

__all__ = ["CONFIG_NAME", "read_config"]


def read_config(_context: object, folder: Path) -> dict[str, dict[str, Any]]:  # SHIM
    return config.read_config(folder)
