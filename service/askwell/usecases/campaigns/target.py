"""Setting a running campaign's `score_target`."""

from askwell.campaigns.target import require_decidable
from askwell.stopping.score_target import ScoreTarget
from askwell.store import campaigns
from askwell.usecases.campaigns.lifecycle import Campaign, announced, locked
from askwell.usecases.replies import found
from askwell.usecases.service import Service


def change(service: Service, campaign_id: str, rule: ScoreTarget | None) -> Campaign:
    """Replace the target among the campaign's `watch` rules, or with None remove it."""
    with service.database.write() as connection:
        locked(connection, campaign_id)
        row = found(campaigns.get(connection, campaign_id), "campaign", campaign_id)
        watch = [one for one in row.spec["watch"] if one["name"] != "score_target"]
        if rule:
            require_decidable(rule, row.classes, row.spec["audit"], "score")
            watch.append(rule.model_dump(mode="json"))
        campaigns.change(connection, campaign_id, "revision", spec=row.spec | {"watch": watch})
    return announced(service, campaign_id)
