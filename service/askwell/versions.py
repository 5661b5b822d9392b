"""Which code produced a result."""

import hashlib
import platform
from functools import cache
from importlib.metadata import entry_points, version
from pathlib import Path

PLUGIN_GROUP = "askwell.plugins"


@cache
def engine_version() -> str:
    """The release, and a digest of its source and of the libraries that shape its numbers."""
    digest = hashlib.sha256(str(_libraries()).encode())
    for path in sorted(Path(__file__).parent.rglob("*.py")):
        digest.update(path.read_bytes())
    return f"{version('askwell')}+{digest.hexdigest()[:12]}"


@cache
def library_versions() -> dict[str, str]:
    """The versions of askwell, Python and the main libraries, for provenance."""
    return {"askwell": engine_version(), "python": platform.python_version(), **_libraries()}


@cache
def _libraries() -> dict[str, str]:
    plugins = [plugin.dist for plugin in entry_points(group=PLUGIN_GROUP) if plugin.dist]
    libraries = {name: version(name) for name in ("numpy", "scipy", "scikit-learn", "numba")}
    return libraries | dict(sorted((plugin.name, plugin.version) for plugin in plugins))
