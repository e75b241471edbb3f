"""Small grey drawings of four kinds of made-up plankton, for the manual's pictures."""

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

SIDE = 96
OUTLINES = {
    "chain": lambda turn: 0.15 + 0.85 * np.cos(turn) ** 16,
    "disc": lambda turn: 0.7 + 0 * turn,
    "star": lambda turn: 0.35 + 0.65 * np.cos(3 * turn) ** 8,
    "trefoil": lambda turn: 0.65 + 0.3 * np.cos(3 * turn),
}


def draw_cells(folder, count=160):
    """Each file's kind, by its name."""
    folder.mkdir()
    rng, turns, truth = np.random.default_rng(0), np.linspace(0, 2 * np.pi, 120), {}
    for number in range(count):
        kind = rng.choice(list(OUTLINES), p=(0.4, 0.3, 0.2, 0.1))
        radii = OUTLINES[kind](turns) * rng.uniform(28, 44) + rng.normal(0, 1, len(turns))
        points = SIDE / 2 * (1 + 1j) + radii * np.exp(1j * (turns + rng.uniform(0, np.pi)))
        image = Image.new("L", (SIDE, SIDE), 245)
        ImageDraw.Draw(image).polygon([(z.real, z.imag) for z in points], int(rng.uniform(60, 190)))
        image.filter(ImageFilter.GaussianBlur(rng.uniform(0.5, 2))).save(
            folder / f"{number:03}.png"
        )
        truth[f"{number:03}.png"] = str(kind)
    return truth
