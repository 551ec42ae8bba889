"""Pictures as densities: the darker, the denser."""

import struct
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps, TiffImagePlugin

from fem_flow.core.arrays import Floats
from fem_flow.core.errors import FileError, InputError, LimitError
from fem_flow.core.files import PathLike
from fem_flow.geometry.bodies.convex import Box

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".gif", ".webp", ".pbm", ".pgm", ".ppm")
FORMATS = "PNG", "JPEG", "TIFF", "BMP", "GIF", "WEBP", "PPM"  # Pillow goes by content, and runs a program for EPS
GEO_TAGS = 33550, 33922, 34264, 34735  # the pixels' scale, tie points, a transformation, and the system's keys
WORLD_FILES = ".tfw", ".tifw", ".TFW"
WHITE_IS_ZERO = 0
MAX_PIXELS = 80_000_000


def read_image(file: PathLike) -> Floats:
    """The ink (rows, columns) of a picture laid on white paper: 0 for white or transparent, 1 for black.

    Args:
        file: A picture in a format that Pillow reads, such as PNG or JPEG.
    """
    if is_georeferenced(file):
        raise FileError(f"{file} is a GeoTIFF, whose values are weights and not shades. Read it with read_density.")
    try:
        ink = ink_of(file)
    except (OSError, SyntaxError, ValueError) as error:
        if isinstance(error, InputError):
            raise
        cause = getattr(error, "strerror", None) or error
        raise FileError(f"Cannot read {file} as an image: {cause}. Check the file, or save it as PNG.") from error
    if not ink.any():
        raise InputError(f"{file} is blank: every pixel is white or transparent, so there is nowhere to put a point.")
    return ink


def ink_of(file: PathLike) -> Floats:
    try:
        with Image.open(file, formats=FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            tags = dict(image.tag_v2) if isinstance(image, TiffImagePlugin.TiffImageFile) else {}
            ink = _ink(ImageOps.exif_transpose(image), tags)
    except Image.DecompressionBombError as error:
        raise LimitError(f"{file} has more than {MAX_PIXELS:,} pixels. Scale it down.") from error
    if not (ink.min() >= 0 and ink.max() <= 1):
        raise InputError(f"{file} holds NaN or values beyond black and white. Save it with 8 or 16 bits a channel.")
    return ink


def is_georeferenced(file: PathLike) -> bool:
    """Whether it is a TIFF with GeoTIFF's tags or a world file. Only its tags are read, whatever its pixels are."""
    with suppress(OSError, SyntaxError, struct.error), Path(file).open("rb") as stream:
        header = stream.read(16)
        tags = TiffImagePlugin.ImageFileDirectory_v2(header if header[2:3] == b"+" else header[:8])  # + marks BigTIFF
        stream.seek(tags.next)
        tags.load(stream)
        return any(tag in tags for tag in GEO_TAGS) or any(Path(file).with_suffix(end).exists() for end in WORLD_FILES)
    return False


def image_box(ink: Floats) -> Box:
    """The rectangle in which each pixel is a unit square.

    Args:
        ink: (rows, columns), as from `read_image`.
    """
    return Box([0, 0], ink.shape[::-1])


def _ink(image: Image.Image, tags: dict[int, Any]) -> Floats:
    if image.mode == "F" or image.mode.startswith("I"):  # Pillow would clip these to 8 bits, not scale them
        levels = np.asarray(image, np.float64)
        bits = min(tags.get(TiffImagePlugin.BITSPERSAMPLE, [16])[0], 16)
        shade = levels / (1 if image.mode == "F" else 2**bits - 1)
        ink = shade if tags.get(TiffImagePlugin.PHOTOMETRIC_INTERPRETATION) == WHITE_IS_ZERO else 1 - shade
        return np.where(levels == image.info.get("transparency"), 0, ink)
    grey, opacity = (np.asarray(band, np.float64) / 255 for band in image.convert("RGBA").convert("LA").split())
    return (1 - grey) * opacity
