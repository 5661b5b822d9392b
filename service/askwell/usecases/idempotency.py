"""Recognising a request that is sent again with the same `Idempotency-Key`."""

import hashlib
from collections.abc import Callable
from typing import Any

from pydantic import BaseModel
from sqlalchemy import Connection, Row

from askwell.errors import Conflict
from askwell.usecases.service import Service


def hash_of(body: BaseModel) -> str:
    """What is stored beside a key, to tell whether a later request has the same body."""
    return hashlib.sha256(body.model_dump_json().encode()).hexdigest()


def made_before(
    service: Service,
    find: Callable[[Connection, str], Row[Any] | None],
    key: str | None,
    request_hash: str,
) -> str | None:
    """The id of what an earlier request with this key made. Raises if its body was another."""
    if key is None:
        return None
    with service.database.read() as connection:
        row = find(connection, key)
    if row and row.request_hash != request_hash:
        raise Conflict("this Idempotency-Key was used with another body; use a new key")
    return row.id if row else None
