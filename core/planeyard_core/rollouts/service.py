"""Serves rollouts and drains. The API only stores one; a worker then changes its tenants."""

import asyncio
from collections.abc import Callable
from functools import partial
from uuid import UUID

from pydantic.alias_generators import to_camel
from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from planeyard_core.clusters.changes import cordon
from planeyard_core.clusters.repository import living_clusters, named_cluster
from planeyard_core.clusters.service import lock_for_cluster_change
from planeyard_core.datastores.repository import available_datastores, find_datastore, full_spec, require_ours, set_spec
from planeyard_core.datastores.spec import DataStoreSpec
from planeyard_core.errors import InvalidError, WrongStateError, not_available
from planeyard_core.events.repository import record
from planeyard_core.events.schemas import EventType
from planeyard_core.impact.assessment import with_impact
from planeyard_core.models.base import Document
from planeyard_core.models.requests import Caller, Role, WriteOptions
from planeyard_core.operations.schemas import WaitQuery
from planeyard_core.platform import work
from planeyard_core.platform.changes import ChangeFeed
from planeyard_core.platform.database import Database
from planeyard_core.platform.idempotency import IdempotencyKeys
from planeyard_core.platform.paging import count_rows, fetch_page
from planeyard_core.platform.service import Service
from planeyard_core.platform.vault import Vault
from planeyard_core.rollouts.changes import request_faults
from planeyard_core.rollouts.dry_runs import Trial
from planeyard_core.rollouts.repository import (
    CANCELLED_BY_CALLER,
    IS_OPEN,
    add_rollout,
    cancel,
    find_rollout,
    pause,
    resume,
    rollout_view,
    selected_tenants,
    tenant_views,
)
from planeyard_core.rollouts.schemas import (
    ClusterDrain,
    DataStoreDrain,
    Pace,
    Resumption,
    Rollout,
    RolloutCreate,
    RolloutPage,
    RolloutPatch,
    RolloutQuery,
    RolloutState,
    RolloutTenantPage,
    RolloutTenantQuery,
)
from planeyard_core.rollouts.tables import RolloutRow, RolloutTenantRow

# Tenants that are down gain nothing from a canary or a window.
_FOR_LOST_CLUSTER: Document = {"waves": ["100%"], "maxFailures": 1_000_000, "maxParallel": 1000, "urgent": True}


