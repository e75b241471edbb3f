"""The choices that a collection remembers from one command to the next."""

from dataclasses import dataclass

from fewtag.core.errors import InputError

METHODS = ("auto", "multitask", "rsslda")
DETAILS = ("whole", "patches", "tiles")
_PLAIN_TYPES = {"names": bool, "min_precision": float, "seed": int, "exclude": tuple, "limit": int}


@dataclass(frozen=True)
class Options:
    encoder: str = "siglip2"
    model_folder: str | None = None
    """Holds the encoder's weights, in place of the hub."""
    dtype: str = "auto"
    detail: str | None = "patches"
    """None in a collection from before there were patches: whole, though nobody chose that."""
    method: str = "auto"
    names: bool = True
    min_precision: float | None = None
    seed: int = 0
    exclude: tuple[str, ...] = ()
    limit: int | None = None
    regions: bool = False
    """Whether the items are boxes, rather than whole images."""
    fixed_model: bool = False
    """The model came from a file: new answers override its tags, but do not refit it."""
    earlier_model: str | None = None
    """The digest of a model from a file, from which every fit starts."""

    def __post_init__(self) -> None:
        if isinstance(self.exclude, str):
            raise InputError("give a list of patterns to exclude, not one string")
        # They are stored as JSON, which takes none of numpy's types.
        for name, plain in _PLAIN_TYPES.items():
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, plain(value))
        if self.detail not in (None, *DETAILS):
            raise InputError(f"there is no detail '{self.detail}': use {', '.join(DETAILS)}")
        if self.method not in METHODS:
            raise InputError(f"there is no method '{self.method}': use {', '.join(METHODS)}")
        if self.min_precision is not None and not 0 < self.min_precision < 1:
            raise InputError(f"a precision lies between 0 and 1, not at {self.min_precision}")
        if self.limit is not None and self.limit < 1:
            raise InputError(f"the limit must be at least 1, not {self.limit}")
        if not 0 <= self.seed < 2**32:
            raise InputError(f"the seed must be from 0 to {2**32 - 1}, not {self.seed}")
