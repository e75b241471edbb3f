"""A folder with its state, options and encoder: what every step of the flow works on."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import joblib
import numpy as np

from fewtag.core.errors import FewtagError, InputError
from fewtag.core.features import PATCHES
from fewtag.core.files import cache_folder
from fewtag.core.progress import Progress
from fewtag.core.records import FoundFile, Problem
from fewtag.encode.base.encoder import Encoder
from fewtag.encode.extractor import Extractor
from fewtag.encode.registry import open_encoder
from fewtag.images import masks
from fewtag.images.choices import parse_bands, parse_window
from fewtag.images.find import find_images
from fewtag.images.listing import find_listed
from fewtag.images.rendering import Rendering
from fewtag.project.devices import open_where_it_ran, remember_device
from fewtag.project.options import Options
from fewtag.project.settings import Settings
from fewtag.project.text_vectors import embed_texts
from fewtag.project.windows import read_windows
from fewtag.store.catalogue import Catalogue
from fewtag.store.database import Database
from fewtag.store.location import default_state
from fewtag.store.log import AnswerLog
from fewtag.store.vectors import FeatureCache
from fewtag.store.vocabulary import Vocabulary


class Workspace:
    def __init__(
        self, folder: Path, state: Path | None, *, jobs: int | None, device: str, progress: Progress
    ) -> None:
        if not folder.is_dir():
            kind = "is a file, not a folder" if folder.exists() else "does not exist"
            raise InputError(f"{folder} {kind}")
        self.folder = folder.resolve()
        if state is None:
            state, reason = default_state(self.folder)
            if reason:
                progress.note(f"The state is in {state}: {reason}.")
        if state.exists() and not state.is_dir():
            raise InputError(f"the state must be a folder, and {state} is a file")
        self.state = state.resolve()
        self.jobs, self.device, self.progress = jobs, device, progress
        self.database = Database(self.state / "state.sqlite")
        self.catalogue = Catalogue(self.database)
        self.vocabulary = Vocabulary(self.database)
        self.log = AnswerLog(self.database)
        self.settings = Settings(self.database)
        self.model_files = self.state
        """The folder of the fitted model, the codebooks and the windows. A trial has its own."""
        self.listed: list[str] | None = None
        """The files, if they are these and not all that the folder holds."""
        self.masks: dict[str, str | None] = {}
        """The masks that the last look at the folder found, each with its image."""
        self.may_encode_again = True
        """Whether a collection whose vectors have left the cache is encoded anew."""
        self._encoders: dict[tuple[object, ...], Encoder] = {}

    @property
    def exists(self) -> bool:
        """Whether anything was ever stored."""
        return self.database.path.exists()

    @property
    def cores(self) -> int:
        """How many threads may work side by side."""
        return self.jobs or joblib.cpu_count()

    @property
    def options(self) -> Options:
        return self.settings.options

    def choose(self, **options: Any) -> None:
        """Change options for this process; `remember` keeps them."""
        self.settings.choose(**options)

    def remember(self) -> None:
        if self.settings.remembers:
            self.settings.remember()
            opened = self._encoders.get(self._encoder_choice)
            remember_device(self.database, self.device, self.options.encoder, opened)

    @property
    def _encoder_choice(self) -> tuple[object, ...]:
        options = self.options
        return options.encoder, options.dtype, options.model_folder, options.detail == "quick"

    @property
    def encoder(self) -> Encoder:
        """The chosen encoder. Its first use may download it."""
        options, choice = self.options, self._encoder_choice

        def open_on(device: str) -> Encoder:
            return open_encoder(
                options.encoder,
                dtype=options.dtype,
                device=device,
                model_folder=Path(options.model_folder) if options.model_folder else None,
                quick=options.detail == "quick",
                progress=self.progress,
            )

        if choice not in self._encoders:
            self._encoders[choice] = (
                open_where_it_ran(self.database, options.encoder, open_on)
                if self.device == "auto"
                else open_on(self.device)
            )
        return self._encoders[choice]

    @property
    def extractor(self) -> Extractor:
        """The encoder, with the chosen detail and blocks as far as it can give them."""
        options = self.options
        blocks = None if options.layers or options.detail == "quick" else [PATCHES]
        return Extractor.of(self.encoder, options.detail or "whole", blocks)

    @property
    def rendering(self) -> Rendering:
        """How stacks and deep pictures are shown, to the encoder and to people."""
        bands, window = parse_bands(self.options.bands), parse_window(self.options.window)
        return Rendering(bands, window, read_windows(self.model_files))

    @property
    def cache(self) -> FeatureCache:
        extractor = self.extractor
        return FeatureCache(cache_folder(), extractor.kinds, extractor.cache_names)

    @property
    def detail(self) -> str:
        return self.extractor.detail

    @property
    def uses_names(self) -> bool:
        """Whether tag names count as evidence."""
        options = self.options
        return options.names and options.method == "auto" and self.encoder.reads_text

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        """The texts' vectors, each computed once and then cached."""
        self.require_text_encoder()
        return embed_texts(self.encoder, texts, self.progress)

    def require_text_encoder(self) -> None:
        if not self.encoder.reads_text:
            raise InputError(f"the {self.options.encoder} encoder reads no text: use siglip2")

    def find_files(
        self, exclude: Sequence[str] = (), matches: list[str] | None = None
    ) -> tuple[list[FoundFile], list[Problem]]:
        """The image files as they are now, and what could not be looked at."""
        if self.listed is not None:
            return find_listed(self.folder, self.listed, exclude)
        files, skipped = find_images(self.folder, exclude, [self.state], matches)
        found = masks.find_masks(self.folder, [file.path for file in files])
        if list(exclude) == list(self.options.exclude):
            self.masks = found
        skipped += (Problem(path, masks.REASON) for path in found)
        return [file for file in files if file.path not in found], skipped

    def require_folder(self) -> None:
        """Fail if the folder has gone. An unplugged drive can leave an empty one behind."""
        if not self.listed and not (self.folder.is_dir() and any(self.folder.iterdir())):
            raise FewtagError(f"{self.folder} went away during the run; no output was changed")
