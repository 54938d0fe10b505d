"""Works out the impact of a dry run from what its transaction has done, so no feature has to predict its own."""

import json
from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar, cast
from uuid import UUID

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from planeyard_core.control_planes.tables import ControlPlaneRow
from planeyard_core.datastores.repository import get_datastore, public_spec
from planeyard_core.events.repository import recorded_in
from planeyard_core.events.schemas import EventType
from planeyard_core.events.tables import EventRow
from planeyard_core.impact.schemas import Change, Changeable, Impact
from planeyard_core.impact.summary import combined, impact_of
from planeyard_core.impact.tenants import impact_on, tenant_state
from planeyard_core.models.requests import WriteOptions
from planeyard_core.platform.vault import Vault
from planeyard_core.rollouts.automatic import due_for_upgrade
from planeyard_core.tenants.tables import TenantRow

_P = ParamSpec("_P")
_Answer = TypeVar("_Answer", bound=Changeable)
_Method = Callable[Concatenate[Any, _P], _Answer]
# The others are what the pods of a datastore's tenants are made from.
_NOT_FOR_PODS = {"cordoned", "capacity", "sizeLimit", "failoverCidrs", "adminDatabase"}


def with_impact(method: _Method[_P, _Answer]) -> _Method[_P, _Answer]:
    """Gives the answer to a dry run its `impact`. The method's last argument must be its `WriteOptions`."""

    @wraps(method)
    def assessing(service: Any, /, *arguments: _P.args, **named: _P.kwargs) -> _Answer:
        *others, options = arguments
        assert isinstance(options, WriteOptions)
        if not options.dry_run:
            return method(service, *arguments, **named)
        found: list[Impact] = []
        options = replace(options, before_rollback=lambda session: found.append(assess(session, service._vault)))
        answer: _Answer = cast(Any, method)(service, *others, options)
        return answer.model_copy(update={"impact": found[0]})

    return assessing


def assess(session: Session, vault: Vault) -> Impact:
    """Rolls the transaction back, since that is how it reads the tenants as they were."""
    session.flush()
    events = recorded_in(session)
    impacts = [
        impact_of_event(session, event) for event in events if not event.type.startswith(("tenant.", "operation."))
    ]
    tenant_ids = dict.fromkeys(event.tenant_id for event in events if event.tenant_id)
    after = {one: tenant_state(session, vault, session.get_one(TenantRow, one)) for one in tenant_ids}
    due = due_for_upgrade(session) if any(map(_may_start_upgrades, events)) else set()
    session.rollback()
    if due and (due := due - due_for_upgrade(session)):
        warning = f"An automatic rollout then upgrades {len(due)} tenant(s), each within its maintenance window."
        impacts.append(impact_of([], restarts=True, tenants=len(due - after.keys()), warnings=[warning]))
    for tenant_id, state in after.items():
        row = session.get(TenantRow, tenant_id)
        impacts.append(impact_on(tenant_state(session, vault, row) if row else None, state))
    return combined(impacts)


def _may_start_upgrades(event: EventRow) -> bool:
    return event.type.startswith("version.") or bool({"autoUpgrade", "plan"} & set(event.data.get("fields") or ()))


def impact_of_event(session: Session, event: EventRow) -> Impact:
    """An event names the fields and has none of their values, which may be secret."""
    noun, _, what = event.type.partition(".")
    subject = f"{noun.replace('_', ' ')} {event.data.get('name') or event.data.get('tenantName') or event.subject}"
    if not (fields := event.data.get("fields")):
        return impact_of([Change(subject=subject, after=json.dumps(what))])
    changes = [Change(subject=subject, field=field) for field in fields]
    if event.type == EventType.DATASTORE_UPDATED and set(fields) - _NOT_FOR_PODS:
        store = get_datastore(session, UUID(event.subject))
        running = select(func.count()).where(ControlPlaneRow.datastore_id == store.id, ControlPlaneRow.replicas > 0)
        restarts = bool(session.scalar(running))
        pauses = restarts and public_spec(store).driver.capabilities.is_single_pod
        warnings = ["Pods are replaced only if the settings that they connect with differ."] if restarts else []
        return impact_of(changes, restarts=restarts, pauses=pauses, tenants=store.tenants, warnings=warnings)
    return impact_of(changes)
