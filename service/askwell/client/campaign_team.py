"""What a campaign's owner does besides labelling: the team, the review list and the target."""

import time
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from askwell.client.inputs import Json, as_answers
from askwell.errors import AskwellError

if TYPE_CHECKING:
    from askwell.client.remote import Client

_POLL_SECONDS = 0.2


class CampaignTeam:
    """The methods of `Campaign` for its owner: invitations, the review list and the target."""

    annotator: str
    _client: "Client"
    _path: str

    def invite(self, name: str) -> Json:
        """A `link` and a `token` that allow only labelling here, as `name`. They are given once."""
        reply = self._client.request("POST", f"{self._path}/invitations", json={"name": name})
        return reply | {"link": f"{self._client.url}/join#{reply['token']}"}

    def revoke(self, name: str) -> None:
        """End an invitation at once. Its answers stay."""
        self._client.request("DELETE", f"{self._path}/invitations", params={"name": name})

    def team(self) -> list[Json]:
        """Each annotator's count, pace and agreement."""
        return list(self._client.request("GET", f"{self._path}/team")["annotators"])

    def review_list(self, count: int = 50) -> list[Json]:
        """The `count` labels most likely to be wrong, once a worker has scored them."""
        query = {"limit": count, "refresh": True}
        while (page := self._client.request("GET", f"{self._path}/review", params=query))[
            "preparing"
        ]:
            query["refresh"] = False
            time.sleep(_POLL_SECONDS)
        if page["error"]:
            raise AskwellError(f"the labels could not be scored: {page['error']}")
        return list(page["items"])

    def review(self, labels: Mapping[str, Any]) -> Json:
        """Confirm or change labels by their query ids, overruling all other annotators."""
        body = {"annotator": self.annotator, "answers": as_answers(labels)}
        return self._client.request("POST", f"{self._path}/review", json=body)

    def set_target(self, score: float | None, **parameters: Any) -> None:
        """Advise stopping once the audit shows `score`; None removes the target.

        The `parameters` are those of `score_target`: `confidence`, `metric`, `of`, `tolerance`.
        """
        if score is None:
            self._client.request("DELETE", f"{self._path}/target")
        else:
            rule = {"score": float(score), **parameters}
            self._client.request("POST", f"{self._path}/target", json=rule)
