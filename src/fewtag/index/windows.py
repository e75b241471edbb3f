"""Taking intensity windows from a sample of the collection, and saying how its files are shown."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from fewtag.core.records import Problem
from fewtag.core.wording import counted
from fewtag.images.choices import as_text
from fewtag.images.kinds import extension
from fewtag.images.rendering import (
    ORDINARY_TIFF,
    OWN_RANGE,
    SAMPLE_SIZE,
    Kind,
    Measurement,
    Rendering,
)
from fewtag.images.stacks.drawing import MOST_PAGES
from fewtag.index.items import ItemTable, Scope, in_reading_order
from fewtag.project.windows import keep_windows
from fewtag.project.workspace import Workspace
from fewtag.store.catalogue import FileEntry

_COLOURS = {1: "grey", 2: "magenta and green", 3: "red, green and blue"}


class KindShown(NamedTuple):
    """How the files of one kind are shown."""

    kind: str
    files: int
    bands: list[int]
    windows: Sequence[tuple[float, float]] | None
    """For each of those bands. None if the samples have 8 bits, or each file states its own."""

    def __str__(self) -> str:
        kind, parts = Kind.parse(self.kind), []
        if kind.bands > 1 and (self.bands, kind.bands) != ([1, 2, 3], 3):
            numbers = as_text(self.bands)
            parts.append(
                f"band{'s' * (len(self.bands) > 1)} {numbers} as {_COLOURS[len(self.bands)]}"
            )
        if ranges := [f"{low:.10g} to {high:.10g}" for low, high in self.windows or ()]:
            parts.append(
                f"window {ranges[0]}" if len({*ranges}) == 1 else f"windows {', '.join(ranges)}"
            )
        return f"{counted(self.files, 'file')} ({kind}){': ' * bool(parts)}{'; '.join(parts)}"


def ensure_windows(workspace: Workspace, scope: Scope, *, is_read: bool) -> bool:
    """Give windows to the kinds of file that lack them. They never change afterwards.

    Until the scope `is_read`, a kind waits for a full sample. True if any got its windows.
    """
    rendering = before = workspace.rendering
    waiting = defaultdict[str, list[FileEntry]](list)
    lacking = set(filter(rendering.lacks_window, {file.kind for file in scope.files}))
    for file in (file for file in scope.files if file.kind in lacking) if lacking else ():
        waiting[file.kind].append(file)
    for kind, files in waiting.items():
        if is_read or len(files) >= SAMPLE_SIZE:
            sample = in_reading_order(files, scope, workspace.options.seed)[:SAMPLE_SIZE]
            texts = (workspace.catalogue.measurement(file.path) for file in sample)
            rendering = rendering.with_sample(kind, list(map(Measurement.parse, texts)))
            keep_windows(workspace.model_files, rendering.windows)
    return rendering is not before


def how_shown(table: ItemTable) -> list[KindShown]:
    """For each kind of file whose samples are not shown just as they are."""
    rendering, shown = table.rendering, []
    kinds = Counter(file.kind for file in {x.path: x for x in table.files if x.kind}.values())
    for text, files in kinds.most_common():
        kind = Kind.parse(text)
        bands = rendering.bands_of(kind)
        if kind.is_deep or bands not in ((1,), (1, 2, 3)) or len(bands) < kind.bands:
            windows = rendering.shared_windows(kind) if kind.is_deep else None
            shown.append(KindShown(text, files, list(bands), windows))
    return shown


def note_unseen_bands(workspace: Workspace, table: ItemTable) -> None:
    used = {Kind.parse(shown.kind).bands: shown.bands for shown in how_shown(table)}
    for bands, shown in sorted(used.items()):
        if bands > len(shown):
            workspace.progress.note(
                f"Of files with {bands} bands or channels, only {as_text(shown)} are used. "
                "--bands chooses others."
            )


def note_possible_bands(workspace: Workspace, table: ItemTable) -> None:
    """Many oblong pages can also be the rows of one picture with many bands."""
    oblong = (x for x in table.files if x.pages > MOST_PAGES and x.width != x.height)
    if file := next((x for x in oblong if extension(x.path) in ("tif", "tiff")), None):
        workspace.progress.note(
            f"{file.path} is read as {file.pages:,} pages of {file.width} x {file.height}. If such "
            "files are (height, width, bands) arrays, save them with planarconfig='contig'."
        )


def pages_in_words(table: ItemTable) -> str:
    """Empty if no file has several."""
    pages = list({file.path: file.pages for file in table.files if file.pages > 1}.values())
    if not pages:
        return ""
    text = f"{sum(pages):,} pages in {counted(len(pages), 'file')}, each tagged as a whole"
    if long := sum(count > MOST_PAGES for count in pages):
        text += f"; of {counted(long, 'long one')}, only the {MOST_PAGES} pages that differ most"
    return text


def odd_files(workspace: Workspace, table: ItemTable) -> list[Problem]:
    """The files that the window, or the choice of bands, does not suit."""
    rendering, problems = table.rendering, []
    files = {file.path: file for file in table.files if file.kind}
    for path, text in workspace.catalogue.measurements() if files else ():
        if path in files and rendering.misses(files[path].kind, text):
            problems.append(Problem(path, OWN_RANGE))
    return [*_unused_choices(rendering, list(files.values())), *problems]


def _unused_choices(rendering: Rendering, files: list[FileEntry]) -> list[Problem]:
    kinds, problems = [Kind.parse(text) for text in sorted({x.kind for x in files})], []
    if rendering.window and not any(kind.is_deep for kind in kinds):
        problems.append(Problem("--window", "changes nothing, as no file has more than 8 bits"))
    if rendering.bands:
        too_few = [kind for kind in kinds if kind.bands < max(rendering.bands)]
        if len(too_few) < len(kinds):
            too_few = [kind for kind in too_few if kind != ORDINARY_TIFF]
        which = " or ".join(f"({kind})" for kind in too_few) or "ordinary pictures"
        if too_few or not kinds:
            reason = f"does not apply to {'files of ' * bool(too_few)}{which}"
            problems.append(Problem("--bands", reason))
    return problems
