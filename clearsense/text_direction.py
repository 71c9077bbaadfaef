"""Chooses the direction in which a user's text is laid out."""

import unicodedata
from collections import Counter

_SAMPLE_CHARS = 1000


def detect_text_direction(text: str) -> str:
    """Return "rtl" if most letters of `text` are written right to left, and otherwise "ltr".

    HTML's `dir="auto"` reads only the first letter, so it reverses a Hebrew sentence that starts with a Latin name.
    """
    counts = Counter(map(unicodedata.bidirectional, text[:_SAMPLE_CHARS]))
    return "rtl" if counts["R"] + counts["AL"] > counts["L"] else "ltr"
