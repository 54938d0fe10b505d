"""Keyset paging, oldest first. Rows added or removed between pages move no other row."""

import base64
import hashlib
import json
import struct
from typing import TypeVar

from sqlalchemy import Select
from sqlalchemy.orm import InstrumentedAttribute, Session

from planeyard_core.errors import InvalidError
from planeyard_core.models.requests import PageQuery

Row = TypeVar("Row")

_TOKEN = struct.Struct(">q7s")


def fetch_page(
    session: Session, rows: Select[Row], position: InstrumentedAttribute[int], query: PageQuery, scope: str
) -> tuple[list[Row], str | None]:
    filters = query.model_dump(mode="json", exclude={"page_size", "page_token"}, exclude_defaults=True)
    listing = hashlib.sha256(json.dumps([scope, filters], sort_keys=True).encode()).digest()[:7]
    if query.page_token:
        rows = rows.where(position > _position_in(query.page_token, listing))
    found = list(session.scalars(rows.order_by(position).limit(query.page_size + 1)))
    page = found[: query.page_size]
    if len(found) == len(page):
        return page, None
    return page, base64.urlsafe_b64encode(_TOKEN.pack(getattr(page[-1], position.key), listing)).decode()


def _position_in(token: str, listing: bytes) -> int:
    try:
        position, issued_for = _TOKEN.unpack(base64.urlsafe_b64decode(token))
    except (ValueError, struct.error):
        raise InvalidError.at("pageToken", "is not a token that this API gave out") from None
    if issued_for != listing:
        raise InvalidError.at("pageToken", "belongs to another listing; keep the filters of the first page")
    return int(position)
