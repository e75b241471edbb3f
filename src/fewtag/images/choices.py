"""The bands and the window that a person can choose. `--help` loads this, so it needs no NumPy."""

from collections.abc import Iterable
from typing import NamedTuple

from fewtag.core.errors import InputError


class Window(NamedTuple):
    """The sample values that are shown as black and as white."""

    low: float
    high: float

    @property
    def width(self) -> float:
        return self.high - self.low


def parse_bands(given: str | int | Iterable[int] | None) -> tuple[int, ...]:
    """From "4,3,2", or from those numbers."""
    if given is None:
        return ()
    words = _words(given)
    if not (1 <= len(words) <= 3 and all(x.isdecimal() and int(x) for x in words)):
        raise InputError(
            f"--bands takes one, two or three band numbers from 1 up, such as 4,3,2, not '{given}'"
        )
    return tuple(map(int, words))


def parse_window(given: str | Iterable[float] | None) -> Window | None:
    """From "-30,0", or from those numbers."""
    if given is None:
        return None
    try:
        low, high = map(float, _words(given))
        if 0 < high - low < float("inf"):
            return Window(low, high)
    except ValueError:
        pass
    raise InputError(f"--window takes a low and a higher number, such as 0,4095, not '{given}'")


def as_text(numbers: Iterable[float] | None) -> str | None:
    """Bands or a window, as its option holds it."""
    return ",".join(f"{number:.15g}" for number in numbers or ()) or None


def _words(given: object) -> list[str]:
    if isinstance(given, Iterable) and not isinstance(given, str):
        return list(map(str, given))
    return [word.strip() for word in str(given).strip("()[], ").split(",")]
