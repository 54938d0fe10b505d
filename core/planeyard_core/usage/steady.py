"""Settles the usual case with one statement: a tenant that served at the last answer and still does.

Patrols do this twice a minute for every tenant. Whatever it does not fit is left to `note_answer`.
"""

from datetime import timedelta
from uuid import UUID

from sqlalchemy import text
from sqlalchemy.orm import Session

# Whoever changes a tenant's terms starts a new open span, so this only has to compare that with the span before it.
_EXTEND = text("""
    WITH open AS (
        SELECT spans.*, date_trunc('second', clock_timestamp()) AS moment
        FROM usage_spans AS spans JOIN tenants ON tenants.id = spans.tenant_id
        WHERE tenants.id = :tenant AND tenants.is_serving AND spans.started_at = tenants.observed_at
            AND spans.ended_at IS NULL AND NOT spans.settled AND spans.state = 'unavailable'
            AND NOT EXISTS (SELECT FROM usage_spans WHERE tenant_id = :tenant AND NOT settled AND ended_at IS NOT NULL)
    ), extended AS (
        UPDATE usage_spans AS ready SET ended_at = open.moment FROM open
        WHERE ready.tenant_id = :tenant AND ready.ended_at = open.started_at AND ready.state = 'ready'
            AND (ready.plan_id, ready.replicas, ready.storage_bytes) = (open.plan_id, open.replicas, open.storage_bytes)
            AND open.moment BETWEEN open.started_at AND open.started_at + :trusted_for
        RETURNING open.position, open.moment
    ), moved AS (
        UPDATE usage_spans SET started_at = extended.moment FROM extended WHERE usage_spans.position = extended.position
    )
    UPDATE tenants SET observed_at = extended.moment FROM extended WHERE tenants.id = :tenant RETURNING tenants.id
""")


def extend_ready_time(session: Session, tenant_id: UUID, trusted_for: timedelta) -> bool:
    """Counts the time since the last answer as ready. Returns False, and changes nothing, unless that is all to do."""
    return session.connection().scalar(_EXTEND, {"tenant": tenant_id, "trusted_for": trusted_for}) is not None
