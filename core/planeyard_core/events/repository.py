"""An event is written in the transaction of what it tells, so neither exists without the other.

Its data holds names and states, and never a value of a spec, a file or a URL.
"""

from uuid import UUID

from pydantic_core import to_jsonable_python
from sqlalchemy.orm import Session

from planeyard_core.events.schemas import Actor, Event, EventType
from planeyard_core.events.tables import EventRow
from planeyard_core.models.base import Document
from planeyard_core.models.member_messages import for_members
from planeyard_core.platform.caller import caller_of
from planeyard_core.platform.database import utc_now
from planeyard_core.projects.tables import ProjectRow
from planeyard_core.tenants.tables import TenantRow


def record(
    session: Session,
    kind: EventType,
    subject: object,
    data: Document,
    project: ProjectRow | None = None,
    tenant_id: UUID | None = None,
) -> EventRow:
    """Adds an event to the transaction. If it has no project, only admins see it."""
    actor = actor_of(session)
    row = EventRow(type=kind, created_at=utc_now(), actor=actor, subject=str(subject), tenant_id=tenant_id)
    row.data = to_jsonable_python(data)
    if project:
        row.project_id, row.project = project.id, project.name
    session.add(row)
    session.info.setdefault(EventRow, []).append(row)
    return row


def recorded_in(session: Session) -> list[EventRow]:
    """Returns the events that this transaction has added so far."""
    return list(session.info.get(EventRow, ()))


def record_about(
    session: Session, tenant: TenantRow, kind: EventType, data: Document, subject: UUID | None = None
) -> EventRow:
    names = {"tenantName": tenant.name, "externalId": tenant.external_id}
    return record(session, kind, subject or tenant.id, names | data, tenant.project, tenant.id)


def actor_of(session: Session) -> Document | None:
    caller = caller_of(session)
    return Actor(key_id=caller.key_id, key_name=caller.key_name, role=caller.role).document() if caller else None


def changed_fields(before: Document, after: Document) -> list[str]:
    return [name for name in before | after if before.get(name) != after.get(name)]


def event_view(row: EventRow, *, for_member: bool = False) -> Event:
    return Event(
        id=row.id,
        cursor=str(row.position),
        type=row.type,
        timestamp=row.created_at,
        actor=Actor.model_validate(row.actor) if row.actor else None,
        project=row.project,
        tenant_id=row.tenant_id,
        subject=row.subject,
        data=for_members(row.data) if for_member else row.data,
    )
