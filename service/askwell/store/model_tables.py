"""The schema of campaigns' fitted models."""

from sqlalchemy import JSON, Boolean, Column, Integer, LargeBinary, Table, Text

from askwell.store.tables import metadata, owner, required

campaign_models = Table(
    "campaign_models",
    metadata,
    owner("campaign_id", "campaigns.id"),
    Column("include_audit", Boolean, primary_key=True),
    required("requested", Integer),  # grows whenever a fit is asked for
    required("served", Integer, "0"),  # what `requested` was when the last fit began
    Column("stamp", Text),  # of the answers, when the last fit began
    Column("digest", Text),  # of what it learned from; null unless the fit succeeded
    Column("summary", JSON),
    Column("error", Text),
)

campaign_files = Table(
    "campaign_files",
    metadata,
    owner("campaign_id", "campaigns.id"),
    Column("name", Text, primary_key=True),
    Column("part", Integer, primary_key=True),
    required("content", LargeBinary),
)
