"""Labelling through a service."""

import os
import time
from collections.abc import Callable, Mapping
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from askwell.client.campaign_model import CampaignModel
from askwell.client.campaign_team import CampaignTeam
from askwell.client.files import reporting_file_errors, write
from askwell.client.inputs import Json, as_answers, plain
from askwell.errors import AskwellError, InvalidInput, NotFound

if TYPE_CHECKING:
    import pandas as pd

    from askwell.client.remote import Client

_PAUSE_SECONDS = 0.02
_BATCH_PAUSE_SECONDS = 0.5
_BATCH_FORMATS = {".csv": "csv", ".xlsx": "xlsx", ".json": "label_studio"}


class Campaign(CampaignModel, CampaignTeam):
    """A campaign, as one annotator. `Client.start_campaign` and `Client.campaign` return it."""

    def __init__(self, client: "Client", campaign_id: str, annotator: str) -> None:
        self.id = campaign_id
        self.annotator = annotator
        self._client = client
        self._path = f"/campaigns/{quote(campaign_id, safe='')}"
        self.url = f"{client.url}{self._path}"
        """Its page."""
        self._undoing: str | None = None
        """The query of an `undo` that has had no reply."""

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
        self._undoing = None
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
        """Take back an answer, by default this annotator's latest.

        If a call fails with no reply, the next takes back the same answer and no other.
        """
        if not (query_id or self._undoing):
            self._undoing = next((one["id"] for one in self.answers(limit=1)), None)
        reply = self._post("undo", query=query_id or self._undoing)
        self._undoing = None
        return reply

    def answers(self, limit: int | None = None) -> list[Json]:
        """This annotator's answers, the latest first. To change one, `tell` its `id` again."""
        own = self._client.items(f"{self._path}/answers", limit, annotator=self.annotator)
        return list(islice(own, limit))

    def desk(self) -> Json:
        """What an annotator may know: the classes, the columns' types and their own count."""
        return self._client.request(
            "GET", f"{self._path}/desk", params={"annotator": self.annotator}
        )

    def batch(self, count: int, *, audit: bool = False) -> Json:
        """Take `count` of the strategy's rows, held until they are answered or released.

        With `audit`, every fifth is one of the audit's instead. The reply has `id` and `queries`.
        """
        batch = self._post("batches", count=count, audit=audit)
        while batch["preparing"]:
            if (status := self.status())["error"] and not status["preparing"]:
                self.release(batch)
                raise AskwellError(f"the batch's rows could not be chosen: {status['error']}")
            time.sleep(_BATCH_PAUSE_SECONDS)
            batch = self._client.request("GET", f"{self._batch_path(batch)}/queries")
        return batch

    def batches(self) -> list[Json]:
        """List all annotators' batches, newest first, each with its count of `unanswered` rows."""
        return list(self._client.items(f"{self._path}/batches"))

    def save_batch(
        self, batch: str | Json, path: str | os.PathLike[str], format: str | None = None
    ) -> None:
        """Write a batch as `csv`, `xlsx` or `label_studio`; by default as the suffix says."""
        chosen = batch_format(path, format)
        write(self._client.download(self._batch_path(batch), format=chosen), Path(path))

    def release(self, batch: str | Json) -> None:
        """Free a batch's unanswered rows. Its answers stay."""
        self._client.request("DELETE", self._batch_path(batch))

    def import_answers(self, table: "str | os.PathLike[str] | pd.DataFrame") -> Json:
        """Store the labels of a file or DataFrame with `row` and `label`: all of them, or none."""
        if isinstance(table, str | os.PathLike):
            with reporting_file_errors(path := Path(table).expanduser()):
                file = (f"answers{''.join(path.suffixes[-2:])}", path.read_bytes())
        else:
            file = ("answers.csv", table.to_csv(index=table.index.name == "row").encode())
        form = {"data": {"annotator": self.annotator}, "files": {"file": file}}
        return self._client.request("POST", f"{self._path}/answers", **form)

    def best(self, count: int = 10) -> list[Json]:
        """The rows with the highest labels so far, where the answers are numbers."""
        return list(
            self._client.request("GET", f"{self._path}/best", params={"limit": count})["items"]
        )

    def found(self, count: int = 20) -> list[Json]:
        """The latest rows of the class to `find`. The `found` export has them all."""
        reply = self._client.request("GET", f"{self._path}/found", params={"limit": count})
        return list(reply["items"])

    def return_skipped(self) -> Json:
        """Ask every skipped query again."""
        return self._client.request("POST", f"{self._path}/skipped/return")

    def rename_class(self, name: str, to: str, *, merge: bool = False) -> Json:
        """With `merge`, `to` may be another class, which then gets this one's labels."""
        body = {"name": plain(name), "to": plain(to), "merge": merge}
        return self._client.request("POST", f"{self._path}/classes/rename", json=body)

    def remove_class(self, name: str, *, discard_answers: bool = False) -> Json:
        """With `discard_answers`, the rows that were given this class are asked about again."""
        body = {"name": plain(name), "discard_answers": discard_answers}
        return self._client.request("POST", f"{self._path}/classes/remove", json=body)

    def add_classes(self, *classes: str) -> Json:
        """Add classes. Skipped rows are then asked about again."""
        names = [plain(name) for name in classes]
        return self._client.request("POST", f"{self._path}/classes", json={"classes": names})

    def labels(self) -> "pd.DataFrame":
        """Every label, with who gave it and when, beside the file's own columns."""
        return self._table("labels")

    def unread(self) -> "pd.DataFrame":
        """With `find`: a row of each unread work, the likeliest first."""
        return self._table("unread")

    def export(self, table: str, path: str | os.PathLike[str]) -> None:
        """Write `labels`, `predictions`, `found` or `unread` in the suffix's format."""
        query = {"table": table, "format": Path(path).suffix[1:].lower()}
        write(self._client.download(f"{self._path}/export", **query), Path(path))

    def _batch_path(self, batch: str | Json) -> str:
        batch_id = batch if isinstance(batch, str) else batch["id"]
        if not batch_id.isalnum():
            raise NotFound(f"no batch has the id {batch_id!r}")
        return f"{self._path}/batches/{batch_id}"

    def _post(self, action: str, **body: Any) -> Json:
        body["annotator"] = self.annotator
        return self._client.request("POST", f"{self._path}/{action}", json=body)


def batch_format(path: str | os.PathLike[str], given: str | None = None) -> str:
    """The format of a batch's file: the one given, or else that of its suffix."""
    chosen = given or _BATCH_FORMATS.get(Path(path).suffix.lower(), "")
    if chosen not in _BATCH_FORMATS.values():
        advice = "give csv, xlsx or label_studio, or end the file's name in .csv, .xlsx or .json"
        raise InvalidInput.at("format", advice)
    return chosen
