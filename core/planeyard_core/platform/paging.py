"""Pages through rows by keyset, so that rows added or removed between pages move no other row."""

import base64
import hashlib
import json
import struct
from typing import Any, TypeVar

from sqlalchemy import Select, func, literal, select
from sqlalchemy.orm import InstrumentedAttribute, Session

from planeyard_core.errors import InvalidError
from planeyard_core.models.requests import MOST_COUNTED, PageQuery

Row = TypeVar("Row")

_TOKEN = struct.Struct(">q7s")


def fetch_page(
    session: Session,
    rows: Select[Row],
    position: InstrumentedAttribute[Any],
    query: PageQuery,
    scope: str,
    *,
    newest_first: bool = False,
) -> tuple[list[Row], str | None]:
    if last := position_after(query, scope):
        rows = rows.where(position < last if newest_first else position > last)
    found = list(
        session.scalars(rows.order_by(position.desc() if newest_first else position).limit(query.page_size + 1))
    )
    page = found[: query.page_size]
    return page, page_token(getattr(page[-1], position.key), query, scope) if len(found) > len(page) else None


def count_rows(session: Session, rows: Select[*tuple[Any, ...]]) -> int:
    """Counts the rows, but no more than one over `MOST_COUNTED`."""
    counted = rows.with_only_columns(literal(1), maintain_column_froms=True).order_by(None).limit(MOST_COUNTED + 1)
    return session.scalars(select(func.count()).select_from(counted.subquery())).one()


def page_token(position: int, query: PageQuery, scope: str) -> str:
    return base64.urlsafe_b64encode(_TOKEN.pack(position, _listing(query, scope))).decode()


def position_after(query: PageQuery, scope: str) -> int:
    if not query.page_token:
        return 0
    try:
        position, issued_for = _TOKEN.unpack(base64.urlsafe_b64decode(query.page_token))
    except (ValueError, struct.error):
        raise InvalidError.at("pageToken", "is not a token that this API gave out") from None
    if issued_for != _listing(query, scope):
        raise InvalidError.at("pageToken", "belongs to another listing; keep the filters of the first page")
    return int(position)


def _listing(query: PageQuery, scope: str) -> bytes:
    filters = query.model_dump(mode="json", exclude={"page_size", "page_token"}, exclude_defaults=True)
    return hashlib.sha256(json.dumps([scope, filters], sort_keys=True).encode()).digest()[:7]
