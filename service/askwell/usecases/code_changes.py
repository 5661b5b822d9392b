"""Keeping all the trials of an arm to one version of its code."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Row

from askwell.store import experiments
from askwell.store.tables import utc_now
from askwell.versions import engine_version, library_versions


def changed_arms(experiment: Row[Any], codes: Sequence[str]) -> list[int]:
    """The positions of the arms whose recorded code is not that in `codes`."""
    recorded = experiment.provenance.get("code", ())
    return [at for at, code in enumerate(recorded) if code != codes[at]]


def adopt_code(connection: Connection, experiment: Row[Any], codes: Sequence[str]) -> None:
    """Record this process's code on a locked experiment. Arms that it changes start again."""
    provenance, today = experiment.provenance, f"{utc_now():%Y-%m-%d}"
    changes = list(provenance.get("changes", ()))
    experiments.interrupt(connection, experiment.id)
    changed = changed_arms(experiment, codes)
    if replaced := changed and experiments.restart_arms(connection, experiment.id, changed):
        labels = ", ".join(experiment.spec["strategies"][at]["label"] for at in changed)
        changes.append(
            f"The code of {labels} had changed by {today}, so the new code replaced the "
            f"results of the old ({replaced:,} in all)."
        )
    if "code" not in provenance and experiment.done:
        changes.append(
            f"Trials that ended before {today} ran on askwell {provenance['versions']['askwell']}, "
            f"which recorded no fingerprints, and later ones on {engine_version()}. Submit the "
            "experiment again to compare on one version."
        )
    current = {"code": list(codes), "versions": library_versions(), "changes": changes}
    experiments.change(connection, experiment.id, provenance=provenance | current)
