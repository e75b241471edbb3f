"""DICOM, read with pydicom: each frame rescaled, with the window and polarity that it states."""

import logging
from contextlib import suppress
from importlib.util import find_spec
from typing import IO, Any

import numpy as np

from fewtag.core.errors import UnreadableImageError, needs_extra
from fewtag.images import limits
from fewtag.images.choices import Window
from fewtag.images.rendering import BYTES, WINDOWED_DICOM
from fewtag.images.stacks.base import Page, Stack

logging.getLogger("pydicom").addHandler(logging.NullHandler())

_PIXEL_DATA = ("PixelData", "FloatPixelData", "DoubleFloatPixelData")
_GROUPS = ("PixelValueTransformationSequence", "FrameVOILUTSequence")
_LEFT_ON_DISK = 1 << 18
"""pydicom reads a longer element, such as the frames, only when it is asked for."""


class DicomStack(Stack):
    def __init__(self, file: IO[bytes]) -> None:
        try:
            import pydicom
        except ImportError:
            raise UnreadableImageError(needs_extra("Reading DICOM", "dicom")) from None
        self._file: Any = file
        self._header: Any = pydicom.dcmread(self._file, _LEFT_ON_DISK, force=True)
        header = self._header
        if not any(name in header for name in _PIXEL_DATA):
            if "Rows" in header:
                raise UnreadableImageError("its pixels are missing, or the file is cut short")
            raise UnreadableImageError("a DICOM file that holds no picture")
        if not (header.get("Rows") and header.get("Columns")):
            raise UnreadableImageError("a DICOM file that does not state the size of its picture")
        self.size, self.pages = (
            (header.Columns, header.Rows),
            int(header.get("NumberOfFrames") or 1),
        )
        page_bytes = header.Columns * header.Rows * header.get("SamplesPerPixel", 1) * 8
        limits.check_pixels(self.size)
        limits.check_count(self.pages, limits.MAX_PAGES, "frames")
        limits.check_page(page_bytes)
        limits.check_stack(page_bytes * self.pages * header.BitsAllocated // 64)

    def page(self, number: int, side: int) -> Page:
        from pydicom.pixels import apply_color_lut, apply_modality_lut

        header, stored = self._header, self._frame(number - 1)
        if header.PhotometricInterpretation == "PALETTE COLOR":
            colours = apply_color_lut(stored, header)[..., :3]
            colours = colours >> 8 if colours.max() > 255 else colours
            return Page.of_array(colours.astype(np.uint8), is_colour=True)
        if stored.ndim == 3:
            return Page.of_array(stored, is_colour=True)
        if header.BitsAllocated == 1:
            return Page.of_array(stored * np.uint8(255))
        rescale, display = (self._group(name, number - 1) for name in _GROUPS)
        is_linear = rescale.get("RescaleSlope") and rescale.get("RescaleIntercept") is not None
        is_rescaled = bool(is_linear or rescale.get("ModalityLUTSequence"))
        values = apply_modality_lut(stored, rescale) if is_rescaled else stored
        no_data = None
        if isinstance(padding := header.get("PixelPaddingValue"), int):
            no_data = next(iter(values[stored == padding][:1].tolist()), None)
        window, curve = _stated_window(display, header)
        samples = f"DICOM {header.get('Modality') or ''}".strip()
        if stored.dtype == np.uint8 and np.array_equal(values, stored) and not window:
            samples, values = BYTES, stored
        return Page.of_array(
            values,
            WINDOWED_DICOM if window else samples,
            no_data=no_data,
            is_inverted=header.PhotometricInterpretation == "MONOCHROME1"
            or header.get("PresentationLUTShape") == "INVERSE",
            window=window,
            curve=curve,
        )

    def _frame(self, index: int) -> np.ndarray:
        from pydicom import uid
        from pydicom.pixels import pixel_array

        header, source = self._header, self._file
        syntax = header.file_meta.get("TransferSyntaxUID")
        if not syntax:  # Older files begin with their data set, and are never compressed.
            header.file_meta.TransferSyntaxUID = {
                (True, True): uid.ImplicitVRLittleEndian,
                (False, True): uid.ExplicitVRLittleEndian,
            }.get(header.original_encoding, uid.ExplicitVRBigEndian)
        # Only a regular file can be read a frame at a time, and a single frame need not be.
        if (
            self.pages == 1
            or not header.preamble
            or syntax in (None, uid.DeflatedExplicitVRLittleEndian)
        ):
            source = header
        try:
            return pixel_array(source, index=index)
        except (RuntimeError, NotImplementedError) as error:
            name = getattr(syntax, "name", "its pixels")
            if isinstance(error, NotImplementedError):
                raise UnreadableImageError(f"pydicom cannot decode {name}") from error
            if "JPEG" in name and not find_spec("pylibjpeg"):
                raise UnreadableImageError(needs_extra(f"Reading {name}", "dicom")) from error
            raise UnreadableImageError(f"damaged: its {name} cannot be decoded") from error
        except ValueError as error:
            if "less than expected" in str(error) or "buffer" in str(error):
                raise UnreadableImageError("the file is cut short") from error
            raise

    def _group(self, name: str, index: int) -> Any:
        """The data set with a frame's own fields: in an enhanced file, a functional group."""
        header = self._header
        own = list(header.get("PerFrameFunctionalGroupsSequence", [])[index : index + 1])
        for groups in (*own, *header.get("SharedFunctionalGroupsSequence", [])):
            if groups.get(name):
                return groups.get(name)[0]
        return header


def _stated_window(display: Any, header: Any) -> tuple[Window | None, np.ndarray | None]:
    """The first window or lookup table, if it is a valid one (DICOM PS3.3, C.11.2)."""
    from pydicom.pixels import apply_voi_lut

    with suppress(AttributeError, TypeError, ValueError, IndexError):
        if display.get("VOILUTSequence"):
            entries, first, _ = display.VOILUTSequence[0].LUTDescriptor
            inputs = np.arange(first, first + (entries or 1 << 16))
            display.file_meta = header.file_meta
            levels = apply_voi_lut(inputs, display).astype(float)
            return Window(first, first + len(inputs)), (levels - levels.min()) / np.ptp(levels)
        centre, width = (
            float(np.ravel(display[x].value)[0])
            for x in ("WindowCenter", "WindowWidth")
            if x in display
        )
        if width > 1 or (width > 0 and display.get("VOILUTFunction") != "LINEAR"):
            if display.get("VOILUTFunction") == "SIGMOID":
                curve = 1 / (1 + np.exp(-np.linspace(-6, 6, 1024)))
                return Window(centre - 1.5 * width, centre + 1.5 * width), curve
            return Window(centre - width / 2, centre + width / 2), None
    return None, None
