"""Counts the rows of a large table without reading them.

A trigger on that table adds a row with +1 or -1 here, in the transaction of each change, so a sum is never out of date
and no writer waits for another. The dispatcher merges those rows, which only saves time. Migration 0011 has the
triggers.
"""

from sqlalchemy import BigInteger, ColumnElement, Identity, Integer, cast, delete, func, insert, select
from sqlalchemy.orm import Mapped, Session, mapped_column

from planeyard_core.platform.database import try_advisory_lock
from planeyard_core.platform.tables import Base


class Counts(Base):
    """A table of this kind adds the columns that the rows are grouped by."""

    __abstract__ = True

    position: Mapped[int] = mapped_column(BigInteger, Identity(), primary_key=True)
    count: Mapped[int]

    @classmethod
    def total(cls) -> ColumnElement[int]:
        return cast(func.sum(cls.count), Integer)


def merge_counts(session: Session) -> None:
    """Leaves one row for each group, and none for a group that is empty."""
    if not try_advisory_lock(session, "counts"):
        return
    for row_type in Counts.__subclasses__():
        group = [column for column in row_type.__table__.columns if column.name not in ("position", "count")]
        rows = select(row_type.position, func.count().over(partition_by=group).label("in_group")).subquery()
        has_others = row_type.position.in_(select(rows.c.position).where(rows.c.in_group > 1))
        gone = delete(row_type).where(has_others).returning(*group, row_type.count).cte()
        *keys, count = gone.columns
        sums = select(*keys, func.sum(count)).group_by(*keys).having(func.sum(count) != 0)
        session.execute(insert(row_type).from_select(gone.columns.keys(), sums).add_cte(gone))
