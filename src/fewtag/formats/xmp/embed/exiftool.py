"""Running the exiftool program."""

import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path

from fewtag.core.errors import InputError

UTF8_NAMES = ("-charset", "filename=utf8")


def find_exiftool() -> str:
    """The program's path. Raises `InputError`, with how to install it."""
    if path := shutil.which("exiftool"):
        return path
    raise InputError(
        "keywords inside images need the exiftool program: install it with "
        "'sudo apt install libimage-exiftool-perl' on Debian or Ubuntu, 'brew install exiftool' "
        "on macOS, or from https://exiftool.org on Windows"
    )


def run_exiftool(
    arguments: Iterable[str], folder: Path, config: Path | None = None
) -> tuple[bytes, list[str]]:
    """Run one batch in `folder`, and give its output and its messages.

    A process that waited for more (`-stay_open`) would outlive a fewtag that is killed. Without
    `config`, the user's own configuration, which can set default options, is not read either.
    """
    lines = (
        "#[CSTR]" + text.replace("\\", "\\\\").replace("\n", "\\n").replace("\r", "\\r")
        if "\n" in text or "\r" in text
        else text
        for text in arguments
    )
    command = [find_exiftool(), "-config", str(config or ""), *UTF8_NAMES, "-@", "-"]
    data = "\n".join(lines).encode(errors="surrogateescape")
    done = subprocess.run(command, input=data, cwd=folder, capture_output=True, check=False)
    return done.stdout, done.stderr.decode(errors="replace").splitlines()
