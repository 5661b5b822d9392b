"""Creating, checking and revoking access tokens."""

import hashlib
import secrets
from datetime import datetime
from typing import NamedTuple

from askwell.errors import Conflict, NotFound
from askwell.store import tokens
from askwell.store.database import Database
from askwell.validation import Name, Strict, parse, quoted


class Token(NamedTuple):
    """An access token, without its secret."""

    name: str
    read_only: bool
    created_at: datetime


class _NewToken(Strict):
    name: Name


def create(database: Database, name: str, read_only: bool = False) -> str:
    """Create a token and return its secret, of which only a hash is stored."""
    parse(_NewToken, {"name": name})
    secret = f"askwell_{secrets.token_urlsafe(32)}"
    with database.write() as connection:
        if tokens.in_force(connection, name=name):
            raise Conflict(f"a token is named {quoted(name)} already; revoke it or choose another")
        tokens.add(connection, name, _hashed(secret), read_only)
    return secret


def in_force(database: Database, **matching: str) -> list[Token]:
    """The tokens that are not revoked."""
    with database.read() as connection:
        rows = tokens.in_force(connection, **matching)
    return [Token(row.name, row.read_only, row.created_at) for row in rows]


def revoke(database: Database, name: str) -> None:
    """Revoke the token called `name`, or raise `NotFound`."""
    with database.write() as connection:
        if not tokens.revoke(connection, name):
            raise NotFound(f"no token is named {quoted(name)}")


def identify(database: Database, secret: str) -> Token | None:
    """The unrevoked token that has this secret, or None."""
    return next(iter(in_force(database, secret_hash=_hashed(secret))), None)


def ever_created(database: Database) -> bool:
    """Whether there is any token, revoked or not."""
    with database.read() as connection:
        return tokens.ever_created(connection)


def _hashed(secret: str) -> str:
    # A secret has 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
