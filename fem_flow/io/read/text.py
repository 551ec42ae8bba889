"""Text in the encodings that people save it in."""

from pathlib import Path
from typing import TextIO

import charset_normalizer

ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # the first that fits is taken: almost any bytes fit the last
SAMPLE_BYTES = 2**20  # the encoding is read off these
_PART_OF_A_LETTER = bytes(range(128, 256))


def opened(file: Path) -> TextIO:
    """Only names and notes can hold anything but ASCII, so a byte that fits no encoding is replaced."""
    with file.open("rb") as stream:
        sample = stream.read(SAMPLE_BYTES).rstrip(_PART_OF_A_LETTER)
    fits = charset_normalizer.from_bytes(sample, threshold=100, cp_isolation=ENCODINGS, preemptive_behaviour=False)
    encoding = min((fit.encoding for fit in fits), key=ENCODINGS.index, default="utf_8")
    return file.open(encoding=encoding.replace("utf_8", "utf_8_sig"), errors="replace")


def text_of(file: Path) -> str:
    with opened(file) as stream:
        return stream.read()
