"""Gives a tenant another plan, or today's plan and defaults, but keeps what its data and its addresses depend on."""

from collections.abc import Iterable

from sqlalchemy.orm import Session

from planeyard_core.control_planes.creation import copy_plan, copy_plan_limits
from planeyard_core.control_planes.effective import spec_of, version_left_running
from planeyard_core.errors import InvalidError, WrongStateError
from planeyard_core.models.base import Document
from planeyard_core.models.merge import at_path, merge, nested
from planeyard_core.plans.repository import chosen_plan, no_such_plan
from planeyard_core.plans.tables import PlanRow
from planeyard_core.platform.database import utc_now
from planeyard_core.platform.vault import Vault
from planeyard_core.spec.merging.layers import (
    CLUSTER_GATEWAY,
    NODE_PORT_ADDRESS,
    OWN_BALANCER_PORTS,
    REPLICAS,
    SERVICE_TYPE,
    VERSION_FIELD,
    current_defaults,
)
from planeyard_core.spec.rules.changes import IMMUTABLE
from planeyard_core.spec.rules.common import version_numbers
from planeyard_core.tenants.schemas import ManagedBy
from planeyard_core.tenants.tables import TenantRow

_KEPT = (
    *IMMUTABLE,
    *("dataStore", "dataStoreOverrides", "networkProfile.port", "addons.konnectivity.server.port"),
    *("networkProfile.serviceCidr", "networkProfile.podCidr", "networkProfile.dnsServiceIPs"),
)
_FROM_CLUSTER = (SERVICE_TYPE, NODE_PORT_ADDRESS, CLUSTER_GATEWAY, OWN_BALANCER_PORTS)


def take_newest_layers(row: TenantRow, vault: Vault) -> None:
    plane = row.control_plane
    old_plan, version = plane.plan_spec, spec_of(plane).kubernetes.version
    is_stuck = version_left_running(plane) is not None
    copy_plan_limits(plane, row.plan)
    if row.managed_by == ManagedBy.API:
        copy_plan(plane, row.plan, vault)
    plane.plan_spec = _keeping(plane.plan_spec, old_plan, _KEPT)
    # Kubernetes cannot skip a minor, and that is no reason to hold back the rest.
    planned, present = (version_numbers(one) for one in (at_path(plane.plan_spec, VERSION_FIELD) or version, version))
    # A tenant that a rollout has taken past its plan's version is not taken back. One whose upgrade has failed is.
    is_ahead = planned < present and not is_stuck
    if planned[1] > present[1] + 1 or is_ahead:
        plane.plan_spec = _keeping(plane.plan_spec, old_plan, [VERSION_FIELD])
    # The default replica count stays, since placement lowers it on SQLite.
    defaults = _keeping(current_defaults(), plane.defaults, (*_KEPT, REPLICAS, *_FROM_CLUSTER))
    # A new default version is no reason to upgrade anyone. A plan's is.
    plane.defaults = merge(defaults, {"kubernetes": {"version": version}})
    # This is an input of the pod template, so the next pass renders that anew.
    plane.refreshed_at = utc_now()


def next_plan(session: Session, row: TenantRow, name: str | None) -> PlanRow | None:
    """Returns the plan to change to, or None if the tenant stays on the one that it has."""
    if name is None or (name == row.plan.name and not row.plan.deleted_at):
        return None
    if (plan := chosen_plan(session, name)) is None:
        raise InvalidError.of([no_such_plan(session, name)])
    return plan


def take_plan(row: TenantRow, plan: PlanRow, vault: Vault) -> None:
    """Puts the tenant on the plan, but keeps its version.

    A new plan is no reason to upgrade, and the version could not fall anyway.
    """
    plane = row.control_plane
    old_plan, row.plan = plane.plan_spec, plan
    copy_plan_limits(plane, plan)
    copy_plan(plane, plan, vault)
    plane.plan_spec = _keeping(plane.plan_spec, old_plan, (*_KEPT, VERSION_FIELD))


def _keeping(new: Document, old: Document, paths: Iterable[str]) -> Document:
    return merge(new, *(nested(path, at_path(old, path)) for path in paths if at_path(old, path) != at_path(new, path)))


def require_plan_to_take(row: TenantRow) -> None:
    if row.plan.deleted_at and row.managed_by == ManagedBy.API:
        message = f"The plan '{row.plan.name}' was deleted while the tenant was. Give the tenant another first."
        raise WrongStateError("PlanDeleted", message)
