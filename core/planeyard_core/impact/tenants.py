"""Compares a tenant before a change with the same tenant after it."""

import json
from collections.abc import Iterator
from dataclasses import dataclass

from sqlalchemy.orm import Session

from planeyard_core.control_planes.effective import (
    files_of,
    pod_security_of,
    quota_of,
    spec_of,
    wants_pods,
)
from planeyard_core.control_planes.kamaji_pods import keeps_kamaji_pods, kept_spec
from planeyard_core.control_planes.repository import find_pod_template
from planeyard_core.control_planes.reservations import fixed_endpoint
from planeyard_core.control_planes.schemas import Phase
from planeyard_core.datastores.repository import public_spec
from planeyard_core.impact.schemas import Change, Impact
from planeyard_core.impact.summary import impact_of
from planeyard_core.models.base import Document, clip
from planeyard_core.models.merge import at_path
from planeyard_core.operations.repository import newest_operation
from planeyard_core.operations.schemas import OperationKind
from planeyard_core.platform.vault import Vault
from planeyard_core.spec import TenantControlPlaneSpec
from planeyard_core.spec.authentication import reloads_oidc
from planeyard_core.spec.files import files_used
from planeyard_core.spec.restarts import replaces_pods
from planeyard_core.tenants.repository import schedule_of
from planeyard_core.tenants.tables import TenantRow

_NOT_SHOWN = ("files", "images", "certificates", "manifests")
_COPYING = (OperationKind.MOVE, OperationKind.RESTORE)


@dataclass(frozen=True)
class TenantState:
    name: str
    settings: Document
    spec: TenantControlPlaneSpec
    pod_inputs: object
    """This has what the pods are made from, beside the spec."""
    has_pods: bool
    wants_pods: bool
    stops_before_starting: bool
    endpoint: object
    generation: int
    operation: OperationKind | None
    warnings: list[str]


def tenant_state(session: Session, vault: Vault, row: TenantRow) -> TenantState:
    plane = row.control_plane
    spec, files, deleted = spec_of(plane), files_of(plane, vault).contents(), plane.phase == Phase.DELETING
    deployment, operation = spec.control_plane.deployment, newest_operation(session, row) if row.generation else None
    settings = {
        **{"project": row.project.name, "managedBy": row.managed_by},
        **{"name": row.name, "plan": row.plan.name, "cluster": plane.cluster.name, "externalId": row.external_id},
        **{"deleted": deleted, "erased": plane.purging, "asleep": row.asleep, "suspended": row.suspension is not None},
        **{"labels": row.labels, "deletionProtection": row.deletion_protection, "podSecurity": pod_security_of(plane)},
        **{
            "storageQuota": quota_of(plane),
            "maintenanceWindow": row.maintenance_window,
            "autoUpgrade": row.auto_upgrade,
        },
        "backupSchedule": schedule.document() if (schedule := schedule_of(row)) else None,
        **{"spec": spec.document(), "files": files, "images": plane.images, "certificates": plane.rotation},
        "manifests": plane.plan_manifests_id,
    }
    mounted = [files["secrets" if use.kind == "Secret" else "configMaps"].get(use.name) for use in files_used(spec)]
    return TenantState(
        name=row.name,
        settings=settings,
        spec=spec,
        pod_inputs=(
            mounted,
            pod_security_of(plane),
            plane.images,
            plane.rotation,
            plane.refreshed_at,
            plane.cluster.id,
            keeps_kamaji_pods(plane) and kept_spec(plane),
            bool(spec.oidc and (kept := find_pod_template(session, plane.id)) and not reloads_oidc(kept.template)),
        ),
        has_pods=bool(plane.replicas),
        wants_pods=wants_pods(plane) and not deleted,
        stops_before_starting=at_path(deployment.document(), "strategy.type") == "Recreate"
        or (plane.admitted_at is not None and public_spec(plane.datastore).driver.capabilities.is_single_pod),
        endpoint=fixed_endpoint(plane)
        or (plane.cluster.id, spec.control_plane.service.service_type, spec.network_profile.port),
        generation=row.generation,
        operation=operation.kind if operation else None,
        warnings=operation.warnings if operation else [],
    )


def impact_on(before: TenantState | None, after: TenantState) -> Impact:
    subject = f"tenant {after.name}"
    if before is None:
        return impact_of([Change(subject=subject, after='"created"')], warnings=after.warnings)
    has_started = after.generation != before.generation
    is_copied = has_started and after.operation in _COPYING
    changes = [
        Change(subject=subject, field=field, before=old, after=new)
        for field, old, new in _differences(before.settings, after.settings)
    ]
    if has_started and not changes:
        changes = [Change(subject=subject, field="operation", after=json.dumps(after.operation))]
    is_stopped = before.wants_pods and not after.wants_pods
    is_rotated = has_started and after.operation == OperationKind.ROTATE
    is_replaced = (
        is_copied or is_rotated or replaces_pods(before.spec, after.spec) or before.pod_inputs != after.pod_inputs
    )
    restarts = before.has_pods and (is_stopped or is_replaced)
    pauses = is_stopped or is_copied or after.stops_before_starting or before.endpoint != after.endpoint
    return impact_of(
        changes,
        restarts=restarts,
        pauses=restarts and pauses,
        tenants=int(bool(changes)),
        warnings=after.warnings if has_started else [],
    )


def _differences(before: Document, after: Document, above: str = "") -> Iterator[tuple[str, str | None, str | None]]:
    for name in before | after:
        old, new, field = before.get(name), after.get(name), above + name
        if old == new:
            continue
        if field in _NOT_SHOWN:
            yield field, None, None
        elif isinstance(old, dict) and isinstance(new, dict):
            yield from _differences(old, new, f"{field}.")
        else:
            yield field, _shown(old), _shown(new)


def _shown(value: object) -> str | None:
    return None if value is None else clip(json.dumps(value, ensure_ascii=False), 500)
