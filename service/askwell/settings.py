"""Settings, read from `ASKWELL_*` environment variables."""

from pathlib import Path
from typing import Annotated, Literal

from platformdirs import user_data_path
from pydantic import Field, PositiveFloat, PositiveInt, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from askwell.errors import AskwellError
from askwell.validation_messages import plain_message

GIB = 1024**3


class Settings(BaseSettings):
    """Everything that an operator can set. `docs/settings.md` explains each."""

    model_config = SettingsConfigDict(
        env_prefix="ASKWELL_", env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    home: Path = Field(default_factory=lambda: user_data_path("askwell"))
    database_url: SecretStr | None = None
    database_timeout_seconds: PositiveFloat = 60
    broker_url: SecretStr | None = None
    lease_seconds: PositiveFloat = 30
    log_level: Literal["DEBUG", "INFO", "WARNING", "ERROR"] = "INFO"

    url: str = "http://127.0.0.1:8000"
    token: SecretStr | None = None

    max_cache_bytes: PositiveInt = 10 * GIB
    reuse_trials: bool = True

    default_learner: Literal["auto", "linear"] = "auto"
    encoders: Annotated[tuple[str, ...], NoDecode] = (
        "Xenova/all-MiniLM-L6-v2",
        "sentence-transformers/all-MiniLM-L6-v2",
        "facebook/dinov2-small",
    )
    encoding_queue: str | None = None
    encoding_cache: Path | None = None

    max_body_bytes: PositiveInt = 32 * 1024**2
    max_trials: PositiveInt = 100_000
    max_trial_bytes: PositiveInt = 4 * GIB
    max_upload_bytes: PositiveInt = GIB
    max_unpacked_bytes: PositiveInt = 4 * GIB
    max_rows: PositiveInt = 20_000_000
    max_columns: PositiveInt = 20_000
    max_sparse_columns: PositiveInt = 20_000_000
    max_image_pixels: PositiveInt = 64_000_000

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
