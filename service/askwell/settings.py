"""Settings, read from `ASKWELL_*` environment variables."""

from pathlib import Path
from typing import Annotated, Literal

from platformdirs import user_data_path
from pydantic import Field, PositiveFloat, PositiveInt, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from askwell.documented import Documented
from askwell.errors import AskwellError
from askwell.validation_messages import plain_message

GIB = 1024**3


class Settings(BaseSettings, Documented):
    """Everything that an operator can set."""

    model_config = SettingsConfigDict(
        env_prefix="ASKWELL_", env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    home: Path = Field(default_factory=lambda: user_data_path("askwell"))
    """Holds the SQLite file and the caches. By default the user's data folder."""
    database_url: SecretStr | None = None
    """`postgresql://USER:PASSWORD@HOST/NAME`. By default SQLite, in `ASKWELL_HOME`."""
    database_timeout_seconds: PositiveFloat = 60
    """How long to wait for one statement, or for SQLite's lock."""
    broker_url: SecretStr | None = None
    """`redis://HOST:6379/0`; without it, workers are local. `rediss://` verifies the
    certificate, and takes `?ssl_ca_certs=FILE` for a private CA."""
    lease_seconds: PositiveFloat = 30
    """How long a silent worker keeps its work."""
    log_level: Literal["DEBUG", "INFO", "WARNING", "ERROR"] = "INFO"
    """`DEBUG` adds every GET request."""

    url: str = "http://127.0.0.1:8000"
    """The service that the commands and `Client` talk to."""
    token: SecretStr | None = None
    """The access token that the commands and `Client` send."""

    max_cache_bytes: PositiveInt = 10 * GIB
    """The size of a machine's copies of data sets."""
    reuse_trials: bool = True
    """Whether a worker may copy a trial from another experiment."""
    warm_up: bool = True
    """Whether idle workers and the API compile and load what the defaults need."""

    default_learner: Literal["auto", "linear"] = "auto"
    """For jobs that name none. `linear` gives `logistic` or `ridge`, which need far less CPU."""
    encoders: Annotated[tuple[str, ...], NoDecode] = (
        "Xenova/all-MiniLM-L6-v2",
        "sentence-transformers/all-MiniLM-L6-v2",
        "facebook/dinov2-small",
    )
    """The models that may be used, with commas: names, patterns such as `intfloat/*`, folders,
    or `none`. Set it for the API and the workers. Unless it is set, `askwell.run` allows any."""
    encoding_queue: str | None = None
    """The queue for encoding rows. By default the job's own."""
    encoding_cache: Path | None = None
    """A folder that keeps encoded rows outside the database. `askwell.run` has one by default."""

    max_body_bytes: PositiveInt = 32 * 1024**2
    """The largest request, other than an upload."""
    max_trials: PositiveInt = 100_000
    """The most trials in one experiment."""
    max_trial_bytes: PositiveInt = 4 * GIB
    """The most memory that a trial, or a campaign's model, may be estimated to need."""
    max_upload_bytes: PositiveInt = GIB
    """The largest uploaded file."""
    max_unpacked_bytes: PositiveInt = 4 * GIB
    """The most that a compressed file may hold, or a dense table at 8 bytes a cell."""
    max_rows: PositiveInt = 20_000_000
    """The most rows in a data set."""
    max_columns: PositiveInt = 20_000
    """The most columns in a table."""
    max_sparse_columns: PositiveInt = 20_000_000
    """The most columns in a sparse matrix, words included."""
    max_image_pixels: PositiveInt = 64_000_000
    """The most pixels decoded from one image."""

    @field_validator("encoders", mode="before")
    @classmethod
    def _split_at_commas(cls, given: object) -> object:
        return [part.strip() for part in given.split(",")] if isinstance(given, str) else given

    @property
    def cache(self) -> Path:
        return self.home / "cache"


def load_settings() -> Settings:
    """Read the environment, naming any variable that cannot be used."""
    try:
        return Settings()
    except ValidationError as failure:
        causes = (
            f"ASKWELL_{error['loc'][0]}".upper() + f": {plain_message([error])}"
            for error in failure.errors()
        )
        raise AskwellError("; ".join(causes)) from None
