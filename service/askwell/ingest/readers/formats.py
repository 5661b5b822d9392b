"""Which reader a file goes to."""

import re
from pathlib import Path, PurePath

from askwell.errors import FieldError, InvalidInput
from askwell.ingest.hints import Format, Hints
from askwell.ingest.labelling_tools import doccano
from askwell.ingest.readers import (
    arff,
    delimited,
    fasttext,
    image_archive,
    matrices,
    records,
    ris,
    workbook,
)
from askwell.ingest.readers.unpacking import decode, opening_bytes, unpack, unpack_each, zip_members
from askwell.ingest.table import Table, check_size
from askwell.settings import Settings
from askwell.validation import quoted_list

_READERS = {
    "csv": delimited.read,
    "xlsx": workbook.read,
    "parquet": records.read_parquet,
    "json": records.read_json,
    "arff": arff.read,
    "svmlight": matrices.read_svmlight,
    "npz": matrices.read_npz,
    "fasttext": fasttext.read,
    "ris": ris.read,
}
_SIGNATURES: dict[bytes, Format] = {
    b"PAR1": "parquet",
    b"\x93NUMPY": "npz",
    b"\xd0\xcf\x11\xe0": "xlsx",
}
_TAR_SIGNATURE_AT = 257
_ANNOTATOR_SUFFIXES = (".jsonl", ".json", ".csv")
_MOST_ANNOTATORS = 1000
_TEXT_SUFFIXES: dict[str, Format] = {
    ".json": "json",
    ".jsonl": "json",
    ".ndjson": "json",
    ".arff": "arff",
    ".svm": "svmlight",
    ".svmlight": "svmlight",
    ".libsvm": "svmlight",
    ".ris": "ris",
}
_TEXT_OPENINGS: dict[Format, str] = {
    "json": r'\s*(\[\s*)?\{\s*"',
    "arff": r"(?i)(\s*%.*\n)*\s*@relation",
    "svmlight": r"(\s*#.*\n)*\s*[-+\d.,]+([ \t]+(qid|\d+):[-+\d.e]+)+[ \t]*(#.*)?(\n|$)",
    "ris": r"(.*\n){0,20}?TY  ?- .*\n+[A-Z][A-Z0-9]  ?-",
    # The first label may follow unlabelled texts, but not the header of a table.
    "fasttext": r"\s*((?:(?=[^\t\n]* )[^\t\n]*+\n)*?|.*?(?<!\S))__label__[^\s,;]+\s",
}
_OTHER_OPENINGS = {
    "a web page or XML": r"(?i)\s*<(\?xml|!doctype|html|table)\b",
    "a PDF": r"%PDF-",
    "SQL": r"(\s*(--|/\*).*\n)*\s*((CREATE|DROP) TABLE|INSERT INTO|PRAGMA |SET .*;)",
    "FASTA": r">.*\n[A-Za-z*-]{10,}\n",
}
"""These would otherwise pass for one text a line."""
_FORMATS_OF_HINT = {
    "sheet": {"xlsx"},
    "header": {"csv", "xlsx"},
    "skip": {"csv", "xlsx"},
    "delimiter": {"csv"},
    "quote": {"csv"},
    "escape": {"csv"},
    "encoding": {"csv", "json", "arff", "svmlight", "fasttext", "ris"},
}


def read(path: Path, file_name: str, hints: Hints, settings: Settings, scratch: Path) -> Table:
    """Read a file of any format. `scratch` must last as long as the table's `place` is used."""

    def read_table(table: Path, name: str) -> Table:
        return _read_table(table, name, hints, settings, scratch)

    if image_archive.holds_images(path):
        return image_archive.read(path, hints, settings, scratch, read_table)
    if hints.image:
        message = "this file has no images; upload a folder or zip with both the table and them"
        raise InvalidInput.at("image", message)
    members = zip_members(path)
    if len(members) > 1 and all(name.endswith(_ANNOTATOR_SUFFIXES) for name in members):
        return _read_annotators(path, members, hints, settings, scratch)
    return read_table(path, file_name)


def _read_annotators(
    path: Path, members: list[str], hints: Hints, settings: Settings, scratch: Path
) -> Table:
    """The only archive of several tables that is read is doccano's, with one for each annotator."""
    tables = (
        _read_table(member, name, hints, settings, scratch)
        for member, name in unpack_each(path, settings, scratch)
    )
    if len(members) > _MOST_ANNOTATORS or (table := doccano.merged(tables, hints)) is None:
        listed = quoted_list(members, 5)
        raise InvalidInput.at("file", f"the archive holds several tables ({listed}); upload one")
    check_size(table.rows, len(table.names), settings)
    return table


def _read_table(
    path: Path, file_name: str, hints: Hints, settings: Settings, scratch: Path
) -> Table:
    path, file_name = unpack(path, file_name, settings, scratch)
    if not path.stat().st_size:
        raise InvalidInput.at("file", "the file is empty")
    if opening_bytes(path).startswith(b"ustar", _TAR_SIGNATURE_AT):
        raise InvalidInput.at("file", "the file is a tar archive; upload the table inside it")
    if file_name.lower().endswith(".spacy"):
        message = "the file is a spaCy DocBin; upload each `doc.to_json()` as a line of JSON"
        raise InvalidInput.at("file", message)
    found = _binary_format(path)
    chosen, encoding = hints.format or found, None
    if found and chosen != found:
        raise InvalidInput.at("format", f"the file's content is {found}, not {chosen}")
    if chosen is None or chosen in _FORMATS_OF_HINT["encoding"]:
        encoding = decode(path, scratch / "text", hints.encoding)
        path = scratch / "text"
        chosen = chosen or _text_format(path, file_name)
    if errors := [
        FieldError(hint, f"this hint does not apply to {chosen} files")
        for hint, formats in _FORMATS_OF_HINT.items()
        if getattr(hints, hint) is not None and chosen not in formats
    ]:
        raise InvalidInput(errors)

    table = _READERS[chosen](path, hints, settings)
    if not table.rows:
        raise InvalidInput.at("file", "the file has no data rows")
    check_size(table.rows, len(table.names), settings, sparse=table.matrix is not None)
    table.reading.encoding = encoding
    if encoding == "cp1252" and not hints.encoding:
        message = "The file is not Unicode, and was read as Western European (cp1252)."
        table.warnings.append(f"{message} If letters look wrong, give `encoding`.")
    return table


def _binary_format(path: Path) -> Format | None:
    if members := zip_members(path):
        return "npz" if all(member.endswith(".npy") for member in members) else "xlsx"
    opening = opening_bytes(path)
    return next((found for start, found in _SIGNATURES.items() if opening.startswith(start)), None)


def _text_format(path: Path, file_name: str) -> Format:
    suffix = PurePath(file_name.lower()).suffix
    if suffix in _TEXT_SUFFIXES:
        return _TEXT_SUFFIXES[suffix]
    with path.open(encoding="utf-8") as file:
        opening = file.read(2**16)
    for other, form in _OTHER_OPENINGS.items():
        if re.match(form, opening):
            message = f"the file is {other}; save its table as CSV, or give `format=csv` if it is"
            raise InvalidInput.at("file", f"{message} one already")
    return next((found for found, form in _TEXT_OPENINGS.items() if re.match(form, opening)), "csv")
