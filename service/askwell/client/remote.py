"""The client of a running service."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import quote
from uuid import uuid4

import httpx
from pydantic_core import PydanticSerializationError, to_json
from rich.progress import DownloadColumn, TimeElapsedColumn

from askwell import errors
from askwell.client import inputs
from askwell.client.campaign import Campaign
from askwell.client.files import reporting_file_errors
from askwell.client.inputs import Json, SpecSource
from askwell.client.label_choices import printing_label_choices
from askwell.client.progress import bar, follow
from askwell.client.result import Result
from askwell.errors import AskwellError, FieldError, InvalidInput, Unavailable
from askwell.settings import load_settings

if TYPE_CHECKING:
    import pandas as pd

_ERRORS: dict[int, type[AskwellError]] = {
    404: errors.NotFound,
    409: errors.Conflict,
    413: errors.TooLarge,
    **dict.fromkeys((502, 503, 504), Unavailable),
}
_OUTAGE_SECONDS = 60
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_LONGEST_ESTIMATE_SECONDS = 60
_PAGE = 1000


class Client:
    """Talks to the service at `url`; by default `ASKWELL_URL`, with `ASKWELL_TOKEN`.

    Methods return the API's replies, and raise an `AskwellError` with the service's message.
    Wherever an experiment is wanted, its id or a reply that describes it will do.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        progress: bool = True,
        transport: httpx.BaseTransport | None = None,
    ) -> None:
        settings = load_settings()
        self.url = (url or settings.url).rstrip("/")
        self.shows_progress = progress
        if token is None and settings.token:
            token = settings.token.get_secret_value()
        if token and not (token.isascii() and token.strip().isprintable()):
            raise AskwellError("the token holds characters that no token has")
        try:
            address = httpx.URL(f"{self.url}/api/v1")
        except httpx.InvalidURL:
            address = httpx.URL()
        if address.scheme not in ("http", "https") or not address.host:
            raise AskwellError("the service's URL must look like http://127.0.0.1:8000")
        self.url = str(address.copy_with(userinfo=b"")).removesuffix("/api/v1")
        self._http = httpx.Client(
            base_url=address,
            headers={"Authorization": f"Bearer {token.strip()}"} if token else {},
            timeout=httpx.Timeout(600, connect=10),
            trust_env=address.host not in _LOOPBACK,  # No proxy can reach this machine's service.
            transport=transport,
        )

    def close(self) -> None:
        """Close the connections to the service."""
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def upload(self, data: Any, /, **hints: Any) -> Json:
        """Store a file, a folder of images, a DataFrame or `(X, y)`, and wait until it is read."""
        with (
            inputs.as_file(data, hints) as (path, form),
            reporting_file_errors(path),
            bar(self.shows_progress, DownloadColumn()) as progress,
            progress.open(path, "rb", description="uploading") as file,
        ):
            name = path.name.encode(errors="replace").decode()
            dataset = self.request("POST", "/datasets", data=form, files={"file": (name, file)})
        return self.once_read(dataset)

    def reread(self, dataset: str | Json, /, **hints: Any) -> Json:
        """Read an upload's file with these hints in place of its own, as a new data set."""
        dataset_id = dataset if isinstance(dataset, str) else dataset["id"]
        path = f"/datasets/{quote(dataset_id, safe='')}/readings"
        return self.once_read(self.request("POST", path, json=inputs.given_hints(hints)))

    def fetch_openml(self, number: int) -> Json:
        """Have the service fetch a data set of OpenML by its id, and wait until it is stored."""
        return self.once_read(self.request("POST", "/datasets/openml", json={"id": int(number)}))

    def once_read(self, dataset: Json) -> Json:
        """Wait until a data set is ready. Raises if it fails."""
        with bar(self.shows_progress, TimeElapsedColumn()) as progress:
            line = progress.add_task("reading", total=None)
            while dataset["status"] == "processing":
                time.sleep(0.2)
                dataset = _through_outages(self.dataset, dataset["id"])
                progress.update(line, description=dataset.get("stalled") or "reading")
        if dataset["status"] == "failed":
            raise InvalidInput.at("", dataset["error"])
        return dataset

    def dataset(self, dataset_id: str) -> Json:
        """Describe a data set: its columns, classes and warnings."""
        return self.request("GET", f"/datasets/{quote(dataset_id, safe='')}")

    def datasets(self) -> list[Json]:
        """List the uploads, newest first, and then the built-in data sets."""
        return list(self.items("/datasets"))

    def image(self, dataset_id: str, row: int) -> bytes:
        """A row's image as a PNG or JPEG file, at most 512 pixels across."""
        return b"".join(self.download(f"/datasets/{quote(dataset_id, safe='')}/images/{row}"))

    def catalog(self) -> Json:
        """List every method that a specification can name, with its parameters."""
        return self.request("GET", "/catalog")

    def estimate(self, spec: SpecSource) -> Json:
        """Check an experiment and say what it would cost, waiting up to a minute for its time."""
        given = self._with_uploads(*inputs.read_spec(spec))
        deadline = time.monotonic() + _LONGEST_ESTIMATE_SECONDS
        # The service holds each request for most of a second.
        while (reply := self._send("/estimates", given))["measuring"]:
            if time.monotonic() > deadline:
                break
        return reply

    def submit(self, spec: SpecSource, *, idempotency_key: str | None = None) -> Json:
        """Queue an experiment, first uploading data sets given as `{"file": path, hints}`."""
        return self._send("/experiments", spec, {"Idempotency-Key": idempotency_key or uuid4().hex})

    def wait(self, experiment: str | Json, timeout: float | None = None) -> Result:
        """Wait for an experiment's end. Warns if some trials failed, and raises if all did."""
        return Result(self, self.follow(experiment, timeout)).checked()

    def follow(self, experiment: str | Json, timeout: float | None = None) -> Json:
        """Show progress until an experiment ends, however it ends. A short outage is waited out."""
        look = partial(self.experiment, self.experiment(experiment))
        return follow(partial(_through_outages, look), self.shows_progress, timeout)

    def run(self, spec: SpecSource, data: Any = None, **hints: Any) -> Result:
        """Upload `data`, submit and wait."""
        given, folder = inputs.read_spec(spec)
        given = inputs.with_data(given, data, hints, is_known=lambda name: True)
        return self.wait(self.submit(self._with_uploads(given, folder)))

    def result(self, experiment: str | Json, **query: Any) -> Result:
        """The results so far, by `metric`, `x`, `baseline`, `target` and the two prices."""
        return Result(self, self.experiment(experiment), **query)

    def experiment(self, experiment: str | Json, wait: float = 0) -> Json:
        """An experiment and its progress, once it has ended or `wait` seconds have passed."""
        return self.request("GET", _path(experiment), params={"wait": wait} if wait else None)

    def experiments(self, limit: int | None = None, **filters: Any) -> list[Json]:
        """Newest first, by `status`, `dataset`, `strategy`, `name`, `since` and `until`."""
        return list(islice(self.items("/experiments", limit, **filters), limit))

    def results(self, limit: int | None = None, **filters: Any) -> "pd.DataFrame":
        """A row for each experiment, data set and arm, by the same filters and `metric`."""
        import pandas as pd

        rows = islice(self.items("/results", limit, **filters), limit)
        return pd.json_normalize(list(rows), sep="_")

    def trial(self, trial_id: str) -> Json:
        """A trial with its rows, queries and curve."""
        return self.request("GET", f"/trials/{quote(trial_id, safe='')}")

    def cancel(self, experiment: str | Json) -> Json:
        """Stop an experiment. Finished trials stay readable."""
        return self.request("POST", f"{_path(experiment)}/cancel")

    def retry(self, experiment: str | Json) -> Json:
        """Run the failed and cancelled trials again."""
        return self.request("POST", f"{_path(experiment)}/retry")

    def extend(
        self,
        experiment: str | Json,
        repeats: int | None = None,
        *,
        strategies: Sequence[Any] = (),
        datasets: Sequence[Any] = (),
        budget: float | str | None = None,
        rerun: bool = False,
    ) -> Json:
        """Add arms or data sets, or raise the total of repeats or the budget. What is done stays.

        `rerun` lets arms whose code has changed run again, in place of a refusal.
        """
        added = {"strategies": strategies, "datasets": datasets, "budget": budget, "rerun": rerun}
        return self._send(
            f"{_path(experiment)}/extend", added | {"repeats": repeats and int(repeats)}
        )

    def delete(self, experiment: str | Json) -> None:
        """Delete an experiment and its results."""
        self.request("DELETE", _path(experiment))

    def dashboard(self, experiment: str | Json, /, **query: Any) -> Json:
        """The comparison of an experiment's arms, as the API gives it."""
        return self.request("GET", f"{_path(experiment)}/dashboard", params=query)

    def export(self, experiment: str | Json, /, **query: Any) -> Iterator[bytes]:
        """Stream a `table` in a `format`."""
        return self.download(f"{_path(experiment)}/export", **query)

    def bundle(self, experiment: str | Json, /, data: bool = False) -> Iterator[bytes]:
        """Stream the zip file that `askwell.reproduce` takes. `data` includes the uploads."""
        return self.download(f"{_path(experiment)}/bundle", data=data)

    def download(self, path: str, /, **query: Any) -> Iterator[bytes]:
        """Stream the reply of any route under `/api/v1`."""
        with self._reply("GET", path, params=query) as reply:
            yield from reply.iter_bytes()

    def start_campaign(
        self,
        dataset: str | Json,
        *,
        annotator: str,
        idempotency_key: str | None = None,
        **spec: Any,
    ) -> Campaign:
        """Start labelling an upload, by `classes`, `learner`, `strategy` and so on."""
        spec["dataset"] = dataset if isinstance(dataset, str) else dataset["id"]
        started = self._send(
            "/campaigns", spec, {"Idempotency-Key": idempotency_key or uuid4().hex}
        )
        return self.campaign(started["id"], annotator)

    def campaigns(self) -> list[Json]:
        """List the campaigns, newest first."""
        return list(self.items("/campaigns"))

    def campaign(self, campaign_id: str, annotator: str) -> Campaign:
        """Join a campaign, to answer as `annotator`."""
        return Campaign(self, campaign_id, annotator)

    def request(self, method: str, path: str, **options: Any) -> Json:
        """Call any route under `/api/v1`. The options are httpx's."""
        with self._reply(method, path, **options) as reply:
            return {} if reply.status_code == httpx.codes.NO_CONTENT else self._json(reply)

    def _with_uploads(self, spec: Json, folder: Path) -> Json:
        entries = spec.get("datasets")
        for entry in entries if isinstance(entries, list) else ():
            # A request would wait for a large set only so long.
            is_openml = isinstance(entry, dict) and entry.get("name") == "openml"
            if is_openml and type(entry.get("id")) is int:
                self.fetch_openml(entry["id"])
        return inputs.with_uploads(
            spec, folder, printing_label_choices(self.upload, self.shows_progress)
        )

    def _send(self, path: str, spec: SpecSource, headers: Json | None = None) -> Json:
        try:
            body = to_json(self._with_uploads(*inputs.read_spec(spec)))
        except PydanticSerializationError as error:
            advice = "a service takes JSON; only `askwell.run` takes estimators"
            raise InvalidInput.at("spec", f"{advice} ({error})") from None
        headers = {"Content-Type": "application/json", **(headers or {})}
        return self.request("POST", path, content=body, headers=headers)

    def items(self, path: str, limit: int | None = None, **filters: Any) -> Iterator[Json]:
        """The items of any list under `/api/v1`, fetched a page of at most `limit` at a time."""
        query = {key: value for key, value in filters.items() if value is not None}
        query["limit"] = min(limit or _PAGE, _PAGE)
        while True:
            page = self.request("GET", path, params=query)
            yield from page["items"]
            if page["next"] is None:
                return
            query["cursor"] = page["next"]

    @contextmanager
    def _reply(self, method: str, path: str, **options: Any) -> Iterator[httpx.Response]:
        try:
            with self._http.stream(method, path, **options) as reply:
                if not reply.is_success:
                    raise self._refusal(reply)
                yield reply
        except httpx.ConnectError as error:
            advice = "start one with `askwell serve`, or set ASKWELL_URL"
            raise Unavailable(f"no service answers at {self.url} ({error}); {advice}") from None
        except httpx.HTTPError as error:
            raise Unavailable(f"the connection to {self.url} broke: {error!r}") from None

    def _refusal(self, reply: httpx.Response) -> AskwellError:
        kind = _ERRORS.get(reply.status_code, AskwellError)
        if "problem+json" not in reply.headers.get("Content-Type", ""):
            return kind(self._not_askwell(reply))
        problem = self._json(reply)
        if fields := problem.get("errors"):
            return InvalidInput(FieldError(one["field"], one["message"]) for one in fields)
        return kind(str(problem.get("detail")))

    def _json(self, reply: httpx.Response) -> Json:
        reply.read()
        try:
            return dict(reply.json())
        except (ValueError, TypeError):
            raise AskwellError(self._not_askwell(reply)) from None

    def _not_askwell(self, reply: httpx.Response) -> str:
        return f"{self.url} answered {reply.status_code} {reply.reason_phrase}, but not as askwell"


def _path(experiment: str | Json) -> str:
    experiment_id = experiment if isinstance(experiment, str) else experiment["id"]
    if not experiment_id.strip("."):
        raise errors.NotFound(f"no experiment has the id {experiment_id!r}")
    return f"/experiments/{quote(experiment_id, safe='', errors='replace')}"


def _through_outages(read: Callable[[Any], Json], subject: Any) -> Json:
    """Call `read(subject)`, retrying for a while if the service is restarting."""
    deadline = time.monotonic() + _OUTAGE_SECONDS
    while True:
        try:
            return read(subject)
        except Unavailable:
            if time.monotonic() > deadline:
                raise
            time.sleep(1)
