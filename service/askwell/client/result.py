"""An experiment's results, the same from a service as from a run in this process."""

import os
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import cached_property
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from askwell.client.files import write
from askwell.client.inputs import Json
from askwell.client.progress import printable
from askwell.errors import AskwellError, InvalidInput
from askwell.results.replies import Dashboard

if TYPE_CHECKING:
    import pandas as pd

    from askwell.results.figures import ResultFigure

EXPORT_FORMATS = ("csv", "xlsx", "parquet", "json")
FIGURE_FORMATS = ("svg", "pdf", "png")
TABLE_FORMATS = ("md", "tex")


class Source(Protocol):
    """Where a `Result` fetches its dashboard and exports."""

    def dashboard(self, experiment_id: str, /, **query: Any) -> Json: ...

    def export(self, experiment_id: str, /, **query: Any) -> Iterator[bytes]: ...

    def bundle(self, experiment_id: str, /, data: bool = False) -> Iterator[bytes]: ...


class Result:
    """What an experiment found. Each table is fetched when it is first used."""

    def __init__(self, source: Source, experiment: Json, **query: Any) -> None:
        self.experiment = experiment
        """As the API describes it: `id`, `status`, `spec`, `progress`, `provenance`."""
        self._source = source
        self._query = {key: value for key, value in query.items() if value is not None}

    def view(self, **query: Any) -> "Result":
        """The same trials by another `metric`, `x` or `baseline`, for a `target`, or at prices."""
        return Result(self._source, self.experiment, **(self._query | query))

    @property
    def id(self) -> str:
        """The experiment's id."""
        return str(self.experiment["id"])

    @property
    def status(self) -> str:
        """The experiment's status."""
        return str(self.experiment["status"])

    @cached_property
    def dashboard(self) -> Dashboard:
        """The whole comparison, as the API gives it."""
        return Dashboard.model_validate(self._source.dashboard(self.id, **self._query))

    @property
    def headline(self) -> str:
        """The verdict in a sentence."""
        return self.dashboard.headline

    @property
    def notes(self) -> list[str]:
        """Sentences on what limits the verdict. Read them with the headline."""
        return self.dashboard.notes

    @cached_property
    def summary(self) -> "pd.DataFrame":
        """A row for each data set and arm, best first."""
        return self._frame("summary")

    @cached_property
    def curves(self) -> "pd.DataFrame":
        """A row for each round of each trial that succeeded, with every metric."""
        return self._frame("curves")

    @cached_property
    def queries(self) -> "pd.DataFrame":
        """A row for each question and its answer."""
        return self._frame("queries")

    @cached_property
    def trials(self) -> "pd.DataFrame":
        """A row for each trial, with its status and each metric's area and final score."""
        return self._frame("trials")

    @cached_property
    def comparisons(self) -> "pd.DataFrame":
        """A row for each data set and pair of arms."""
        return _flat_frame(
            {"dataset": one.dataset, "dataset_name": one.name, **asdict(pair)}
            for one in self.dashboard.datasets
            for pair in one.comparisons
        )

    @cached_property
    def stopping(self) -> "pd.DataFrame":
        """A row for each data set, arm and stopping rule."""
        return _flat_frame(
            {"dataset": one.dataset, "dataset_name": one.name, "strategy": arm.label}
            | stop.model_dump()
            for one in self.dashboard.datasets
            for arm in one.arms
            for stop in arm.stopping
        )

    def plot(
        self,
        kind: str = "curves",
        dataset: str | None = None,
        *,
        by: str | None = None,
        highlight: str | Sequence[str] = (),
        method: str | None = None,
    ) -> "ResultFigure":
        """A matplotlib figure: `curves`, their `difference`, mean `ranks`, or `versus`.

        Curves get a panel for each value of the setting `by`, and only the arms to `highlight` are
        in colour. `versus` shows the arm `method`, by default the leader, against the rest.
        """
        from askwell.results.figures import draw

        chosen = [highlight] if isinstance(highlight, str) else highlight
        return draw(self.dashboard, kind, dataset, by=by, highlight=chosen, method=method)

    def to_markdown(self, kind: str = "ranking", method: str | None = None) -> str:
        """Each data set's `ranking`, one table of all `datasets`, or `method` `versus` the rest."""
        from askwell.results.report import markdown

        return markdown(self.dashboard, kind, method)

    def to_latex(self, kind: str = "ranking", method: str | None = None) -> str:
        """The tables of `to_markdown`, for `booktabs`."""
        from askwell.results.latex import latex

        return latex(self.dashboard, kind, method)

    def encoded(self, file_format: str, **options: Any) -> Iterator[bytes]:
        """The bytes that `save` would write to a file with that suffix."""
        given = {key: value for key, value in options.items() if value is not None}
        takes = dict.fromkeys(EXPORT_FORMATS, "table") | dict.fromkeys(
            FIGURE_FORMATS, "kind dataset by highlight method"
        )
        takes |= dict.fromkeys(TABLE_FORMATS, "kind method") | {"zip": "data"}
        if file_format not in takes:
            raise InvalidInput.at("format", f"{file_format!r} is not one of {', '.join(takes)}")
        if unused := given.keys() - takes[file_format].split():
            raise InvalidInput.at(min(unused), f"it does not apply to a {file_format} file")
        if file_format == "zip":
            return self._source.bundle(self.id, **given)
        if file_format in TABLE_FORMATS:
            write = self.to_markdown if file_format == "md" else self.to_latex
            return iter([write(**given).encode()])
        if file_format in FIGURE_FORMATS:
            return iter([self.plot(**given).render(file_format)])
        query = self._query if given.get("table") == "summary" else {}
        return self._source.export(self.id, format=file_format, **given, **query)

    def save(self, path: str | os.PathLike[str], **options: Any) -> None:
        """Write what the suffix names.

        `.csv`, `.parquet` and `.json` take `table`; `.svg`, `.pdf` and `.png` take the options of
        `plot`; `.md` and `.tex` take those of `to_markdown`. `.zip` is a bundle for
        `askwell.reproduce`, and takes `data=True` to include the uploaded files.
        """
        write(self.encoded(Path(path).suffix[1:].lower(), **options), Path(path))

    def checked(self) -> "Result":
        """Raise if every trial failed, and warn if some did: the others are worth having."""
        if message := self.failure():
            if not self.experiment["progress"]["done"]:
                raise AskwellError(message)
            warnings.warn(message, stacklevel=3)
        return self

    def failure(self) -> str | None:
        """A sentence on the trials that failed, if any did."""
        counts = self.experiment["progress"]
        if not counts["failed"]:
            return "the experiment was cancelled" if self.status == "cancelled" else None
        arms = [arm for one in self.dashboard.datasets for arm in one.arms if arm.error]
        cause = f"; {arms[0].label}: {arms[0].error}" if arms else ""
        return f"{counts['failed']:,} of {counts['total']:,} trials failed{cause}"

    def __repr__(self) -> str:
        verdict = " ".join([self.headline, *self.notes])
        return f"<Result {self.id} ({self.status}): {printable(verdict)}>"

    def _repr_markdown_(self) -> str:
        return self.to_markdown()

    def _frame(self, table: str) -> "pd.DataFrame":
        import pandas as pd

        return pd.read_parquet(BytesIO(b"".join(self.encoded("parquet", table=table))))


def _flat_frame(rows: Iterator[Json]) -> "pd.DataFrame":
    import pandas as pd

    return pd.json_normalize(list(rows), sep="_")
