"""A zip of images: in class folders, loose, or with a table that names them."""

import posixpath
import shutil
import unicodedata
import zipfile
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path, PurePosixPath

import pyarrow as pa

from askwell.datasets.description import ColumnType, Reading
from askwell.errors import InvalidInput, TooLarge
from askwell.ingest.columns.kinds import TESTING, TRAINING, VALIDATION
from askwell.ingest.columns.selection import hinted_columns
from askwell.ingest.hints import Hints
from askwell.ingest.images import StoredImage, reduce_image
from askwell.ingest.readers.unpacking import reporting_damage, zip_members
from askwell.ingest.table import Table, check_size, check_unpacked
from askwell.settings import Settings

_IMAGE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jfif", ".png", ".webp", ".gif", ".bmp", ".tif", ".tiff", ".ppm", ".pgm"),
    *(".heic", ".heif", ".avif", ".dcm"),  # Unreadable, but better refused than left out.
)
_TABLE_SUFFIXES = (".csv", ".tsv", ".jsonl", ".parquet", ".xlsx")
_WORKBOOK_MEMBERS = {"[Content_Types].xml", "mimetype"}
_UNLABELLED_FOLDERS = {"unlabelled", "unlabeled"}
_BYTES_A_PIXEL = 4
_SAMPLE = 100


def holds_images(path: Path) -> bool:
    """Whether a file is a zip of images, and not a workbook with pictures in it."""
    members = zip_members(path)
    return any(map(is_image, members)) and _WORKBOOK_MEMBERS.isdisjoint(members)


def read(
    path: Path,
    hints: Hints,
    settings: Settings,
    scratch: Path,
    read_table: Callable[[Path, str], Table],
) -> Table:
    """A row for each image. `read_table` reads a table that lies among them, given its name."""
    members = sorted(name for name in set(zip_members(path)) if not _is_hidden(name))
    files = list(filter(is_image, members))
    tables = [name for name in members if name.lower().endswith(_TABLE_SUFFIXES)]
    if not files:
        raise InvalidInput.at("file", "all its images are in hidden folders")
    if len(tables) > 1:
        found = f"{len(tables)} tables, such as {tables[0]!r} and {tables[1]!r}"
        raise InvalidInput.at("file", f"the images come with {found}; keep the one that lists them")
    check_size(len(files), 1, settings)
    with reporting_damage():
        archive = zipfile.ZipFile(path)
    with archive:
        check_unpacked(sum(member.file_size for member in archive.infolist()), settings)
        if tables:
            copy = scratch / "table"
            with reporting_damage(), archive.open(tables[0]) as packed, copy.open("wb") as file:
                shutil.copyfileobj(packed, file)
            table = read_table(copy, tables[0])
            files = _listed_files(table, tables[0], files, hints)
        else:
            table = _from_folders(files)
        table.images = _stored_images(archive, files, settings)
    if others := [name for name in members if not is_image(name) and name not in tables]:
        table.warnings.append(
            f"Files that are not images were left out: {len(others):,}, such as {others[0]!r}."
        )
    return table


def is_image(name: str) -> bool:
    return name.lower().endswith(_IMAGE_SUFFIXES)


def _is_hidden(name: str) -> bool:
    return any((part[0] == "." and part != ".") or part == "__MACOSX" for part in _parts(name))


def _parts(name: str) -> tuple[str, ...]:
    return PurePosixPath(unicodedata.normalize("NFC", name.replace("\\", "/"))).parts


def _stored_images(
    archive: zipfile.ZipFile, files: Sequence[str], settings: Settings
) -> list[StoredImage]:
    images, stored_bytes = [], 0
    for name in files:
        if archive.getinfo(name).file_size > (limit := _BYTES_A_PIXEL * settings.max_image_pixels):
            raise TooLarge(f"{name!r} has more than {limit:,} bytes (ASKWELL_MAX_IMAGE_PIXELS)")
        with reporting_damage():
            content = archive.read(name)
        images.append(reduce_image(content, name, settings))
        stored_bytes += len(images[-1].file) + 8 * images[-1].thumbnail.size
        check_unpacked(stored_bytes, settings)
    return images


