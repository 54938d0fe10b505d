"""Applies a plan's manifests inside a tenant, heals them, and prunes what the plan no longer has."""

import time
from collections.abc import Collection, Sequence
from datetime import timedelta
from functools import lru_cache, partial
from uuid import UUID

from planeyard_core.models.base import Document
from planeyard_core.models.conditions import ConditionState
from planeyard_core.models.merge import at_path, merge
from planeyard_core.plans.manifests import Mode, objects_in
from planeyard_core.plans.repository import open_manifests
from planeyard_worker.controllers.control_plane.inside.connection import TenantApi, connect
from planeyard_worker.controllers.control_plane.inside.inventory import Inventory, fingerprint
from planeyard_worker.controllers.control_plane.inside.manifest_record import (
    Applied,
    Record,
    healed_kinds,
    healed_objects,
    read_record,
    state_of,
    write_record,
)
from planeyard_worker.controllers.control_plane.state import LOOK_AGAIN, MANIFESTS_PENDING, Pass
from planeyard_worker.kube import kinds
from planeyard_worker.kube.applier import Applier
from planeyard_worker.kube.client import KubeClient
from planeyard_worker.kube.discovery import Discovery
from planeyard_worker.kube.errors import KubeError, NotOursError, RefusedError
from planeyard_worker.kube.kinds import Kind
from planeyard_worker.render.tenant_objects.planned import MANIFEST_LABEL, PlannedObject, render_planned, values_of
from planeyard_worker.runtime.context import Context
from planeyard_worker.runtime.result import DONE, Result

# The rest is left to the next pass, so that there is time to store the record.
_WRITING_SECONDS = 5
_AFTER_A_REFUSAL = timedelta(seconds=30)
# Removing one of these would take the owner's data along.
_HOLD_DATA = ("Namespace", "PersistentVolume", "PersistentVolumeClaim")
_PENDING = ConditionState(False, MANIFESTS_PENDING, "The plan's manifests are being applied.")
_APPLIED = ConditionState(True, "Applied", "The plan's manifests are in place.")


def reconcile_manifests(current: Pass, api: TenantApi) -> Result:
    plane, inside = current.plane, current.observed.inside
    has_record = plane.has_manifest_record
    if not (plane.plan_manifests_id or has_record):
        return DONE
    wanted = render_planned(_planned(current), values_of(current.blueprint, current.addresses))
    if not has_record:
        current.note(has_manifest_record=True)
    try:
        with connect(current, api) as client:
            run = _Run(client, wanted, {kinds.path_of(ours) for ours in inside.objects or ()})
            run.reconcile()
    except KubeError as error:
        inside.manifests = ConditionState(False, "ManifestRefused", f"The plan's manifests cannot be applied: {error}")
        return Result(again_in=_AFTER_A_REFUSAL)
    noted = {"healed_kinds": healed_kinds(run.record), "has_manifest_record": bool(wanted or run.record)}
    if any(getattr(plane, column) != value for column, value in noted.items()):
        current.note(**noted)
    # Only objects that needed no repair are ones that patrols may compare with.
    is_at_rest = inside.fingerprint and not (run.has_written or run.is_pending)
    inside.fingerprint = f"{inside.fingerprint}{run.fingerprint}" if is_at_rest else None
    if run.is_pending:
        inside.manifests = _PENDING
        return LOOK_AGAIN if current.is_operation_under_way else Result(again_in=timedelta(seconds=2))
    if run.faults:
        reason, first = run.faults[0]
        more = f" {len(run.faults) - 1} more object(s) have a fault." if len(run.faults) > 1 else ""
        inside.manifests = ConditionState(False, reason, first + more)
        return Result(again_in=_AFTER_A_REFUSAL)
    inside.manifests = _APPLIED if wanted else None
    return DONE


def _planned(current: Pass) -> list[tuple[Mode, Document]]:
    manifests_id = current.plane.plan_manifests_id
    return _parsed(current.context, manifests_id) if manifests_id else []


# Reading a CNI's YAML takes longer than all the rest of a pass, and the tenants of a plan have the same.
@lru_cache(maxsize=8)
def _parsed(context: Context, manifests_id: UUID) -> list[tuple[Mode, Document]]:
    with context.database.transaction() as session:
        manifests = open_manifests(session, context.vault, manifests_id)
    return [(one.mode, item) for name, one in sorted(manifests.items()) for item in objects_in(name, one)]


