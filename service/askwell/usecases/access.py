"""Access tokens, and invitations: tokens that may only label in one campaign, under one name."""

import hashlib
import secrets
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Row

from askwell.errors import Conflict, NotFound
from askwell.store import campaign_team, campaigns, invitations, tokens
from askwell.store.database import Database
from askwell.usecases.replies import found
from askwell.validation import Name, Strict, parse, quoted


class Token(NamedTuple):
    """An access token, without its secret."""

    name: str
    read_only: bool
    created_at: datetime
    campaign_id: str | None = None
    """Set for an invitation."""


class _NewToken(Strict):
    name: Name


def create(database: Database, name: str, read_only: bool = False) -> str:
    """Create a token and return its secret, of which only a hash is stored."""
    parse(_NewToken, {"name": name})
    secret = _new_secret()
    with database.write() as connection:
        if tokens.in_force(connection, name=name):
            raise Conflict(f"a token is named {quoted(name)} already; revoke it or choose another")
        tokens.add(connection, name, _hashed(secret), read_only)
    return secret


def invite(database: Database, campaign_id: str, name: str) -> str:
    """As `create`, for an invitation. It does not close a service that is open on loopback."""
    parse(_NewToken, {"name": name})
    secret = _new_secret()
    with database.write() as connection:
        found(campaigns.lock(connection, campaign_id), "campaign", campaign_id)
        if invitations.in_force(connection, campaign_id=campaign_id, name=name):
            raise Conflict(
                f"{quoted(name)} is invited already; revoke that invitation to make a new link"
            )
        invitations.add(connection, campaign_id, name, _hashed(secret))
    return secret


def in_force(database: Database) -> list[Token]:
    """The tokens, then the invitations."""
    with database.read() as connection:
        rows = tokens.in_force(connection), invitations.in_force(connection)
    return [*map(_token, rows[0]), *map(_invitation, rows[1])]


def revoke(database: Database, name: str, campaign_id: str | None = None) -> None:
    """Without `campaign_id`, the token of that name, or else the only invitation that has it."""
    with database.write() as connection:
        if campaign_id is None:
            if tokens.revoke(connection, name):
                return
            ids = [row.campaign_id for row in invitations.in_force(connection, name=name)]
            if not ids:
                raise NotFound(f"no token is named {quoted(name)}")
            if len(ids) > 1:
                raise Conflict(f"{quoted(name)} is invited to {', '.join(ids)}; give --campaign")
            (campaign_id,) = ids
        found(campaigns.lock(connection, campaign_id), "campaign", campaign_id)
        if not invitations.revoke(connection, campaign_id, name):
            raise NotFound(f"nobody named {quoted(name)} is invited to this campaign")
        campaign_team.release_holds(connection, campaign_id, name)


def identify(database: Database, secret: str) -> Token | None:
    """The token or invitation in force that has this secret."""
    with database.read() as connection:
        for row in tokens.in_force(connection, secret_hash=_hashed(secret)):
            return _token(row)
        invited = invitations.by_hash(connection, _hashed(secret))
    return _invitation(invited) if invited and not invited.revoked_at else None


def was_invitation(database: Database, secret: str) -> bool:
    with database.read() as connection:
        return invitations.by_hash(connection, _hashed(secret)) is not None


def ever_created(database: Database) -> bool:
    """Whether there has ever been a token. Invitations do not count."""
    with database.read() as connection:
        return tokens.ever_created(connection)


def _token(row: Row[Any]) -> Token:
    return Token(row.name, row.read_only, row.created_at)


def _invitation(row: Row[Any]) -> Token:
    return Token(row.name, False, row.created_at, row.campaign_id)


def _new_secret() -> str:
    return f"askwell_{secrets.token_urlsafe(32)}"


def _hashed(secret: str) -> str:
    # A secret has 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