def _from_folders(files: Sequence[str]) -> Table:
    """Paths are `[train or test/][class/].../file`, below any folders that all of them share."""
    paths = [_parts(name) for name in files]
    shared = len(posixpath.commonprefix([path[:-1] for path in paths]))
    paths = [path[shared:] for path in paths]
    columns: dict[str, Sequence[str | None]] = {"image": ["/".join(path) for path in paths]}

    tops = [path[0].lower() for path in paths]
    sides = set(tops) - _UNLABELLED_FOLDERS
    is_split = bool(sides & TRAINING) and sides <= TRAINING | TESTING | VALIDATION
    if is_split:
        paths = [path[1:] for path in paths]
    labels = [
        path[0] if len(path) > 1 and path[0].lower() not in _UNLABELLED_FOLDERS else None
        for path in paths
    ]
    if any(labels):
        columns["label"] = labels
    # A test folder without classes, as in a competition, is only more rows to label.
    if is_split and any(y and top not in TRAINING for y, top in zip(labels, tops, strict=True)):
        columns["split"] = [top if top in sides else "train" for top in tops]
    declared = {0: ColumnType.IMAGE} | ({1: ColumnType.CATEGORY} if any(labels) else {})
    arrays = [pa.chunked_array([cells], pa.string()) for cells in columns.values()]
    reading = Reading(format="images")
    return Table(list(columns), arrays, reading, lambda row: repr(files[row]), declared)


class _Finder:
    """Finds the file that a cell means: by its path, the end of it, or either less the suffix."""

    def __init__(self, files: Sequence[str], table_name: str) -> None:
        self._folder = _parts(table_name)[:-1]
        self._by_path = {_parts(name): name for name in files}
        self._by_ending: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for path, name in self._by_path.items():
            for spelled in (path, (*path[:-1], PurePosixPath(path[-1]).stem)):
                for start in range(len(spelled)):
                    self._by_ending[spelled[start:]].append(name)

    def __call__(self, cell: object) -> list[str]:
        """The files that fit best."""
        path = () if cell is None else _parts(str(cell).strip())
        if exact := self._by_path.get(self._folder + path):
            return [exact]
        # The table may give paths as they were on the machine that wrote it.
        endings = (self._by_ending.get(path[start:]) for start in range(len(path)))
        return next(filter(None, endings), [])


def _listed_files(table: Table, table_name: str, files: Sequence[str], hints: Hints) -> list[str]:
    """Each row's file. Images that the table lacks are added to it, if they need only a label."""
    if table.matrix is not None:
        raise InvalidInput.at("file", f"{table_name!r} is a matrix, so it cannot list images")
    find = _Finder(files, table_name)
    position = _image_column(table, table_name, find, hints)
    table.declared[position] = ColumnType.IMAGE
    listed = []
    for row, cell in enumerate(table.column(position).to_pylist()):
        if len(found := find(cell)) != 1:
            fault = f"could be {found[0]!r} or {found[1]!r}" if found else "is not among the images"
            place = f"{table.place(row)} of {table_name!r}"
            raise InvalidInput.at("image", f"{str(cell or '')[:200]!r}, in {place}, {fault}")
        listed.append(found[0])

    unlisted = sorted(set(files) - set(listed))
    if not unlisted:
        return listed
    is_added = len(table.names) <= 2
    table.warnings.append(
        f"Images that the table does not list {'have no label' if is_added else 'were left out'}: "
        f"{len(unlisted):,}, such as {unlisted[0]!r}."
    )
    if not is_added:
        return listed
    for at in range(len(table.names)):
        column = table.column(at).cast(pa.string()) if at == position else table.column(at)
        added = pa.array(unlisted) if at == position else pa.nulls(len(unlisted), column.type)
        table.columns[at] = pa.chunked_array([*column.chunks, added])
    return listed + unlisted


def _image_column(table: Table, table_name: str, find: _Finder, hints: Hints) -> int:
    if hinted := hinted_columns(table.names, hints).get("image"):
        return hinted[0]

    def evidence(position: int) -> tuple[int, int]:
        """Row numbers and class codes may happen to be files' names, less the suffix."""
        cells = table.column(position)[:_SAMPLE].to_pylist()
        found = {str(cell) for cell in cells if find(cell)}
        return sum(map(is_image, found)), len(found)

    ranked = sorted(((evidence(at), at) for at in range(len(table.names))), reverse=True)
    (best, position), *rest = ranked
    if not any(best) or (rest and rest[0][0] == best):
        found = "several columns of" if any(best) else "no column of"
        raise InvalidInput.at(
            "image",
            f"{found} {table_name!r} could name the images; give one as `image`, "
            "or remove the table if the folders are the classes",
        )
    return position
