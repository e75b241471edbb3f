"""Pictures with one small coloured square, and a quick encoder whose patches alone can see it."""

import numpy as np
from PIL import Image

from fewtag import Box
from fewtag.core.features import PATCHES, VECTOR, Features
from fewtag.core.patches import Patches
from fewtag.encode.base.blocks import PatchKind
from fewtag.encode.base.encoder import Encoder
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


class PatchColours(Encoder):
    """A token describes a cell's colour, and the whole image's vector the cells of its top row."""

    key, side, device = "patch-colours", 56, "cpu"
    kinds = Encoder.kinds | {PATCHES: PatchKind()}

    def prepare(self, image):
        return _tokens(image.resize((GRID, GRID), Image.Resampling.BOX)).reshape(GRID**2, -1)

    def encode(self, images):
        return self.features(list(map(self.prepare, images)), ()).vectors

    def features(self, prepared, blocks):
        made = {VECTOR: np.array([tokens[:GRID].mean(0) for tokens in prepared])}
        if PATCHES in blocks:
            made[PATCHES] = Patches.stack(list(map(pool_tokens, prepared)))
        return Features(made)


class NamedPatchColours(PatchColours):
    reads_text = True

    def encode_texts(self, texts):
        named = [[rgb for name, rgb in COLOURS.items() if name in text] for text in texts]
        others = np.random.default_rng(0).uniform(60, 200, (len(texts), 1)).repeat(3, 1)
        return _tokens([its[0] if its else grey for its, grey in zip(named, others, strict=True)])
