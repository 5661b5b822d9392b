"""Packing a folder of images for upload."""

import shutil
import zipfile
from pathlib import Path

from askwell.errors import InvalidInput


def write_zip(folder: Path, scratch: Path) -> Path:
    """Zip all but the hidden files. Equal folders give equal bytes, and so one data set."""
    from askwell.ingest.readers.image_archive import is_image

    names = sorted(path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    names = [name for name in names if not any(part[0] == "." for part in name.parts)]
    if not any(is_image(name.name) for name in names):
        raise InvalidInput.at("file", f"{folder} is a folder with no images; give a file in it")
    target = scratch / f"{folder.resolve().name}.zip"
    with zipfile.ZipFile(target, "w") as archive:
        for name in names:
            member = zipfile.ZipInfo(name.as_posix())
            member.file_size = (folder / name).stat().st_size
            with (folder / name).open("rb") as file, archive.open(member, "w") as packed:
                shutil.copyfileobj(file, packed)
    return target
