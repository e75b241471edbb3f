"""Files of arrays with a JSON description: safetensors, with a kind, a version and a checksum."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from fewtag.core.errors import InputError
from fewtag.core.files import replacing


def write_arrays(
    path: Path, kind: str, version: int, description: Any, arrays: Mapping[str, np.ndarray]
) -> None:
    # safetensors writes an array's memory as it lies, whatever its strides.
    dense = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    text = json.dumps(description)
    metadata = {
        "kind": f"fewtag {kind}",
        "version": str(version),
        "description": text,
        "sha256": _checksum(text, dense),
    }
    with replacing(path) as draft:
        draft.write_bytes(safetensors.numpy.save(dense, metadata))


def read_arrays(path: Path, kind: str, newest: int) -> tuple[int, Any, dict[str, np.ndarray]]:
    """The version, description and arrays of a file that is whole, and not too new."""
    if not path.is_file():
        raise InputError(f"there is no {kind} file at {path}")
    damaged = InputError(f"{path} is damaged, or is not a fewtag {kind} file")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            if metadata.get("kind") != f"fewtag {kind}":
                raise damaged
            version = int(metadata["version"])
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (safetensors.SafetensorError, KeyError, ValueError) as error:
        raise damaged from error
    if version > newest:
        raise InputError(
            f"{path} was written by a newer fewtag "
            f"(format {version}; this one reads up to {newest}): upgrade fewtag"
        )
    text = metadata.get("description", "")
    if version < 1 or metadata.get("sha256") != _checksum(text, arrays):
        raise damaged
    return version, json.loads(text), arrays


def _checksum(text: str, arrays: Mapping[str, np.ndarray]) -> str:
    digest = hashlib.sha256(text.encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name}{array.dtype.str}{array.shape}".encode())
        digest.update(array.tobytes())
    return digest.hexdigest()
