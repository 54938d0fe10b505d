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
        if not session.scalar(select(select(*group).group_by(*group).having(func.count() > 1).exists())):
            continue
        # All rows are rewritten, since a join that picks some takes minutes if the table has grown since its analysis.
        gone = delete(row_type).returning(*group, row_type.count).cte()
        *keys, count = gone.columns
        sums = select(*keys, func.sum(count)).group_by(*keys).having(func.sum(count) != 0)
        session.execute(insert(row_type).from_select(gone.columns.keys(), sums).add_cte(gone))