class _Run:
    def __init__(self, client: KubeClient, wanted: Sequence[PlannedObject], our_paths: Collection[str]) -> None:
        self._client, self._inside, self._discovery = client, Applier(client), Discovery(client)
        self._wanted, self._our_paths = wanted, our_paths
        self.record: Record = {}
        self.faults: list[tuple[str, str]] = []
        self.has_written = self.is_pending = False
        self.fingerprint = ""

    def reconcile(self) -> None:
        stored = read_record(self._inside)
        self.record, deadline = dict(stored), time.monotonic() + _WRITING_SECONDS
        present = healed_objects(self._client, of_kinds := healed_kinds(stored))
        self.fingerprint = fingerprint(present) if of_kinds else ""
        steps = {one.identity: partial(self._apply, one) for one in self._wanted if not self._is_in_place(one, present)}
        kept = {one.identity for one in self._wanted}
        # A CRD is recorded before its resources, so this order removes them first.
        steps |= {identity: partial(self._prune, identity) for identity in reversed(stored) if identity not in kept}
        for identity, step in steps.items():
            if time.monotonic() > deadline:
                self.is_pending = True
                break
            try:
                step()
            except NotOursError:
                self.faults.append(("ManifestNameTaken", f"The plan's {identity} is there already, as someone else's."))
            except RefusedError as error:
                self.faults.append(("ManifestRefused", f"The tenant refuses the plan's {identity}: {error}"))
        if self.record != stored:
            write_record(self._inside, self.record)

    def _is_in_place(self, wanted: PlannedObject, present: Inventory) -> bool:
        if (applied := self.record.get(wanted.identity)) is None or applied.mode != wanted.mode:
            return False
        live = present.get(applied.path)
        return wanted.mode == "once" or (
            live is not None and (applied.digest, applied.state) == (wanted.digest, state_of(live))
        )

    def _apply(self, wanted: PlannedObject) -> None:
        if (place := self._discovery.locate(wanted.manifest)) is None:
            self._await_kind(wanted)
            return
        kind, namespace = place
        path = kind.path(namespace, name := wanted.manifest["metadata"]["name"])
        live = self._inside.get(path)
        is_others = live and not (_is_planned(live) or wanted.identity in self.record or kind == kinds.NAMESPACE)
        if is_others or path in self._our_paths:
            raise NotOursError(path)
        if live and "deletionTimestamp" in live["metadata"]:
            raise RefusedError(409, "it is being deleted, and is made again once it has gone")
        manifest = wanted.manifest | {"metadata": merge(wanted.manifest["metadata"], {"namespace": namespace})}
        try:
            live = self._inside.apply_at(path, manifest, live)
        except RefusedError as error:
            if error.status == 409:
                # A controller has written the object's status since it was read.
                self.is_pending = True
                return
            if not (live and error.is_about_immutable_field) or kind.name in (*_HOLD_DATA, kinds.CRD.name):
                raise
            self._inside.delete(live, path=path)
            live = self._inside.apply_at(path, manifest, None)
        self.record[wanted.identity] = Applied(kind, namespace, name, wanted.mode, wanted.digest, state_of(live))
        self.has_written = True

    def _await_kind(self, wanted: PlannedObject) -> None:
        """A kind is served a moment after its CRD was made."""
        version, kind = wanted.manifest["apiVersion"], wanted.manifest["kind"]
        is_coming = any(
            crd.identity in self.record and _defines(crd.manifest, version, kind) and not self._was_refused(crd)
            for crd in self._wanted
        )
        if not is_coming:
            raise RefusedError(404, f"it has no kind {kind} in {version}")
        self.is_pending = True

    def _was_refused(self, crd: PlannedObject) -> bool:
        live = self._inside.get(self.record[crd.identity].path)
        conditions = at_path(live, "status.conditions") or ()
        is_rejected = any((one["type"], one["status"]) == ("NamesAccepted", "False") for one in conditions)
        return live is None or is_rejected or self.record[crd.identity].digest != crd.digest

    def _prune(self, identity: str) -> None:
        applied = self.record[identity]
        # The same object can have a new identity, as when a manifest comes to name the namespace `default`.
        is_still_wanted = any(one.path == applied.path for key, one in self.record.items() if key != identity)
        if not is_still_wanted and (live := self._inside.get(applied.path)) and self._may_remove(applied, live):
            self._inside.delete(live, path=applied.path)
        del self.record[identity]
        self.has_written = True

    def _may_remove(self, applied: Applied, live: Document) -> bool:
        is_owners = not _is_planned(live) or (applied.mode == "once" and state_of(live) != applied.state)
        if is_owners or applied.kind.name in _HOLD_DATA:
            return False
        if applied.kind.name != kinds.CRD.name:
            return True
        spec = live["spec"]
        served = (f"{spec['group']}/{one['name']}" for one in spec["versions"] if one["served"])
        kind = next((Kind(version, "", spec["names"]["plural"]) for version in served), None)
        return kind is not None and next(self._client.all_metadata(kind, page_size=1), None) is None


def _is_planned(live: Document) -> bool:
    return MANIFEST_LABEL in live["metadata"].get("labels", {})


def _defines(crd: Document, api_version: str, kind: str) -> bool:
    versions = at_path(crd, "spec.versions") if crd["kind"] == kinds.CRD.name else ()
    served = (f"{at_path(crd, 'spec.group')}/{one['name']}" for one in versions if one["served"])
    return at_path(crd, "spec.names.kind") == kind and api_version in served
