"""From an uploaded file to plain bytes, and from bytes to UTF-8."""

import bz2
import codecs
import gzip
import lzma
import re
import shutil
import zipfile
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path, PurePath
from typing import IO, Any

import charset_normalizer

from askwell.datasets.table import check_unpacked
from askwell.errors import InvalidInput
from askwell.settings import Settings

DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, RuntimeError)
"""What the standard library raises for a damaged or encrypted archive."""

_BLOCK = 2**20
_OPENERS: dict[bytes, Callable[[Path], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
# Among more encodings than these, guesses on short files are often wrong.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


def unpack(path: Path, file_name: str, settings: Settings, scratch: Path) -> tuple[Path, str]:
    """The content of a compressed file and its name; any other file as it is."""
    with path.open("rb") as file:
        opening = file.read(8)
    unpacked = scratch / "unpacked"
    try:
        for signature, opener in _OPENERS.items():
            if re.match(signature, opening):
                # Measured first, so that a file past the limit never fills the disk.
                with opener(path) as packed:
                    while packed.read(_BLOCK):
                        check_unpacked(packed.tell(), settings)
                _copy(opener(path), unpacked)
                return unpacked, re.sub(r"(?i)\.(gz|gzip|bz2|xz)$", "", file_name)
        if opening.startswith(b"PK\x03\x04"):
            members = check_zip(path, settings)
            if len(members) == 1 and not members[0].endswith(".npy"):
                with zipfile.ZipFile(path) as archive:
                    _copy(archive.open(members[0]), unpacked)
                return unpacked, members[0]
    except DAMAGE as error:
        raise InvalidInput.at("file", f"the file cannot be unpacked: {error}") from None
    return path, file_name


def check_zip(path: Path, settings: Settings) -> list[str]:
    """The files in a zip archive, unless together they are past the limit."""
    with zipfile.ZipFile(path) as archive:
        members = archive.infolist()
    check_unpacked(sum(member.file_size for member in members), settings)
    names = [member.filename for member in members if not member.is_dir()]
    return [name for name in names if not PurePath(name).name.startswith(".")]


def decode(path: Path, target: Path, given: str | None) -> str:
    """Copy text as UTF-8 with plain line ends, and name the encoding that it had."""
    encoding = codecs.lookup(given or _encoding_of(path)).name
    try:
        with path.open(encoding=encoding) as text, target.open("wb") as copy:
            for block in iter(partial(text.read, _BLOCK), ""):
                copy.write(block.replace("\0", "").replace("\ufeff", "").encode())
    except UnicodeError:
        line = _first_undecodable_line(path, encoding)
        message = f"line {line} is not {encoding} text; give the file's `encoding`"
        raise InvalidInput.at("encoding" if given else "file", message) from None
    return encoding


def _encoding_of(path: Path) -> str:
    with path.open("rb") as file:
        blocks = iter(partial(file.read, _BLOCK), b"")
        sample = bytearray(next((block for block in blocks if not block.isascii()), b" "))
        while sample[-1] >= 0x80 and (rest_of_character := file.read(4)):
            sample += rest_of_character
    match = charset_normalizer.from_bytes(
        sample, cp_isolation=_ENCODINGS, threshold=1, preemptive_behaviour=False
    ).best()
    if match is None:
        raise InvalidInput.at(
            "file",
            "the file is in no format that askwell reads, or its text is neither Unicode nor "
            "Western European; give its `encoding`, such as cp1251, shift_jis or gb18030",
        )
    return match.encoding


def _first_undecodable_line(path: Path, encoding: str) -> int:
    with path.open(encoding=encoding, errors="replace") as text:
        try:
            return next((at for at, line in enumerate(text, 1) if "\ufffd" in line), 1)
        except UnicodeError:
            return 1


def _copy(packed: IO[bytes], target: Path) -> None:
    with packed, target.open("wb") as file:
        shutil.copyfileobj(packed, file, _BLOCK)
