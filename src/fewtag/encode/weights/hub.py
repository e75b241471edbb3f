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
from fewtag.core.files import cache_folder, file_digest, replacing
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
    missing = {name: size for name, (size, _) in model.files.items() if not _intact(model, name)}
    for name in missing:
        # Checked again: another process may have fetched it by now.
        if (found := _cached(model, name)) and not _intact(model, name):
            found.resolve().unlink(missing_ok=True)
    if missing:
        download(model.repository, model.revision, missing, progress)
    for name in model.files:
        if not (path := _intact(model, name)):
            raise FewtagError(f"{name} of {model.repository} was damaged on its way: try again")
    assert path is not None
    return path.parent


def download(
    repository: str, revision: str | None, sizes: Mapping[str, int], progress: Progress
) -> Path:
    """Fetch the files named in `sizes`, which has the bytes to come, and return their folder.

    `snapshot_download` works in threads, so Ctrl-C would wait until the whole file has arrived.
    """
    from huggingface_hub import hf_hub_download
    from tqdm import tqdm

    size, received = max(1, sum(sizes.values())), 0
    megabytes = max(1, round(size / MEGABYTE))

    class Bar(tqdm):
        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(*args, disable=True)

        def update(self, n: float | None = 1) -> None:
            nonlocal received
            before, received = received, received + int(n or 0)
            progress.advance(received * megabytes // size - before * megabytes // size)

        def update_transfer(self, *args: Any, **options: Any) -> None:
            """Without this method, Xet reports the bytes received to `update` a second time."""

        set_transfer_postfix_str = update_transfer

    progress.note(f"Downloading {repository} ({megabytes:,} MB) from the Hugging Face Hub, once.")
    progress.start("Downloading (MB)", megabytes)
    with asking_the_hub(repository):
        paths = [hf_hub_download(repository, n, revision=revision, tqdm_class=Bar) for n in sizes]
    return Path(paths[-1]).parent


@contextmanager
def asking_the_hub(repository: str) -> Iterator[None]:
    """Turn the client's warnings about each retry, and its final failure, into one line."""
    logger = logging.getLogger("huggingface_hub")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        yield
    except KeyboardInterrupt:
        # The client does not keep a partly downloaded file.
        raise KeyboardInterrupt(f"the download of {repository} will start again") from None
    # The client, its HTTP library and its Xet library share no base class for their errors.
    except Exception as error:
        reason = str(error.__cause__ or error).strip().partition("\n")[0] or type(error).__name__
        raise FewtagError(
            f"cannot download {repository} ({reason}). Check the connection, or download it "
            "elsewhere and pass its folder as --model-folder"
        ) from error
    finally:
        logger.setLevel(level)


def remembered_digest(path: Path) -> str:
    """A file's SHA-256, remembered for as long as its size and time stay the same."""
    status = path.stat()
    stamp = os.fsencode(f"{path.resolve()} {status.st_size} {status.st_mtime_ns}")
    note = cache_folder() / "encoders" / "digests" / hashlib.sha256(stamp).hexdigest()
    if note.exists() and len(remembered := note.read_bytes()) == hashlib.sha256().digest_size:
        return remembered.hex()
    digest = file_digest(path)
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
    return path if path and remembered_digest(path) == model.files[name][1] else None
