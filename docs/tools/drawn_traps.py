"""A drawn camera-trap survey, for the pictures that need more photos than the demo has."""

from datetime import datetime, timedelta
from pathlib import Path
from random import Random

from PIL import ExifTags, Image, ImageDraw

# Each animal's colour, and the lengths of its body, legs and neck.
ANIMALS = {
    "fox": ((200, 100, 40), 46, 16, 8),
    "deer": ((160, 115, 70), 50, 36, 28),
    "badger": ((110, 110, 110), 44, 8, 0),
}
FRAMES_A_SITE = 90


def draw_survey():
    """Write `traps/`, and `survey.csv` with the species of every second frame."""
    random, rows = Random(0), ["File;RelativePath;Species"]
    for site in ("north", "south"):
        Path("traps", site).mkdir(parents=True)
        for number in range(1, FRAMES_A_SITE + 1):
            species, name = random.choice([*ANIMALS, "(none)"]), f"IMG_{number:04}.JPG"
            taken = datetime(2024, 5, 6) + timedelta(
                hours=5 * number, seconds=random.random() * 9e3
            )
            exif = Image.Exif()
            exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = (
                f"{taken:%Y:%m:%d %H:%M:%S}"
            )
            draw_frame(species, random).save(Path("traps", site, name), exif=exif)
            if number % 2:
                rows.append(f"{name};{site};{species}")
    Path("survey.csv").write_text("\n".join(rows), encoding="utf-8")


def draw_frame(species, random):
    def shade(colour):
        return tuple(value + random.randint(-25, 25) for value in colour)

    frame = Image.new("RGB", (320, 240), shade((150, 180, 205)))
    pen, horizon = ImageDraw.Draw(frame), random.randint(70, 120)
    pen.rectangle((0, horizon, 320, 240), shade((90, 130, 70)))
    for _ in range(random.randint(2, 6)):
        x, width = random.randint(0, 320), random.randint(15, 40)
        pen.line((x, 40, x, horizon + random.randint(5, 30)), shade((80, 60, 40)), 8)
        pen.ellipse((x - width, 5, x + width, 25 + width), shade((45, 100, 50)))
    if species in ANIMALS:
        colour, *lengths = ANIMALS[species]
        colour, scale = shade(colour), random.uniform(0.8, 1.6)
        body, legs, neck = (length * scale for length in lengths)
        x, y = random.randint(30, 200), random.randint(140, 175)
        pen.ellipse((x, y - body / 4, x + body, y + body / 4), colour)
        for leg in (0.15, 0.3, 0.7, 0.85):
            pen.line((x + leg * body, y, x + leg * body, y + body / 5 + legs), colour, 4)
        pen.line((x + 0.9 * body, y, x + 1.1 * body, y - neck), colour, 8)
        pen.regular_polygon((x + 1.15 * body, y - neck, body / 4), 3, 30, colour)
    return frame
