"""The task that predicts for a request's rows, where that is too heavy for the API."""

from typing import Any

import structlog
from pydantic_core import to_json

from askwell.errors import InvalidInput, Unavailable
from askwell.execution.task import Task, describe_failure
from askwell.store import campaign_models, campaigns
from askwell.usecases.campaigns.predicting import Predict, predict_here

log = structlog.get_logger()


def predict_rows(task: Task) -> None:
    campaign_id, asked = task.payload, f"rows {task.subject}"
    with task.service.database.read() as connection:
        if (content := campaign_models.file(connection, campaign_id, asked)) is None:
            return  # The request has given up.
        request = Predict.model_validate_json(content)
        model = campaign_models.get(connection, campaign_id, request.include_audit)
    reply: Any
    try:
        reply = model and predict_here(task.service, model, request)
    except Unavailable:
        raise
    except InvalidInput as refusal:
        reply = {"errors": refusal.errors}
    except Exception as error:
        log.exception("predicting failed")
        reply = {"error": describe_failure(error)}
    with task.write() as connection:
        if campaigns.lock(connection, campaign_id) and campaign_models.file(
            connection, campaign_id, asked
        ):
            campaign_models.put_file(
                connection, campaign_id, f"reply {task.subject}", to_json(reply)
            )
