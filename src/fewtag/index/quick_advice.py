"""Pointing out `--detail quick` early in a long run on small pictures."""

from collections.abc import Sequence
from time import monotonic

from fewtag.core.progress import Progress
from fewtag.encode.base.encoder import Encoder
from fewtag.index.reading import FileResult

_SMALL_PIXELS = 150**2
_SAMPLE = 100
_LONG_SECONDS = 120


class QuickAdvice:
    """Judges by the first pictures, which are a random sample, and by how long they took."""

    def __init__(self, encoder: Encoder, files: int, progress: Progress) -> None:
        self._progress, self._files = progress, files
        # On a GPU it is reading the files that takes the time.
        applies = encoder.device == "cpu" and not encoder.is_quick
        self._speedup = encoder.quick_speedup if applies else 1
        self._started: float | None = None
        self._are_small: list[bool] = []

    def observe(self, results: Sequence[FileResult]) -> None:
        if self._speedup == 1 or len(self._are_small) >= _SAMPLE:
            return
        if self._started is None:
            self._started = monotonic()  # The first batch included loading the model.
            return
        read = [x.identity for x in results if x.identity]
        self._are_small += [x.width * x.height <= _SMALL_PIXELS for x in read]
        if (count := len(self._are_small)) < _SAMPLE or 2 * sum(self._are_small) <= count:
            return
        if (seconds := (monotonic() - self._started) * self._files / count) >= _LONG_SECONDS:
            self._progress.note(
                f"Most of these pictures are small. Encoding takes about {_duration(seconds)}; "
                f"--detail quick would save about {_duration(seconds - seconds / self._speedup)}, "
                "at little cost in accuracy once there are labels."
            )


def _duration(seconds: float) -> str:
    minutes = max(round(seconds / 60), 1)
    if minutes >= 120:
        return f"{minutes / 60:,.0f} hours"
    return "a minute" if minutes == 1 else f"{minutes} minutes"
