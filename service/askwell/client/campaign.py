"""Labelling through a service."""

import time
from collections.abc import Callable, Mapping
from io import BytesIO
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from askwell.client.inputs import Json, as_answers, plain
from askwell.client.oversight import Oversight
from askwell.errors import AskwellError

if TYPE_CHECKING:
    import pandas as pd

    from askwell.client.remote import Client

_PAUSE_SECONDS = 0.02


class Campaign(Oversight):
    """One annotator's hold on a campaign. `Client.start_campaign` and `Client.campaign` make it."""

    def __init__(self, client: "Client", campaign_id: str, annotator: str) -> None:
        self.id = campaign_id
        self.annotator = annotator
        self._client = client
        self._path = f"/campaigns/{quote(campaign_id, safe='')}"

    def status(self) -> Json:
        """Progress, class balance, audited scores, the `curve`, and `advice` on when to stop."""
        return self._client.request("GET", self._path)

    def ask(self, count: int = 1, *, fresh: bool = False) -> list[Json]:
        """Up to `count` queries; none only if there is nothing left for this annotator."""
        while True:
            reply = self._post("ask", count=count, fresh=fresh)
            if reply["queries"] or not reply["preparing"]:
                break
            time.sleep(_PAUSE_SECONDS)
        if not reply["queries"] and (error := self.status()["error"]):
            raise AskwellError(f"the campaign's queries could not be prepared: {error}")
        return list(reply["queries"])

    def tell(self, labels: Mapping[str, Any]) -> Json:
        """Answer queries by their ids. None skips, and a new label corrects an earlier one."""
        return self._post("tell", answers=as_answers(labels))

    def label(
        self, oracle: Callable[[Json], Any], count: int, *, until_advised: bool = False
    ) -> Json:
        """Let a function answer `count` fresh queries, or as many as are left.

        With `until_advised`, it ends early once the campaign's advice is to stop.
        """
        for _ in range(count):
            if not (queries := self.ask(fresh=True) or self.ask()):
                break
            if until_advised and (status := self.status())["advice"]["stop"]:
                return status
            self.tell({queries[0]["id"]: oracle(queries[0])})
        return self.status()

    def undo(self, query_id: str | None = None) -> Json:
        """Take back an answer, by default this annotator's latest."""
        return self._post("undo", query=query_id)

    def add_classes(self, *classes: str) -> Json:
        names = [plain(name) for name in classes]
        return self._client.request("POST", f"{self._path}/classes", json={"classes": names})

    def labels(self) -> "pd.DataFrame":
        """Every label, with who gave it and when, beside the file's own columns."""
        return self._table("labels")

    def predictions(self) -> "pd.DataFrame":
        """A prediction and its confidence for every row, beside the file's own columns."""
        return self._table("predictions")

    def _table(self, table: str) -> "pd.DataFrame":
        import pandas as pd

        chunks = self._client.download(f"{self._path}/export", table=table, format="parquet")
        return pd.read_parquet(BytesIO(b"".join(chunks)))

    def _post(self, action: str, **body: Any) -> Json:
        body["annotator"] = self.annotator
        return self._client.request("POST", f"{self._path}/{action}", json=body)
