"""Which code produced a result."""

import hashlib
import platform
from functools import cache
from importlib.metadata import version
from pathlib import Path


@cache
def engine_version() -> str:
    """The release, and a digest of its source, so that an edited checkout differs too."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parent.rglob("*.py")):
        digest.update(path.read_bytes())
    return f"{version('askwell')}+{digest.hexdigest()[:12]}"


@cache
def library_versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("numpy", "scipy", "scikit-learn", "numba")}
    return {"askwell": engine_version(), "python": platform.python_version(), **libraries}
