"""Image files for the tests, made in memory."""

import io

import numpy as np
import tifffile
from PIL import Image

RED, GREEN, BLUE, YELLOW = CORNERS = [(220, 20, 20), (20, 200, 20), (20, 20, 220), (230, 230, 20)]


def quarters(width=96, height=64):
    """Red and green above blue and yellow."""
    colours = np.array(CORNERS, np.uint8).reshape(2, 2, 3)
    return Image.fromarray(colours).resize((width, height), Image.Resampling.NEAREST)


def is_upright(image):
    corners = np.asarray(image.resize((2, 2), Image.Resampling.NEAREST), int).reshape(4, 3)
    return np.abs(corners - CORNERS).max() < 30


def noise(width, height, seed=0):
    return Image.fromarray(np.random.default_rng(seed).integers(0, 256, (height, width, 3), "u1"))


def saved(image, format="JPEG", **options):
    file = io.BytesIO()
    if format == "HEIF":
        import pillow_heif

        pillow_heif.from_pillow(image).save(file, **options)
    else:
        image.save(file, format, **options)
    return file.getvalue()


def exif_of(tags):
    exif = Image.Exif()
    exif.update(tags)
    return exif.tobytes()


def dng(preview, orientation=1, tags=()):
    """A grey 600 x 400 sensor behind an uncompressed preview."""
    file = io.BytesIO()
    first = [(274, "H", 1, orientation), (50706, "B", 4, (1, 4, 0, 0)), *tags]
    sensor = [(33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2)), (50717, "H", 1, 4095)]
    with tifffile.TiffWriter(file) as tiff:
        tiff.write(np.asarray(preview), subfiletype=1, subifds=1, extratags=first, metadata=None)
        values = np.full((400, 600), 1000, np.uint16)
        tiff.write(values, photometric="cfa", extratags=sensor, metadata=None)
    return file.getvalue()


def logo(x, colour="white"):
    """A square on a transparent ground."""
    image = Image.new("RGBA", (64, 64))
    image.paste(colour, (x, 8, x + 24, 32))
    return image


def scene(seed=0, width=96, height=64, bands=None):
    """Smooth 8-bit values from 0 to 255, which look different when turned or mirrored."""
    if bands:
        return np.dstack([scene(seed + 100 * band, width, height) for band in range(bands)])
    coarse = np.random.default_rng(seed).uniform(-60, 315, (4, 6)).astype("f4")
    values = np.asarray(Image.fromarray(coarse).resize((width, height), Image.Resampling.BILINEAR))
    return values.clip(0, 255).astype("u1")


def tiff(values, **options):
    file = io.BytesIO()
    tifffile.imwrite(file, values, **{"metadata": None, **options})
    return file.getvalue()


def dicom(values, syntax="1.2.840.10008.1.2.1", photometric="MONOCHROME2", **fields):
    from pydicom import Dataset
    from pydicom.dataset import FileMetaDataset

    data, file = Dataset(), io.BytesIO()
    data.file_meta = FileMetaDataset()
    data.SOPClassUID, data.SOPInstanceUID = "1.2.840.10008.5.1.4.1.1.7", "2.25.1"
    data.set_pixel_data(values, photometric, 8 * values.itemsize, generate_instance_uid=False)
    for name, value in fields.items():
        setattr(data, name, value)
    if syntax == "1.2.840.10008.1.2.5":
        data.compress(syntax)
    data.file_meta.TransferSyntaxUID = syntax
    data.save_as(file, enforce_file_format=True)
    return file.getvalue()


def pages(images, format="TIFF", **options):
    first, *others = (x if isinstance(x, Image.Image) else Image.fromarray(x) for x in images)
    return saved(first, format, save_all=True, append_images=others, **options)
