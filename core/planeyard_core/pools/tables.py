from datetime import datetime
from uuid import UUID

from sqlalchemy import BigInteger, ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from planeyard_core.platform.tables import Base


class PoolRow(Base):
    """Belongs to a plan that has or had a warm pool. Whoever claims, adds or retires a member holds its lock.

    Lock it after the project and the plan, and before any member.
    """

    __tablename__ = "pools"

    plan_id: Mapped[UUID] = mapped_column(ForeignKey("plans.id", ondelete="CASCADE"), primary_key=True)
    hits: Mapped[int] = mapped_column(BigInteger, default=0)
    # A creation misses because no member is ready, or because it asks for other pods than the plan's.
    empty_misses: Mapped[int] = mapped_column(BigInteger, default=0)
    different_misses: Mapped[int] = mapped_column(BigInteger, default=0)
    # This says why the pool is short, if a worker has found a cause.
    message: Mapped[str | None]
    # This is when it last gave up members for tenants that had no room on the nodes.
    gave_way_at: Mapped[datetime | None]
