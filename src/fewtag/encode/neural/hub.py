"""Finds a published model's files in the hub client's cache, and downloads what is missing."""

import hashlib
import logging
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fewtag.core.errors import FewtagError
from fewtag.core.files import cache_folder, replacing
from fewtag.core.progress import Progress

# Read when the hub client is imported, which is why that happens inside the functions.
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

MEGABYTE = 1_000_000


@dataclass(frozen=True)
class Published:
    """A model on the Hugging Face Hub at a fixed revision."""

    repository: str
    revision: str
    # For each file that is needed, its size in bytes and its SHA-256.
    files: Mapping[str, tuple[int, str]]


def fetch(model: Published, progress: Progress) -> Path:
    """The folder that holds the model's files, whole. Uses the network only if it has to."""
    from huggingface_hub import hf_hub_download

    missing = [name for name in model.files if not _intact(model, name)]
    if missing:
        with downloading(
            model.repository, sum(model.files[n][0] for n in missing), progress
        ) as bar:
            for name in missing:
                # Checked again: a process that started with this one may have fetched it by now.
                if (found := _cached(model, name)) and not _intact(model, name):
                    found.resolve().unlink(missing_ok=True)
                hf_hub_download(model.repository, name, revision=model.revision, tqdm_class=bar)
    for name in model.files:
        if not (path := _intact(model, name)):
            raise FewtagError(f"{name} of {model.repository} was damaged on its way: try again")
    assert path is not None
    return path.parent


@contextmanager
def downloading(repository: str, size: int, progress: Progress) -> Iterator[Any]:
    """Announce a download, and yield the class through which the hub client reports on it."""
    from tqdm import tqdm

    megabytes = max(1, round(size / MEGABYTE))
    received = 0

    class Bar(tqdm):
        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(*args, disable=True)

        def update(self, n: float | None = 1) -> None:
            nonlocal received
            before, received = received, received + int(n or 0)
            progress.advance(received * megabytes // size - before * megabytes // size)

    progress.note(f"Downloading {repository} ({megabytes:,} MB) from the Hugging Face Hub, once.")
    progress.start("Downloading (MB)", megabytes)
    with asking_the_hub(repository):
        yield Bar


@contextmanager
def asking_the_hub(repository: str) -> Iterator[None]:
    """Turn the client's warnings about each retry, and its final failure, into one line."""
    logger = logging.getLogger("huggingface_hub")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        yield
    # The client, its HTTP library and its Xet library share no base class for their errors.
    except Exception as error:
        reason = str(error.__cause__ or error).strip().partition("\n")[0] or type(error).__name__
        raise FewtagError(
            f"cannot download {repository} ({reason}). Check the connection, or download it "
            "elsewhere and pass its folder as --model-folder"
        ) from error
    finally:
        logger.setLevel(level)


def file_digest(path: Path) -> str:
    """A file's SHA-256, remembered for as long as its size and time stay the same."""
    status = path.stat()
    stamp = os.fsencode(f"{path.resolve()} {status.st_size} {status.st_mtime_ns}")
    note = cache_folder() / "encoders" / "digests" / hashlib.sha256(stamp).hexdigest()
    if note.exists() and len(remembered := note.read_bytes()) == hashlib.sha256().digest_size:
        return remembered.hex()
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").digest()
    note.parent.mkdir(parents=True, exist_ok=True)
    with replacing(note) as draft:
        draft.write_bytes(digest)
    return digest.hex()


def _cached(model: Published, name: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    found = try_to_load_from_cache(model.repository, name, revision=model.revision)
    return Path(found) if isinstance(found, str) else None


def _intact(model: Published, name: str) -> Path | None:
    path = _cached(model, name)
    return path if path and file_digest(path) == model.files[name][1] else None
