"""Pictures with one small coloured square, and a quick encoder whose patches alone can see it."""

import numpy as np
from PIL import Image

from fewtag import Box
from fewtag.encode.neural.pooling import pool_tokens
from tests.support import COLOURS, name_of

SIZE, SQUARE, GRID = (168, 112), 16, 14
_FEATURES = np.random.default_rng(0).normal(size=(4, 64)) * [[6], [6], [6], [3]]


def square_in(number):
    """The colour and the box of a picture's square. Every fourth picture has none."""
    rng = np.random.default_rng(number)
    x, y = (int(rng.integers(0, side - SQUARE)) for side in SIZE)
    return [*COLOURS, None][number % 4], Box(x, y, x + SQUARE, y + SQUARE)


def make_small_things(folder, count):
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(count):
        greys = np.random.default_rng(number).normal(128, 25, (5, 7, 1)).clip(0, 255)
        image = Image.fromarray(greys.repeat(3, 2).astype(np.uint8)).resize(SIZE)
        colour, box = square_in(number)
        if colour:
            image.paste(COLOURS[colour], box)
        image.save(folder / name_of(number))
    return folder


def _tokens(colours):
    return np.cos(np.asarray(colours) / 255 @ _FEATURES[:3] + _FEATURES[3]).astype(np.float32)


class PatchColours:
    """A token describes a cell's colour, and the whole image's vector the cells of its top row."""

    key, side, gives_counts, gives_patches, device = "patch-colours", 56, False, True, "cpu"

    def prepare(self, image):
        return _tokens(image.resize((GRID, GRID), Image.Resampling.BOX)).reshape(GRID**2, -1)

    def encode(self, images):
        return self.encode_prepared(list(map(self.prepare, images)))

    def encode_prepared(self, prepared):
        return np.array([tokens[:GRID].mean(0) for tokens in prepared])

    def encode_with_patches(self, prepared):
        return self.encode_prepared(prepared), list(map(pool_tokens, prepared))


class NamedPatchColours(PatchColours):
    def encode_texts(self, texts):
        named = [[rgb for name, rgb in COLOURS.items() if name in text] for text in texts]
        others = np.random.default_rng(0).uniform(60, 200, (len(texts), 1)).repeat(3, 1)
        return _tokens([its[0] if its else grey for its, grey in zip(named, others, strict=True)])
