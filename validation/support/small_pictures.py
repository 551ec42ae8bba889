"""Copies of pictures that are small enough to commit."""

from pathlib import Path

from PIL import Image

LARGEST = (1100, 720)  # pixels: a little wider than a page's text, and lower than a screen
QUALITY = 72  # of WebP: lower, and the labels of a plot blur


def shrink(picture: Path, copy: Path) -> None:
    copy.parent.mkdir(parents=True, exist_ok=True)
    with Image.open(picture) as image:
        image.thumbnail(LARGEST, Image.Resampling.LANCZOS)
        image.convert("RGB").save(copy, quality=QUALITY, method=6)
