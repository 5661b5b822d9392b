"""Taking a campaign's model away, and adding rows to it."""

import os
import time
from base64 import b64encode
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic_core import to_json
from rich.progress import TimeElapsedColumn

from askwell.client import inputs
from askwell.client.files import reporting_file_errors, write
from askwell.client.inputs import Json
from askwell.client.progress import bar

if TYPE_CHECKING:
    import pandas as pd

    from askwell.client.remote import Client
    from askwell.models.estimator import Classifier, Regressor

_ROWS_A_REQUEST = 1000


class CampaignModel:
    """The part of `Campaign` that concerns its model and its rows.

    With `include_audit`, the model is the final fit, which learns from the audit rows too.
    """

    _client: "Client"
    _path: str

    def fit(self, *, include_audit: bool = False) -> Json:
        """Wait until the model has every answer so far, and describe it."""
        which = {"include_audit": include_audit}
        status = self._client.request("POST", f"{self._path}/model/fit", json=which)
        with bar(self._client.shows_progress, TimeElapsedColumn()) as progress:
            line, pause = progress.add_task("fitting", total=None), 0.02
            while status["status"] == "fitting":
                time.sleep(pause := min(1.3 * pause, 1))
                status = self.model_status(include_audit=include_audit)
                progress.update(line, description=status["stalled"] or "fitting")
        return status

    def model_status(self, *, include_audit: bool = False) -> Json:
        """Describe the last fitted model, without fitting one."""
        which = {"include_audit": include_audit}
        return self._client.request("GET", f"{self._path}/model/status", params=which)

    def model(self, *, include_audit: bool = False) -> "Classifier | Regressor":
        """The model as a scikit-learn estimator that takes raw rows."""
        from askwell.models.estimator import load_model

        query = self.fitted_query(include_audit)
        return load_model(b"".join(self._client.download(f"{self._path}/model", **query)))

    def save_model(self, path: str | os.PathLike[str], *, include_audit: bool = False) -> None:
        """Write the model's file, for `askwell.load_model` and `askwell predict`."""
        query = self.fitted_query(include_audit)
        write(self._client.download(f"{self._path}/model", **query), Path(path))

    def predictions(self, *, include_audit: bool = False) -> "pd.DataFrame":
        """A prediction and its confidence for every row, beside the file's own columns."""
        return self._table("predictions", **self.fitted_query(include_audit))

    def predict(self, rows: Any, *, include_audit: bool = False, refit: bool = True) -> list[Json]:
        """Have the service predict for a DataFrame or a list of dicts. An image is a `Path`.

        Without `refit`, the last fitted model answers, although answers may have come since.
        """
        records = rows.to_dict("records") if hasattr(rows, "columns") else list(rows)
        predictions: list[Json] = []
        for start in range(0, len(records), _ROWS_A_REQUEST):
            some = records[start : start + _ROWS_A_REQUEST]
            body = {
                "rows": [
                    {str(name): _json_cell(cell) for name, cell in row.items()} for row in some
                ],
                "include_audit": include_audit,
                "refit": refit and not start,
            }
            content = to_json(body, inf_nan_mode="null", fallback=str)
            headers = {"Content-Type": "application/json"}
            path = f"{self._path}/predict"
            reply = self._client.request("POST", path, content=content, headers=headers)
            predictions += reply["predictions"]
        return predictions

    def append(self, data: Any, /, **hints: Any) -> Json:
        """Add the rows of a file, a folder of images or a DataFrame, and describe the campaign.

        They are read as the upload was. `hints` say only how this file is written, as `sheet`,
        `encoding` and `label` do. The same file again changes nothing.
        """
        with (
            inputs.as_file(data, {}) as (path, _),
            reporting_file_errors(path),
            path.open("rb") as file,
        ):
            files = {"file": (path.name.encode(errors="replace").decode(), file)}
            form = inputs.given_hints(hints)
            return self._append(data=form, files=files)

    def append_upload(self, dataset: str) -> Json:
        """Add the rows and labels of an upload, such as a pilot's, by its name or id."""
        return self._append(data={"dataset": dataset})

    def _append(self, **body: Any) -> Json:
        reply = self._client.request("POST", f"{self._path}/rows", **body)
        if reply["appending"]:
            self._client.once_read(self._client.dataset(reply["appending"]))
            return self._client.request("GET", self._path)
        return reply

    def fitted_query(self, include_audit: bool) -> Json:
        """Wait for a fit, and give the query that downloads it."""
        status = self.fit(include_audit=include_audit)
        return {"include_audit": include_audit, "refit": status["status"] == "failed"}

    def _table(self, table: str, **query: Any) -> "pd.DataFrame":
        import pandas as pd

        chunks = self._client.download(
            f"{self._path}/export", table=table, format="parquet", **query
        )
        return pd.read_parquet(BytesIO(b"".join(chunks)))


def _json_cell(cell: Any) -> Any:
    if isinstance(cell, Path):
        with reporting_file_errors(cell):
            cell = cell.read_bytes()
    if isinstance(cell, bytes):
        return b64encode(cell).decode()
    if type(cell).__name__ in ("NAType", "NaTType"):
        return None
    return inputs.plain(cell)
