"""What each named task runs, under Celery and in the local pool alike.

To add a task, name it in `JobKind`, list its handler here, and call
`service.enqueue(Job(kind, subject))`. Leases, retries and cancellation come with that.
"""

from collections.abc import Callable
from typing import NamedTuple

from sqlalchemy import Connection

from askwell.execution.append_rows import append_rows
from askwell.execution.assess_campaign import fill_curve, score_labels
from askwell.execution.encode_rows import encode_rows, give_up_encoding
from askwell.execution.fit_model import fit_model
from askwell.execution.predict_rows import predict_rows
from askwell.execution.prepare_queries import prepare_queries
from askwell.execution.read_dataset import read_dataset
from askwell.execution.remove_dataset import remove_dataset, unused_datasets
from askwell.execution.run_trials import run_trials
from askwell.execution.shard_helper import score_blocks
from askwell.execution.task import Task
from askwell.execution.time_trials import time_trials
from askwell.store import campaign_models, campaign_reviews, campaigns, datasets, probes
from askwell.store.tasks import JobKind


class Handler(NamedTuple):
    """How one kind of job is run, given up on and recovered."""

    run: Callable[[Task], None]
    subject_name: str
    """What the logs call its subject."""
    give_up: Callable[[Connection, str, str], None] | None = None
    """Records (subject, error) once the job has crashed or killed its worker three times."""
    due: Callable[[Connection], list[str]] | None = None
    """Subjects that need the job. Recovery enqueues any that a crashed request did not."""


HANDLERS = {
    JobKind.APPEND_ROWS: Handler(append_rows, "dataset", datasets.give_up, datasets.appending),
    JobKind.ENCODE_ROWS: Handler(encode_rows, "job_id", give_up_encoding),
    JobKind.FILL_CURVE: Handler(fill_curve, "campaign"),
    JobKind.FIT_MODEL: Handler(
        fit_model, "campaign", campaign_models.give_up, campaign_models.waiting
    ),
    JobKind.PREDICT_ROWS: Handler(predict_rows, "request"),
    JobKind.PREPARE_QUERIES: Handler(
        prepare_queries, "campaign", campaigns.give_up, campaigns.waiting
    ),
    JobKind.READ_DATASET: Handler(read_dataset, "dataset", datasets.give_up, datasets.waiting),
    JobKind.REMOVE_DATASET: Handler(remove_dataset, "dataset", due=unused_datasets),
    JobKind.RUN_TRIALS: Handler(run_trials, "experiment"),
    JobKind.SCORE_BLOCKS: Handler(score_blocks, "trial"),
    JobKind.SCORE_LABELS: Handler(score_labels, "campaign", campaign_reviews.finish),
    JobKind.TIME_TRIALS: Handler(time_trials, "probe", probes.give_up),
}