class RolloutService(Service):
    def __init__(self, database: Database, vault: Vault, changes: ChangeFeed) -> None:
        super().__init__(database, vault)
        self._changes = changes

    def create(self, caller: Caller, request: RolloutCreate, options: WriteOptions) -> Rollout:
        return self._start(caller, ["create rollout", request.document()], options, lambda _: request)

    def drain_cluster(self, caller: Caller, id_or_name: str, request: ClusterDrain, options: WriteOptions) -> Rollout:
        def prepare(session: Session) -> RolloutCreate:
            row = lock_for_cluster_change(session, id_or_name, WriteOptions())
            if request.cluster:
                target = named_cluster(living_clusters(session), request.cluster, "cluster")
                if target is row:
                    raise InvalidError.at("cluster", "must be another than the one that is drained")
            cordon(session, row)
            return _drain(session, "cluster", row.name, (_FOR_LOST_CLUSTER if row.is_down else {}) | request.document())

        return self._start(caller, ["drain cluster", id_or_name, request.document()], options, prepare)

    def drain_datastore(
        self, caller: Caller, id_or_name: str, request: DataStoreDrain, options: WriteOptions
    ) -> Rollout:
        def prepare(session: Session) -> RolloutCreate:
            row, stores = find_datastore(session, id_or_name, lock=True), available_datastores(session)
            if request.data_store not in (None, *stores.keys() - {row.name}):
                raise InvalidError.of([not_available("dataStore", request.data_store, stores.keys() - {row.name})])
            if (spec := full_spec(row, self._vault)) and not spec.cordoned:
                require_ours(row)
                set_spec(session, self._vault, row, DataStoreSpec.parse(spec.document() | {"cordoned": True}))
            return _drain(session, "dataStore", row.name, request.document())

        return self._start(caller, ["drain datastore", id_or_name, request.document()], options, prepare)

    async def get(self, caller: Caller, rollout_id: UUID, query: WaitQuery) -> Rollout:
        """With `wait`, returns once the rollout is no longer running."""

        def read() -> Rollout:
            with self._acting(caller, Role.ADMIN) as session:
                return rollout_view(session, find_rollout(session, rollout_id))

        return await self._changes.wait(
            rollout_id, query.wait, partial(asyncio.to_thread, read), lambda found: found.state != RolloutState.RUNNING
        )

    @with_impact
    def update(self, caller: Caller, rollout_id: UUID, patch: RolloutPatch, options: WriteOptions) -> Rollout:
        with self._acting(caller, Role.ADMIN, options) as session:
            row, fields = find_rollout(session, rollout_id, options), []
            for name in sorted(patch.model_fields_set):
                given = getattr(patch, name)
                if (value := getattr(Pace(), name) if given is None else given) != getattr(row, name):
                    setattr(row, name, value)
                    fields.append(to_camel(name))
            if fields:
                row.revision += 1
                record(session, EventType.ROLLOUT_UPDATED, row.id, {"fields": fields})
                work.mark_due(session, [row.id])
            return rollout_view(session, row)

    @with_impact
    def pause(self, caller: Caller, rollout_id: UUID, options: WriteOptions) -> Rollout:
        with self._acting(caller, Role.ADMIN, options) as session:
            pause(session, row := find_rollout(session, rollout_id, options), "An admin has paused it.")
            return rollout_view(session, row)

    def resume(self, caller: Caller, rollout_id: UUID, request: Resumption, options: WriteOptions) -> Rollout:
        with self._acting(caller, Role.ADMIN, options) as session:
            resume(session, row := find_rollout(session, rollout_id, options), skip_failed=request.skip_failed)
            view = rollout_view(session, row)
            trial = Trial(session, row) if options.dry_run else None
        if trial is None:
            return view
        impact, tenants, _ = trial.run(self._database, self._vault)
        return view.model_copy(update={"impact": impact, "tenants": tenants})

    @with_impact
    def cancel(self, caller: Caller, rollout_id: UUID, options: WriteOptions) -> Rollout:
        with self._acting(caller, Role.ADMIN, options) as session:
            cancel(session, row := find_rollout(session, rollout_id, options), CANCELLED_BY_CALLER)
            return rollout_view(session, row)

    def tenants(self, caller: Caller, rollout_id: UUID, query: RolloutTenantQuery) -> RolloutTenantPage:
        with self._acting(caller, Role.ADMIN) as session:
            row, members = find_rollout(session, rollout_id), select(RolloutTenantRow).filter_by(rollout_id=rollout_id)
            members = members.filter_by(state=query.state) if query.state else members
            page, token = fetch_page(session, members, RolloutTenantRow.position, query, f"rollouts/{rollout_id}")
            return RolloutTenantPage(items=tenant_views(session, row, page), next_page_token=token)

    def list(self, caller: Caller, query: RolloutQuery) -> RolloutPage:
        """Returns a page, the newest first."""
        with self._acting(caller, Role.ADMIN) as session:
            rows = _matching(query)
            page, token = fetch_page(session, rows, RolloutRow.position, query, "rollouts", newest_first=True)
            return RolloutPage(items=[rollout_view(session, row) for row in page], next_page_token=token)

    def count(self, caller: Caller, query: RolloutQuery) -> int:
        with self._acting(caller, Role.ADMIN) as session:
            return count_rows(session, _matching(query))

    def _start(
        self, caller: Caller, call: object, options: WriteOptions, prepare: Callable[[Session], RolloutCreate]
    ) -> Rollout:
        trial = None

        def add() -> Rollout:
            nonlocal trial
            request = prepare(session)
            if faults := [*request_faults(session, request)]:
                raise InvalidError.of(faults)
            row = add_rollout(session, request, session.scalars(selected_tenants(session, request.selector)).all())
            trial = Trial(session, row) if options.dry_run else None
            return rollout_view(session, row)

        with self._acting(caller, Role.ADMIN, options) as session:
            view = IdempotencyKeys(session, self._vault, caller, options).once(call, Rollout, add)
        return view.model_copy(update=trial.run(self._database, self._vault)._asdict()) if trial else view


def _matching(query: RolloutQuery) -> Select[RolloutRow]:
    return select(RolloutRow).filter_by(state=query.state) if query.state else select(RolloutRow)


def _drain(session: Session, kind: str, name: str, given: Document) -> RolloutCreate:
    """`kind` is the name of the field in the selector, in the change and in the request alike."""
    selector, target = {kind: name}, given.pop(kind, None)
    is_drain = RolloutRow.change.has_key(kind) | RolloutRow.change.contains({"leave": kind})
    if under_way := session.scalar(select(RolloutRow.id).where(IS_OPEN, RolloutRow.selector == selector, is_drain)):
        raise WrongStateError("DrainInProgress", f"The rollout {under_way} drains '{name}'. Resume or cancel that.")
    accepted = {field: given.pop(field) for field in list(given) if field.startswith("accept")}
    change = ({kind: target} if target else {"leave": kind}) | accepted
    return RolloutCreate.parse(given | {"selector": selector, "change": change})
