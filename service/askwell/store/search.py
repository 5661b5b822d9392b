"""Searching names alike on SQLite and Postgres."""

import re
from unicodedata import normalize


def caseless_pattern(text: str) -> str:
    """A regular expression that finds `text` in either case, however its words are spaced.

    The cases are spelled out because SQLite, and Postgres in the C locale, fold only ASCII.
    """
    words = normalize("NFC", text).split()
    return r"\s+".join("".join(map(_any_spelling, word)) for word in words)


def _any_spelling(letter: str) -> str:
    cases = {letter, letter.lower(), letter.upper(), letter.casefold()}
    # macOS writes an accent in a file's name as a character of its own.
    spellings = {normalize(form, case) for case in cases for form in ("NFC", "NFD")}
    return f"(?:{'|'.join(map(re.escape, sorted(spellings)))})"
