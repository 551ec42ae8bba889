"""Pictures as densities: the darker, the denser."""

import numpy as np
from PIL import Image, ImageOps

from fem_flow.core.arrays import Floats
from fem_flow.core.errors import FileError, InputError, LimitError
from fem_flow.core.files import PathLike
from fem_flow.geometry.bodies.convex import Box

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".gif", ".webp", ".pgm", ".ppm")
MAX_PIXELS = 80_000_000


def read_image(file: PathLike) -> Floats:
    """The ink (rows, columns) of a picture laid on white paper: 0 for white or transparent, 1 for black."""
    try:
        with Image.open(file) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            ink = _ink(ImageOps.exif_transpose(image))
    except Image.DecompressionBombError as error:
        raise LimitError(f"{file} has more than {MAX_PIXELS:,} pixels. Scale it down.") from error
    except (OSError, SyntaxError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise FileError(f"Cannot read {file} as an image: {cause}. Check the file, or save it as PNG.") from error
    if not (ink.min() >= 0 and ink.max() <= 1):
        raise InputError(f"{file} holds NaN or values beyond black and white. Save it with 8 or 16 bits a channel.")
    if not ink.any():
        raise InputError(f"{file} is blank: every pixel is white or transparent, so there is nowhere to put a point.")
    return ink


def image_box(ink: Floats) -> Box:
    """The rectangle in which each pixel is a unit square."""
    return Box([0, 0], ink.shape[::-1])


def _ink(image: Image.Image) -> Floats:
    if image.mode == "F" or image.mode.startswith("I"):  # Pillow would clip these to 8 bits, not scale them
        levels = np.asarray(image, np.float64)
        ink = 1 - levels / (1 if image.mode == "F" else 65_535)
        return np.where(levels == image.info.get("transparency"), 0, ink)
    grey, opacity = (np.asarray(band, np.float64) / 255 for band in image.convert("RGBA").convert("LA").split())
    return (1 - grey) * opacity
