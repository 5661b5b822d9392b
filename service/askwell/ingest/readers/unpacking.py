"""From an uploaded file to plain bytes, and from bytes to UTF-8."""

import bz2
import codecs
import gzip
import lzma
import re
import shutil
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePath
from typing import IO, Any

import charset_normalizer

from askwell.errors import InvalidInput
from askwell.ingest.table import check_unpacked
from askwell.settings import Settings

DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, RuntimeError)
"""What the standard library raises for a damaged or encrypted archive."""

_BLOCK = 2**20
_OPENERS: dict[bytes, Callable[[Path], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
# In order of preference. Among more than these, guesses on short files are often wrong.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


def unpacked_size(path: Path, at_most: int) -> int:
    """The bytes that a file holds, compressed or not. Counting stops once past `at_most`."""
    with reporting_damage():
        if _is_zip(path):
            with zipfile.ZipFile(path) as archive:
                return sum(member.file_size for member in archive.infolist())
        if (opener := _opener_of(path)) is None:
            return path.stat().st_size
        size = 0
        with opener(path) as packed:
            while size <= at_most and (block := packed.read(_BLOCK)):
                size += len(block)
        return size


def unpack(path: Path, file_name: str, settings: Settings, scratch: Path) -> tuple[Path, str]:
    """The content of a compressed file and its name; any other file as it is."""
    # Measured first, so that a file past the limit never fills the disk.
    check_unpacked(unpacked_size(path, settings.max_unpacked_bytes), settings)
    unpacked = scratch / "unpacked"
    with reporting_damage():
        if opener := _opener_of(path):
            _copy(opener(path), unpacked)
            if _is_zip(unpacked):
                check_unpacked(unpacked_size(unpacked, 0), settings)
            return unpacked, re.sub(r"(?i)\.(gz|gzip|bz2|xz)$", "", file_name)
        if len(members := zip_members(path)) == 1 and not members[0].endswith(".npy"):
            with zipfile.ZipFile(path) as archive:
                _copy(archive.open(members[0]), unpacked)
            check_unpacked(unpacked_size(unpacked, settings.max_unpacked_bytes), settings)
            return unpacked, members[0]
    return path, file_name


def unpack_each(path: Path, settings: Settings, scratch: Path) -> Iterator[tuple[Path, str]]:
    """Each file of a zip archive that is not blank, with its name. The next overwrites it."""
    check_unpacked(unpacked_size(path, settings.max_unpacked_bytes), settings)
    member = scratch / "member"
    for name in zip_members(path):
        with reporting_damage(), zipfile.ZipFile(path) as archive:
            _copy(archive.open(name), member)
        if opening_bytes(member).strip(b"[] \r\n"):
            yield member, name


def zip_members(path: Path) -> list[str]:
    """The files in a zip archive, less hidden ones. Any other file has none."""
    if not _is_zip(path):
        return []
    with reporting_damage(), zipfile.ZipFile(path) as archive:
        names = [member.filename for member in archive.infolist() if not member.is_dir()]
    return [name for name in names if not PurePath(name).name.startswith(".")]


def opening_bytes(path: Path) -> bytes:
    """A file's first 512 bytes, which show its format."""
    with path.open("rb") as file:
        return file.read(512)


def decode(path: Path, target: Path, given: str | None) -> str:
    """Copy text as UTF-8 with plain line ends, and name the encoding that it had."""
    encoding = codecs.lookup(given or _encoding_of(path)).name
    try:
        with path.open(encoding=encoding) as text, target.open("wb") as copy:
            for block in iter(partial(text.read, _BLOCK), ""):
                copy.write(block.replace("\0", "").replace("\ufeff", "").encode())
    except UnicodeError:
        line = _first_undecodable_line(path, encoding)
        message = (
            f"line {line} is not {encoding} text; give the file's `encoding`, such as cp1251, "
            "shift_jis or gb18030, or save it in a format that askwell reads"
        )
        raise InvalidInput.at("encoding" if given else "file", message) from None
    return encoding


def _is_zip(path: Path) -> bool:
    return opening_bytes(path).startswith(b"PK\x03\x04")


def _opener_of(path: Path) -> Callable[[Path], Any] | None:
    opening = opening_bytes(path)
    return next((opener for start, opener in _OPENERS.items() if re.match(start, opening)), None)


@contextmanager
def reporting_damage() -> Iterator[None]:
    """Turn the errors of a damaged archive into `InvalidInput`."""
    try:
        yield
    except (*DAMAGE, UnicodeError) as error:
        raise InvalidInput.at("file", f"the file cannot be unpacked: {error}") from None


def _encoding_of(path: Path) -> str:
    matches = charset_normalizer.from_path(
        path, cp_isolation=_ENCODINGS, threshold=1, preemptive_behaviour=False
    )
    return min((match.encoding for match in matches), key=_ENCODINGS.index, default="utf_8")


def _first_undecodable_line(path: Path, encoding: str) -> int:
    with path.open(encoding=encoding, errors="replace") as text:
        try:
            return next((at for at, line in enumerate(text, 1) if "\ufffd" in line), 1)
        except UnicodeError:
            return 1


def _copy(packed: IO[bytes], target: Path) -> None:
    with packed, target.open("wb") as file:
        shutil.copyfileobj(packed, file, _BLOCK)
