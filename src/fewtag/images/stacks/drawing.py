"""From a stack's pages to the 8-bit pictures that the encoder and a person see."""

from collections.abc import Iterator, Sequence

import numpy as np
from PIL import Image

from fewtag.images.choices import Window
from fewtag.images.colour import to_srgb
from fewtag.images.decode import decoding
from fewtag.images.distinct import CELLS, most_distinct
from fewtag.images.intensity import EIGHT_BITS, common_windows, is_missing
from fewtag.images.rendering import Kind, Rendering
from fewtag.images.stacks.base import Page, Stack, opaque_level
from fewtag.images.stacks.describing import Description, measure_page

MOST_PAGES = 32
"""The most pages that are encoded. Of a longer stack, the most distinct are chosen."""
MOST_PAGES_COMPARED = 500
_SCALED_AT_ONCE = 1 << 20


def cover_page(kind: str, pages: int) -> int:
    """The page that stands for a stack. The ends of a deep one are often dark or out of focus."""
    return (pages + 1) // 2 if kind and Kind.parse(kind).is_deep else 1


def draw_page(
    stack: Stack, name: str, description: Description, rendering: Rendering, number: int, side: int
) -> Image.Image:
    """In sRGB, with a shorter side of at least `side` if the file has the pixels."""
    with decoding(name):
        page = stack.page(number, side)
        rendering = rendering if stack.has_bands else Rendering()
        bands, (windows, curve) = (
            rendering.bands_of(page.kind),
            _windows(page, description, rendering),
        )
        shown = [
            _reduced(_levels(page.band(band), window, curve, page), side)
            for band, window in zip(bands, windows, strict=True)
        ]
        image = as_colours(shown)
        if page.alpha is not None:
            opacity = _reduced(_levels(page.alpha, Window(0, opaque_level(page.alpha))), side)
            image = Image.composite(image, Image.new(image.mode, image.size, "white"), opacity)
        is_natural = bands == (1, 2, 3) if page.is_colour else page.kind.bands == 1
        return to_srgb(image, page.profile if is_natural else None)


def sample_pages(
    stack: Stack, name: str, description: Description, rendering: Rendering, side: int
) -> dict[float | None, Image.Image]:
    """The pictures to encode, by page number; a single page is at None, as a photo is."""

    def pictures() -> Iterator[tuple[int, Image.Image]]:
        numbers = np.linspace(1, stack.pages, min(stack.pages, MOST_PAGES_COMPARED))
        for number in numbers.round().astype(int).tolist():
            yield number, draw_page(stack, name, description, rendering, number, side)

    if stack.pages <= MOST_PAGES:
        return {number if stack.pages > 1 else None: image for number, image in pictures()}
    candidates = (
        (number, np.asarray(image.resize(CELLS, Image.Resampling.BOX)), image.copy)
        for number, image in pictures()
    )
    return {**most_distinct(candidates, MOST_PAGES)}  # type: ignore[dict-item]


def as_colours(bands: Sequence[Image.Image]) -> Image.Image:
    """One band is grey, two are magenta and green, and three are red, green and blue."""
    return bands[0] if len(bands) == 1 else Image.merge("RGB", [*bands, bands[0]][:3])


def _windows(
    page: Page, description: Description, rendering: Rendering
) -> tuple[list[Window], np.ndarray | None]:
    """All pages of the file's own kind are judged together, so that a dark one stays dark."""
    bands = rendering.bands_of(page.kind)
    if not page.kind.is_deep:
        return [EIGHT_BITS] * len(bands), None
    measured = description.measurement
    if measured is None or str(page.kind) != description.kind:
        measured, rendering = measure_page(page), Rendering(rendering.bands)
    if windows := rendering.windows_for(page.kind, measured):
        is_stated = page.window and not rendering.window
        return ([page.window], page.curve) if is_stated and page.window else (windows, None)
    own = common_windows([measured.ranges], is_colour=measured.is_colour)
    return [own[band - 1] for band in bands], None


def _levels(
    values: np.ndarray, window: Window, curve: np.ndarray | None = None, page: Page | None = None
) -> np.ndarray:
    """8 bits. Pixels without data are black."""
    is_inverted, no_data = (page.is_inverted, page.no_data) if page else (False, None)
    if values.dtype == np.uint8 and window == EIGHT_BITS and curve is None:
        return ~values if is_inverted else values
    levels, rows = np.empty(values.shape, np.uint8), max(_SCALED_AT_ONCE // values.shape[1], 1)
    for top in range(0, len(values), rows):
        part = values[top : top + rows]
        shares = (part.astype(float) - window.low) / window.width
        if curve is not None:
            shares = np.interp(shares, np.linspace(0, 1, len(curve)), curve)
        grey = np.floor((256 * shares).clip(0, 255))
        grey = 255 - grey if is_inverted else grey
        levels[top : top + rows] = np.where(is_missing(part, no_data), 0, grey)
    return levels


def _reduced(levels: np.ndarray, side: int) -> Image.Image:
    """As in `decode`, the last halving is left to the encoder's filter."""
    image = Image.fromarray(np.ascontiguousarray(levels))
    return image.reduce(factor) if (factor := min(image.size) // (2 * side)) > 1 else image
