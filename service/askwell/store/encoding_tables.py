"""The schema of encodings, and of the experiments' and campaigns' requests for them."""

from enum import StrEnum

from sqlalchemy import JSON, Boolean, Column, ForeignKey, Integer, LargeBinary, Table, Text

from askwell.store.tables import Moment, metadata, owner, required


class RequestStatus(StrEnum):
    """How far an experiment's or campaign's request for an encoding has come."""

    PENDING = "pending"
    """No worker has yet fetched the model and encoded the classes' phrases."""
    ATTACHED = "attached"
    """It has its encoding, whose rows may still be under way."""
    FELL_BACK = "fell_back"
    FAILED = "failed"


encodings = Table(
    "encodings",
    metadata,
    Column("id", Text, primary_key=True),  # a hash of the data set and the pinned model
    Column(
        "dataset_id",
        Text,
        ForeignKey("datasets.id", ondelete="CASCADE"),
        nullable=False,
        index=True,
    ),
    required("model", Text),
    required("pinned", JSON),  # its source, revision and runtime
    required("rows", Integer),
    required("encoded_rows", Integer, "0"),
    required("created_at", Moment),
)

encoding_chunks = Table(
    "encoding_chunks",
    metadata,
    owner("encoding_id", "encodings.id"),
    Column("first_row", Integer, primary_key=True),
    required("end_row", Integer),
    Column("lease", Text),
    Column("views", LargeBinary),  # an .npz file; null until it is encoded
)

encoding_phrases = Table(
    "encoding_phrases",
    metadata,
    owner("encoding_id", "encodings.id"),
    Column("digest", Text, primary_key=True),  # of the phrase
    required("vector", LargeBinary),  # little-endian float16
)

encoding_requests = Table(
    "encoding_requests",
    metadata,
    Column("job_id", Text, primary_key=True),  # whichever of the next two is set
    Column("experiment_id", Text, ForeignKey("experiments.id", ondelete="CASCADE")),
    Column("campaign_id", Text, ForeignKey("campaigns.id", ondelete="CASCADE")),
    Column("dataset_id", Text, primary_key=True),
    Column("model", Text, primary_key=True),
    required("phrases", JSON),
    required("may_fall_back", Boolean),
    required("queue", Text),
    required("priority", Integer),
    required("status", Text),
    Column("encoding_id", Text, ForeignKey("encodings.id")),
    Column("note", Text),  # why it fell back or failed
)
