"""Finds the tenants that need a person's attention, and says what is wrong with each."""

from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, Select, and_, cast, false, or_, select, text
from sqlalchemy.dialects.postgresql import JSONPATH
from sqlalchemy.orm import Session

from planeyard_core.control_planes.schemas import CertificateStatus, Phase
from planeyard_core.control_planes.tables import MAY_BE_UNHEALTHY, ControlPlaneRow
from planeyard_core.fleet.schemas import Concern, Problem
from planeyard_core.models.conditions import LASTING_REASONS, READY, Condition
from planeyard_core.models.late_advice import with_late_advice
from planeyard_core.models.member_messages import for_members
from planeyard_core.operations.schemas import OperationState
from planeyard_core.operations.tables import OperationRow
from planeyard_core.platform.caller import member_of
from planeyard_core.platform.database import utc_now
from planeyard_core.tenants.tables import TenantRow

# This is less than the deadline of an operation, so that someone can look before it fails.
STUCK_AFTER = timedelta(minutes=2)
# Leaf certificates are renewed with 90 days left, so by this time something has kept that from happening.
EXPIRING_WITHIN = timedelta(days=30)
_IS_LASTING = " || ".join(f'@.reason == "{reason}"' for reason in sorted(LASTING_REASONS))
_NEEDS_SOMEONE = f'$[*] ? (@.status == "False" && (@.type != "{READY}" || {_IS_LASTING}))'
_DOWN = (Phase.NOT_READY, Phase.FAILED)


def has_problem(problem: Problem) -> ColumnElement[bool]:
    match problem:
        case Problem.STUCK:
            stuck = _stuck_operations().with_only_columns(OperationRow.tenant_id)
            return TenantRow.id.in_(stuck)
        case Problem.UNHEALTHY:
            failing = ControlPlaneRow.conditions.op("@?", is_comparison=True)(cast(_NEEDS_SOMEONE, JSONPATH))
            return and_(text(MAY_BE_UNHEALTHY), or_(ControlPlaneRow.phase.in_(_DOWN), failing))
        case Problem.EXPIRING:
            return and_(
                ControlPlaneRow.phase != Phase.DELETING, ControlPlaneRow.first_expiry < utc_now() + EXPIRING_WITHIN
            )


def is_listed_for(problem: Problem) -> ColumnElement[bool]:
    """A tenant whose operation is stuck for a cause that makes it unhealthy is listed only as that."""
    is_repeated = has_problem(Problem.UNHEALTHY) if problem == Problem.STUCK else false()
    return and_(has_problem(problem), ~is_repeated)


def concern(session: Session, row: TenantRow, problem: Problem) -> Concern:
    message, at = _describe(session, row, problem) or ("It has just recovered.", utc_now())
    return Concern(tenant_id=row.id, name=row.name, project=row.project.name, message=message, at=at)


def _describe(session: Session, row: TenantRow, problem: Problem) -> tuple[str, datetime] | None:
    plane = row.control_plane
    advised = with_late_advice(plane.conditions, row.updated_at, utc_now())
    shown = map(for_members, plane.conditions) if member_of(session) else advised
    failing = [Condition.model_validate(condition) for condition in shown if condition["status"] == "False"]
    match problem:
        case Problem.STUCK:
            operation = session.scalar(_stuck_operations().filter_by(tenant_id=row.id).limit(1))
            cause = failing[0].message if failing else ""
            return (f"Its {operation.kind.noun} has not ended. {cause}", operation.created_at) if operation else None
        case Problem.UNHEALTHY:
            if plane.phase not in _DOWN:
                failing = [one for one in failing if one.type != READY or one.reason in LASTING_REASONS]
            return (failing[0].message, failing[0].last_transition_time) if failing else None
        case Problem.EXPIRING:
            soonest = min(map(CertificateStatus.model_validate, plane.certificates), key=lambda one: one.expires_at)
            return f"The certificate {soonest.name} is valid until {soonest.expires_at:%Y-%m-%d}.", soonest.expires_at


def _stuck_operations() -> Select[OperationRow]:
    is_open = OperationRow.state.in_((OperationState.PENDING, OperationState.RUNNING))
    return select(OperationRow).where(is_open, OperationRow.created_at < utc_now() - STUCK_AFTER)
