"""Setting a running campaign's `score_target`."""

from collections.abc import Mapping
from typing import Any

from askwell.campaigns.labels import spelled_as
from askwell.campaigns.target import require_decidable
from askwell.stopping.score_target import ScoreTarget
from askwell.store import campaigns
from askwell.usecases.campaigns.lifecycle import Campaign, announced, locked, whole_row
from askwell.usecases.service import Service


def change(service: Service, campaign_id: str, rule: ScoreTarget | None) -> Campaign:
    """Replace the target among the campaign's `watch` rules, or with None remove it."""
    with service.database.write() as connection:
        locked(connection, campaign_id)
        row = whole_row(connection, campaign_id)
        watch = [one for one in row.spec["watch"] if one["name"] != "score_target"]
        if rule:
            require_decidable(rule, row.classes, row.spec["audit"], "score")
            watch.append(rule.model_dump(mode="json"))
        campaigns.change(connection, campaign_id, "revision", spec=row.spec | {"watch": watch})
    return announced(service, campaign_id)


def following(watch: list[dict[str, Any]], moves: Mapping[str, str | None]) -> list[dict[str, Any]]:
    """Stored rules after classes were renamed. A target goes if its class is removed (None)."""
    kept = []
    for rule in watch:
        name = rule["name"] == "score_target" and rule["of"] and spelled_as(rule["of"], moves)
        if name not in moves:
            kept.append(rule)
        elif moves[name]:
            kept.append(rule | {"of": moves[name]})
    return kept
