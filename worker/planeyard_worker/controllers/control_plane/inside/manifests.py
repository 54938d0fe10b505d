"""Applies a plan's manifests inside a tenant, heals them, and prunes what the plan no longer has.

No object holds up another: one that has failed is tried again only after all the rest.
"""

import random
import time
from collections.abc import Callable, Collection, Sequence
from datetime import timedelta
from functools import lru_cache, partial
from uuid import UUID

from planeyard_core.models.base import Document, clip
from planeyard_core.models.conditions import ConditionState
from planeyard_core.models.merge import at_path
from planeyard_core.plans.manifests import Mode, objects_in
from planeyard_core.plans.repository import open_manifests
from planeyard_worker.controllers.control_plane.inside.connection import TenantApi, connect
from planeyard_worker.controllers.control_plane.inside.faults import explain
from planeyard_worker.controllers.control_plane.inside.inventory import fingerprint
from planeyard_worker.controllers.control_plane.inside.manifest_record import (
    Fault,
    healed_objects,
    read_record,
    state_of,
    write_record,
)
from planeyard_worker.controllers.control_plane.inside.planned_objects import NoSuchKindError, PlannedObjects
from planeyard_worker.controllers.control_plane.state import LOOK_AGAIN, MANIFESTS_PENDING, Pass
from planeyard_worker.kube import kinds
from planeyard_worker.kube.applier import Applier
from planeyard_worker.kube.client import KubeClient
from planeyard_worker.kube.errors import KubeError, NotOursError, RefusedError
from planeyard_worker.render.tenant_objects.planned import PlannedObject, render_planned, values_of
from planeyard_worker.runtime.context import Context
from planeyard_worker.runtime.result import DONE, Result

# The rest is left to the next pass.
_WRITING_SECONDS = 4
_SOON, _AFTER_A_REFUSAL = Result(again_in=timedelta(seconds=2)), Result(again_in=timedelta(seconds=30))
_TRIES_WHILE_PASSING = 40
_PENDING = ConditionState(False, MANIFESTS_PENDING, "The plan's manifests are being applied.")
_APPLIED = ConditionState(True, "Applied", "The plan's manifests are in place.")


def reconcile_manifests(current: Pass, api: TenantApi) -> Result:
    plane, inside = current.plane, current.observed.inside
    if not (plane.plan_manifests_id or plane.has_manifest_record):
        return DONE
    planned = _parsed(current.context, plane.plan_manifests_id) if plane.plan_manifests_id else []
    wanted = render_planned(planned, values_of(current.blueprint, current.addresses))
    if not plane.has_manifest_record:
        current.note(has_manifest_record=True)
    try:
        with connect(current, api) as client:
            our_paths = {kinds.path_of(ours) for ours in inside.objects or ()}
            run = _Run(client, wanted, our_paths, partial(explain, current, api))
            run.reconcile()
        # The first client's time may have run out.
        if run.record != run.stored:
            with connect(current, api) as client:
                write_record(Applier(client), run.record)
    except KubeError as error:
        message = f"The plan's manifests cannot be applied. {explain(current, api, error)}"
        inside.manifests = ConditionState(False, "ManifestRefused", message)
        return _AFTER_A_REFUSAL
    noted = {"healed_kinds": run.record.healed_kinds, "has_manifest_record": bool(wanted or run.record.applied)}
    if any(getattr(plane, column) != value for column, value in noted.items()):
        current.note(**noted)
    # Only objects that needed no repair are ones that patrols may compare with.
    is_at_rest = inside.fingerprint and not (run.has_written or run.is_pending)
    inside.fingerprint = f"{inside.fingerprint}{run.fingerprint}" if is_at_rest else None
    if run.is_pending:
        inside.manifests = _PENDING
        return LOOK_AGAIN if current.is_operation_under_way else _SOON
    if faults := list(run.record.faults.values()):
        more = f" {len(faults) - 1} more object(s) have a fault." if len(faults) > 1 else ""
        inside.manifests = ConditionState(False, faults[0].reason, faults[0].message + more)
        return _AFTER_A_REFUSAL
    inside.manifests = _APPLIED if wanted else None
    return DONE


