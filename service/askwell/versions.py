"""Which code produced a result."""

import hashlib
import platform
from functools import cache
from importlib.metadata import entry_points, version
from pathlib import Path

from askwell.core.component import all_registered
from askwell.fingerprints import PLUGIN_GROUP, class_fingerprint, plugin_packages

_LIBRARIES = ("numpy", "scipy", "scikit-learn", "numba")


@cache
def source_digest() -> str:
    """Of askwell's own source, and the versions of the libraries that shape its numbers."""
    digest = hashlib.sha256(str(list(map(version, _LIBRARIES))).encode())
    for path in sorted(Path(__file__).parent.rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()


@cache
def engine_version() -> str:
    """The release, and a digest of all the code that a worker runs, plug-ins included."""
    for plugin in entry_points(group=PLUGIN_GROUP):
        plugin.load()
    packages = plugin_packages()
    plugged_in = (one for one in all_registered() if one.__module__.partition(".")[0] in packages)
    digests = sorted(class_fingerprint(one).digest for one in plugged_in)
    digest = hashlib.sha256(repr([source_digest(), digests]).encode())
    return f"{version('askwell')}+{digest.hexdigest()[:12]}"


@cache
def library_versions() -> dict[str, str]:
    """The versions of askwell, Python, the main libraries and the plug-ins, for provenance."""
    plugins = [plugin.dist for plugin in entry_points(group=PLUGIN_GROUP) if plugin.dist]
    return {
        "askwell": engine_version(),
        "python": platform.python_version(),
        **{name: version(name) for name in _LIBRARIES},
        **dict(sorted((plugin.name, plugin.version) for plugin in plugins)),
    }
