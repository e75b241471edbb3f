"""Finds the files of an `hf:` model, in a folder or on the hub."""

from collections.abc import Iterable
from pathlib import Path

from fewtag.core.errors import InputError
from fewtag.core.progress import Progress
from fewtag.encode.weights.hub import asking_the_hub, download

CONFIG = "config.json"
PROCESSOR_CONFIGS = {"preprocessor_config.json", "processor_config.json"}
TOKENIZER_FILES = {
    "added_tokens.json",
    "merges.txt",
    "sentencepiece.bpe.model",
    "special_tokens_map.json",
    "spiece.model",
    "tokenizer.json",
    "tokenizer.model",
    "tokenizer_config.json",
    "vocab.json",
    "vocab.txt",
}
# In order of preference. transformers reads the second kind as tensors only, never as code.
WEIGHTS = ("model.safetensors", "pytorch_model.bin")


def find_model(source: str, progress: Progress) -> Path:
    """The folder of a complete model. Once it is downloaded, the hub is not asked again."""
    if Path(source).is_dir():
        if lacking := _lacking(Path(source)):
            raise InputError(f"{source} is not a transformers image model: it has no {lacking}")
        return Path(source).resolve()
    from huggingface_hub import try_to_load_from_cache
    from huggingface_hub.utils import HFValidationError, validate_repo_id

    try:
        validate_repo_id(source)
    except HFValidationError:
        raise InputError(f"{source!r} is neither a folder nor a model's name on the hub") from None
    config = try_to_load_from_cache(source, CONFIG)
    if isinstance(config, str) and not _lacking(Path(config).parent):
        return Path(config).parent
    return _download(source, progress)


def model_files(folder: Path) -> list[Path]:
    return [folder / name for name in _needed(path.name for path in folder.iterdir())]


def _download(repository: str, progress: Progress) -> Path:
    from huggingface_hub import hf_hub_download, model_info

    with asking_the_hub(repository):
        names = _needed(file.rfilename for file in model_info(repository).siblings or [])
    if lacking := _lacking_among(names):
        raise InputError(f"{repository} is not a transformers image model: it has no {lacking}")
    with asking_the_hub(repository):
        plan = [hf_hub_download(repository, name, dry_run=True) for name in names]
    sizes = {file.filename: (file.file_size or 0) * file.will_download for file in plan}
    return download(repository, None, sizes, progress)


def _needed(names: Iterable[str]) -> list[str]:
    """The settings, then one kind of weights: a download is complete once those are there."""
    present = sorted(names)
    settings = [name for name in present if name in {CONFIG, *PROCESSOR_CONFIGS, *TOKENIZER_FILES}]
    for whole in WEIGHTS:
        if whole in present:
            return [*settings, whole]
        if (index := f"{whole}.index.json") in present:
            stem, suffix = whole.split(".")
            shards = [n for n in present if n.startswith(f"{stem}-") and n.endswith(f".{suffix}")]
            return [*settings, *shards, index]
    return settings


def _lacking(folder: Path) -> str | None:
    return _lacking_among([path.name for path in model_files(folder) if path.is_file()])


def _lacking_among(names: list[str]) -> str | None:
    if CONFIG not in names:
        return CONFIG
    if PROCESSOR_CONFIGS.isdisjoint(names):
        return min(PROCESSOR_CONFIGS)
    return None if names[-1].startswith(WEIGHTS) else WEIGHTS[0]
