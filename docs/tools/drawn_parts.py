"""Drawn washers for the guide's picture, a few of them scratched or stained."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

COUNT, GOOD_EXAMPLES = 20, 8


def washer(number):
    rng = np.random.default_rng(number)
    image = Image.new("RGB", (256, 256), (38, 44, 52))
    draw, (x, y), grey = ImageDraw.Draw(image), rng.normal(128, 2, 2), int(rng.normal(175, 5))
    draw.circle((x, y), 112, (grey, grey, grey + 6), (220, 222, 226), 3)
    draw.circle((x, y), 36, (38, 44, 52), (120, 122, 128), 3)
    if number >= GOOD_EXAMPLES and number % 3 == 0:
        angle = rng.uniform(0, 2 * np.pi)
        x, y = x + 74 * np.cos(angle), y + 74 * np.sin(angle)
        if number % 2:
            draw.line(
                [(x - 20, y - 12), (x - 2, y + 3), (x + 4, y - 5), (x + 20, y + 12)], "#333", 3
            )
        else:
            draw.circle((x, y), 11, (140, 78, 36))
    grain = np.array(image.filter(ImageFilter.GaussianBlur(0.8))) + rng.normal(0, 3, (256, 256, 1))
    return Image.fromarray(grain.clip(0, 255).astype(np.uint8))


def draw_parts():
    Path("parts").mkdir()
    for number in range(COUNT):
        washer(number).save(f"parts/{number:02}.png")
    rows = (f"{number:02}.png,(none)\n" for number in range(GOOD_EXAMPLES))
    Path("good.csv").write_text("path,tags\n" + "".join(rows))
