"""The schema of a campaign's invitations, review list and learning curve."""

from sqlalchemy import Column, Double, Integer, LargeBinary, Table, Text

from askwell.store.tables import Moment, metadata, owner, required

# Apart from `tokens`, so that no version of the service can take one for a full token.
invitations = Table(
    "invitations",
    metadata,
    Column("secret_hash", Text, primary_key=True),
    owner("campaign_id", "campaigns.id", primary_key=False),
    required("name", Text),
    required("created_at", Moment),
    Column("revoked_at", Moment),
)

campaign_checkpoints = Table(
    "campaign_checkpoints",
    metadata,
    owner("campaign_id", "campaigns.id"),
    Column("labels", Integer, primary_key=True),
    required("fingerprint", Text),
    required("predictions", LargeBinary),  # for every audit row, as doubles
)

campaign_reviews = Table(
    "campaign_reviews",
    metadata,
    owner("campaign_id", "campaigns.id"),
    required("wanted", Text),  # the state of the labels when scores were last asked for
    Column("scored", Text),  # the last such state that a worker has finished
    required("parts_done", Integer, "0"),
    Column("error", Text),
)

campaign_label_scores = Table(
    "campaign_label_scores",
    metadata,
    owner("campaign_id", "campaigns.id"),
    Column("query_id", Text, primary_key=True),
    required("label", Text),  # the one that was scored, as JSON
    required("predicted", Text),  # by a model that did not learn from this row, as JSON
    required("doubt", Double),
)
