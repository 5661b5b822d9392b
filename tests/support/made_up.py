"""Experiments whose trials did not run: the test says what they found."""

import numpy as np

from askwell.evaluation.areas import area
from askwell.store import experiments, trials
from askwell.store.trials import Checkpoint, pack
from askwell.usecases.experiments import count_finished

_NO_SERIES = ("stops", "constant", "final")


def finish(service, experiment_id, found, budget):
    """Store trials, given by position as a dict of series or as an error message."""
    checkpoints = [_checkpoint(f"{experiment_id}-{at}", one, budget) for at, one in found.items()]
    failed = sum(isinstance(one, str) for one in found.values())
    with service.database.write() as connection:
        experiments.lock(connection, experiment_id)
        trials.save(connection, checkpoints)
        count_finished(connection, experiment_id, done=len(found) - failed, failed=failed)


def _checkpoint(trial_id, found, budget):
    if isinstance(found, str):
        return Checkpoint(trial_id, {"status": "failed", "error": found, "rounds": 0, "stops": {}})
    series = {
        name: np.array(values, float) for name, values in found.items() if name not in _NO_SERIES
    }
    points = len(next(iter(series.values())))
    series.setdefault("labels", 10.0 + np.arange(points))
    series.setdefault("cost", series["labels"])
    rows = []
    for name, values in series.items():
        summary = {"area": area(series["cost"], values, budget), "final": float(values[-1])}
        summary["constant"] = np.nan
        if name not in ("labels", "cost"):
            summary |= {key: found[key] for key in ("constant", "final") if key in found}
        defined = {key: None if np.isnan(value) else value for key, value in summary.items()}
        rows.append({"series": name, "points": pack(values), **defined})
    columns = {"status": "succeeded", "error": None, "rounds": points - 1}
    return Checkpoint(trial_id, columns | {"stops": found.get("stops", {})}, series=rows)
