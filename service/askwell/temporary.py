"""Temporary folders that do not outlive a killed process for long."""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

from filelock import FileLock

_PREFIX = "askwell-temporary-"
_SECONDS_TO_LOCK = 60
"""A folder newer than this may not have been locked yet."""


@contextmanager
def temporary_folder(parent: Path | None = None) -> Iterator[Path]:
    """An empty folder in `parent`, by default the system's. Abandoned ones there are removed."""
    remove_abandoned(parent)
    with (
        TemporaryDirectory(prefix=_PREFIX, dir=parent, ignore_cleanup_errors=True) as outer,
        FileLock(Path(outer, "lock"), thread_local=False),
    ):
        Path(outer, "files").mkdir()
        yield Path(outer, "files")


def remove_abandoned(parent: Path | None = None) -> None:
    """Remove the temporary folders whose process has died, and so has released its lock."""
    for folder in Path(parent or gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(OSError):  # It is in use, or gone.
            status = folder.lstat()
            is_ours = os.name == "nt" or status.st_uid == os.getuid()
            if is_ours and time.time() > status.st_mtime + _SECONDS_TO_LOCK:
                with FileLock(folder / "lock", timeout=0):
                    shutil.rmtree(folder / "files", ignore_errors=True)
                shutil.rmtree(folder)


def is_temporary(folder: Path) -> bool:
    return folder.name.startswith(_PREFIX)
