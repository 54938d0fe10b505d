"""Searches and counts tenants. PostgreSQL does the counting, and no spec is parsed."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from typing import Any
from uuid import UUID

from sqlalchemy import ColumnElement, Select, func, or_, select
from sqlalchemy.dialects.postgresql import array
from sqlalchemy.orm import Session

from planeyard_core.control_planes.schemas import Phase
from planeyard_core.control_planes.tables import ControlPlaneRow
from planeyard_core.fleet.repository import concern, is_listed_for
from planeyard_core.fleet.schemas import (
    Concerns,
    Overview,
    Problem,
    TenantFacets,
    TenantSearch,
    TenantSummaries,
    TenantSummary,
    TimeToReady,
)
from planeyard_core.models.requests import Caller, Role
from planeyard_core.platform.caller import in_scope
from planeyard_core.platform.database import utc_now
from planeyard_core.platform.paging import fetch_page
from planeyard_core.platform.service import Service
from planeyard_core.spec.rules.common import version_numbers
from planeyard_core.tenants.filters import summary_filters
from planeyard_core.tenants.repository import visible_tenants
from planeyard_core.tenants.tables import SummaryRow, TenantRow

_LISTED_CONCERNS = 5
_MOST_TIMED = 1000
_READY_BOUNDS = (5, 10, 20, 40, 80)


class FleetService(Service):
    def search(self, caller: Caller, query: TenantSearch) -> TenantSummaries:
        """Returns a page of the matching tenants, the newest first."""
        with self._acting(caller, Role.VIEWER) as session:
            rows = _visible(session).where(*_filters(session, query))
            page, token = fetch_page(session, rows, SummaryRow.position, query, "fleet", newest_first=True)
            listed = select(TenantRow).where(TenantRow.id.in_([one.id for one in page]))
            items = list(map(_summary, session.scalars(listed.order_by(TenantRow.position.desc()))))
            total = _count(session, rows) if token or query.page_token else len(page)
            return TenantSummaries(items=items, total=total, next_page_token=token)

    def overview(self, caller: Caller) -> Overview:
        with self._acting(caller, Role.VIEWER) as session:
            groups = (SummaryRow.phase, SummaryRow.running_version)
            counting = _visible(session).with_only_columns(*groups, func.count()).group_by(*groups)
            counts = session.execute(counting).all()
            versions = sorted({version for _, version, _ in counts if version}, key=version_numbers, reverse=True)
            return Overview(
                concerns={problem: _concerns(session, problem) for problem in Problem},
                phases={phase: sum(count for its, _, count in counts if its == phase) for phase in Phase},
                versions={version: sum(count for _, its, count in counts if its == version) for version in versions},
                time_to_ready=_time_to_ready(session),
            )


def _visible(session: Session) -> Select[SummaryRow]:
    return select(SummaryRow).where(~SummaryRow.is_deleted, in_scope(session, SummaryRow.project_id))


def _filters(session: Session, query: TenantFacets) -> Iterator[ColumnElement[bool]]:
    if query.search:
        yield or_(*_matches(query.search))
    yield from summary_filters(session, query)
    if query.phase:
        yield SummaryRow.phase == query.phase
    if query.problem:
        yield SummaryRow.id.in_(select(TenantRow.id).join(TenantRow.control_plane).where(is_listed_for(query.problem)))


def _matches(text: str) -> Iterator[ColumnElement[bool]]:
    yield SummaryRow.name.contains(text.lower(), autoescape=True)
    yield SummaryRow.external_id.icontains(text, autoescape=True)
    key, equals, value = text.partition("=")
    if equals:
        yield SummaryRow.id.in_(select(TenantRow.id).where(TenantRow.labels.contains({key: value})))
    with suppress(ValueError):
        yield SummaryRow.id == UUID(text)


def _count(session: Session, rows: Select[Any]) -> int:
    return session.scalars(rows.with_only_columns(func.count(), maintain_column_froms=True)).one()


def _summary(row: TenantRow) -> TenantSummary:
    plane = row.control_plane
    return TenantSummary(
        id=row.id,
        name=row.name,
        external_id=row.external_id,
        project=row.project.name,
        plan=row.plan.name,
        cluster=plane.cluster.name,
        data_store=plane.datastore.name if plane.admitted_at else "",
        phase=plane.phase,
        version=plane.running_version,
        wanted_replicas=row.wanted_replicas,
        ready_replicas=plane.ready_replicas,
        nodes=plane.nodes,
        ready_nodes=plane.ready_nodes,
        created_at=row.created_at,
    )


def _concerns(session: Session, problem: Problem) -> Concerns:
    affected = visible_tenants(session).where(is_listed_for(problem))
    total = _count(session, affected)
    first = session.scalars(affected.order_by(TenantRow.position).limit(_LISTED_CONCERNS)).all() if total else []
    return Concerns(total=total, first=[concern(session, row, problem) for row in first])


def _time_to_ready(session: Session) -> TimeToReady:
    ready_at = ControlPlaneRow.first_ready_at
    newest = (
        select((ready_at - TenantRow.created_at).label("took"))
        .join_from(TenantRow, TenantRow.control_plane)
        .where(ready_at > utc_now() - timedelta(days=7), in_scope(session, TenantRow.project_id))
        .order_by(ready_at.desc())
        .limit(_MOST_TIMED)
    )
    took = newest.subquery().c.took
    bucket = func.width_bucket(took, array([timedelta(seconds=bound) for bound in _READY_BOUNDS]))
    bounds = (*_READY_BOUNDS, None)
    figures = select(
        *(func.percentile_disc(share).within_group(took) for share in (0.5, 0.95)),
        *(func.count().filter(bucket == index) for index in range(len(bounds))),
    )
    median, p95, *counts = session.execute(figures).one()
    return TimeToReady(
        counts=dict(zip(bounds, counts, strict=True)),
        median_seconds=None if median is None else median.total_seconds(),
        p95_seconds=None if p95 is None else p95.total_seconds(),
    )