# Reading a CNI's YAML takes longer than all the rest of a pass, and the tenants of a plan have the same.
@lru_cache(maxsize=8)
def _parsed(context: Context, manifests_id: UUID) -> list[tuple[Mode, Document]]:
    with context.database.transaction() as session:
        manifests = open_manifests(session, context.vault, manifests_id)
    return [(one.mode, item) for name, one in sorted(manifests.items()) for item in objects_in(name, one)]


class _Run:
    def __init__(
        self,
        client: KubeClient,
        wanted: Sequence[PlannedObject],
        our_paths: Collection[str],
        cause_of: Callable[[KubeError], str],
    ) -> None:
        self._cause_of = cause_of
        self._objects, self._wanted = PlannedObjects(client, our_paths), {one.identity: one for one in wanted}
        self.stored = read_record(Applier(client))
        self.record = self.stored.model_copy(deep=True)
        self._present = healed_objects(client, self.stored.healed_kinds)
        self.fingerprint = fingerprint(self._present) if self.stored.healed_kinds else ""
        self.has_written = self.is_pending = False

    def reconcile(self) -> None:
        deadline, record = time.monotonic() + _WRITING_SECONDS, self.record
        due = [identity for identity, one in self._wanted.items() if not self._is_in_place(one)]
        # A CRD is recorded before its resources, so this order removes them first.
        due += [identity for identity in reversed(record.applied) if identity not in self._wanted]
        record.faults = {
            identity: fault
            for identity in due
            if (fault := record.faults.get(identity)) and fault.digest == self._digest(identity)
        }
        # Some refusals are slow, and in a fixed order the same ones would always use up the time.
        retries = random.sample(list(record.faults), len(record.faults))
        for identity in (*(identity for identity in due if identity not in record.faults), *retries):
            if time.monotonic() < deadline:
                self._try(identity)
            elif identity not in record.faults:
                self.is_pending = True
        self.is_pending |= any(fault.tries_left for fault in record.faults.values())

    def _digest(self, identity: str) -> str | None:
        return self._wanted[identity].digest if identity in self._wanted else None

    def _is_in_place(self, wanted: PlannedObject) -> bool:
        if (applied := self.record.applied.get(wanted.identity)) is None or applied.mode != wanted.mode:
            return False
        if wanted.mode == "once":
            # A clone has the record of its original, whose endpoint and id are not its own.
            return applied.values == wanted.values
        live = self._present.get(applied.path)
        return live is not None and (applied.digest, applied.state) == (wanted.digest, state_of(live))

    def _try(self, identity: str) -> None:
        applied, faults = self.record.applied, self.record.faults
        try:
            if wanted := self._wanted.get(identity):
                applied[identity] = self._objects.apply(wanted, applied.get(identity))
            else:
                # The same object can have a new identity, as when a manifest comes to name the namespace `default`.
                if sum(one.path == applied[identity].path for one in applied.values()) == 1:
                    self._objects.prune(applied[identity])
                del applied[identity]
        except KubeError as error:
            faults[identity] = self._fault(identity, error)
        else:
            faults.pop(identity, None)
            self.has_written = True

    def _fault(self, identity: str, error: KubeError) -> Fault:
        digest, earlier, subject = (
            self._digest(identity),
            self.record.faults.get(identity),
            f"plan's {clip(identity, 700)}",
        )
        if isinstance(error, NotOursError):
            message = f"The {subject} is there already, as someone else's."
            return Fault(digest=digest, reason="ManifestNameTaken", message=message, tries_left=0)
        tries = (earlier.tries_left - 1 if earlier else _TRIES_WHILE_PASSING) if self._may_pass(identity, error) else 0
        message = f"The tenant does not take the {subject}. {self._cause_of(error)}"
        return Fault(digest=digest, reason="ManifestRefused", message=message, tries_left=max(tries, 0))

    def _may_pass(self, identity: str, error: KubeError) -> bool:
        """A kind is served a moment after its CRD was made, and a conflict comes from a controller's write."""
        if not isinstance(error, NoSuchKindError):
            return isinstance(error, RefusedError) and error.status == 409
        manifest = self._wanted[identity].manifest
        crds = (one.manifest for one in self._wanted.values() if one.manifest["kind"] == kinds.CRD.name)
        its_kind = (manifest["apiVersion"].partition("/")[0], manifest["kind"])
        return any((at_path(crd, "spec.group"), at_path(crd, "spec.names.kind")) == its_kind for crd in crds)
