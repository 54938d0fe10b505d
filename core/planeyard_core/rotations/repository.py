"""Starts the phases of a rotation, and stores each of their steps. The caller holds the control plane's lock.

How far a rotation has got is sealed together with the keys, so a phase that was cut short is simply asked for again.
"""

from collections.abc import Sequence

from sqlalchemy import true, update
from sqlalchemy.orm import Session

from planeyard_core.control_planes.keys import find_keys, open_identity, replace_identity, store_identity
from planeyard_core.control_planes.tables import KeysRow
from planeyard_core.credentials.repository import revoke_grants
from planeyard_core.credentials.tables import GrantRow
from planeyard_core.errors import WrongStateError
from planeyard_core.events.repository import record_about
from planeyard_core.events.schemas import EventType
from planeyard_core.operations.repository import add_warnings, newest_operation
from planeyard_core.operations.schemas import OperationKind
from planeyard_core.pki.identity import Identity, KeyTarget
from planeyard_core.pki.rotation import advanced, drop_old, finished, key_ids, sign_with_new, trust_new, without_retired
from planeyard_core.platform.database import utc_now
from planeyard_core.platform.vault import Vault
from planeyard_core.rotations.schemas import KeyRotation
from planeyard_core.tenants.tables import TenantRow
from planeyard_core.tenants.writer import queue, touch
from planeyard_core.workflows.repository import require_no_workflow, start_workflow
from planeyard_core.workflows.schemas import Stage, WorkflowKind

_WORKFLOWS = {
    KeyTarget.CA: WorkflowKind.ROTATE_CA,
    KeyTarget.SERVICE_ACCOUNT_KEY: WorkflowKind.ROTATE_SERVICE_ACCOUNT_KEY,
}
_KEYS_RETIRED = (
    "The backup's {} has been retired since, and is not trusted again. "
    "Nodes have to join anew unless they had moved to a key that the backup has too."
)


class KeyRotator:
    def __init__(self, session: Session, vault: Vault, tenant: TenantRow, target: KeyTarget) -> None:
        self._session, self._vault = session, vault
        self._tenant, self._plane, self._target = tenant, tenant.control_plane, target
        if (keys := find_keys(session, tenant.id)) is None:
            raise WrongStateError("TenantNeverReady", "The tenant has no keys yet.")
        self._keys, self._identity = keys, open_identity(keys, vault)

    def start(self) -> None:
        overlap = self._identity.overlaps.get(self._target)
        require_no_workflow(self._session, self._tenant)
        if overlap and overlap.in_use_since:
            message = f"The rotation of the tenant's {self._target} has been started. Complete it before the next."
            raise WrongStateError("RotationUnderWay", message)
        if overlap is None:
            self._store(trust_new(self._identity, self._target, utc_now()))
        self._begin(Stage.SWITCHING if overlap and overlap.is_switched else Stage.TRUSTING)

    def complete(self, *, force: bool) -> None:
        overlap = self._identity.overlaps.get(self._target)
        require_no_workflow(self._session, self._tenant)
        if not (overlap and overlap.in_use_since):
            cause = "has not finished starting. Start it again" if overlap else "has not been started"
            raise WrongStateError("RotationNotStarted", f"The rotation of the tenant's {self._target} {cause}.")
        cut_off = None if overlap.is_ending else self._nodes_cut_off()
        if cut_off and not force:
            raise WrongStateError("NodesNotMoved", f"{cut_off} Move them over first, or complete it with force.")
        self._store(advanced(self._identity, self._target, is_ending=True))
        self._begin(Stage.PREPARING, [cut_off] if cut_off else [])

    def switch(self) -> None:
        self._store(sign_with_new(self._identity, self._target))
        if self._target == KeyTarget.CA:
            issued = update(GrantRow).filter_by(tenant_id=self._tenant.id, unbound_at=None)
            self._session.execute(issued.values(is_from_old_ca=True))

    def note_in_use(self) -> None:
        self._store(advanced(self._identity, self._target, in_use_since=utc_now()))
        record_about(self._session, self._tenant, EventType.TENANT_ROTATION_STARTED, {"target": self._target})

    def drop(self) -> None:
        self._plane.retired_keys = [*self._plane.retired_keys, *key_ids(self._identity, self._target)[1:]]
        self._plane.has_retired_keys_inside = True
        self._store(drop_old(self._identity, self._target))
        if self._target == KeyTarget.CA:
            revoke_grants(self._session, self._tenant, GrantRow.is_from_old_ca)

    def note_dropped(self) -> None:
        self._store(finished(self._identity, self._target))
        record_about(self._session, self._tenant, EventType.TENANT_ROTATION_COMPLETED, {"target": self._target})

    def _begin(self, stage: Stage, warnings: Sequence[str] = ()) -> None:
        touch(self._tenant)
        queue(self._session, self._tenant, OperationKind.ROTATE, warnings, self._target)
        start_workflow(self._session, self._tenant, _WORKFLOWS[self._target], stage)
        newest_operation(self._session, self._tenant).stage = stage

    def _nodes_cut_off(self) -> str | None:
        """Says which nodes completing would cut off. Nodes that nobody has looked at are not taken to be safe."""
        seen = next((KeyRotation(**one) for one in self._plane.key_rotations if one["target"] == self._target), None)
        if seen is None or seen.node_count is None:
            return "Nodes may depend on the old key, since the tenant has not run since the rotation started."
        names = ", ".join(seen.nodes[:5]) + (", ..." if seen.node_count > 5 else "")
        return (
            f"At the last look, {seen.node_count} node(s) depended on the old key: {names}."
            if seen.node_count
            else None
        )

    def _store(self, identity: Identity) -> None:
        self._identity = identity
        replace_identity(self._keys, self._vault, identity)


def recover_keys(session: Session, vault: Vault, tenant: TenantRow, saved: Identity) -> KeysRow:
    """Gives a tenant that was erased the keys of its backup, but for those that have been retired since."""
    identity = without_retired(saved, tenant.control_plane.retired_keys, utc_now())
    for target in KeyTarget:
        if key_ids(identity, target) != key_ids(saved, target):
            add_warnings(session, tenant, [_KEYS_RETIRED.format(target)])
    if identity.cas != saved.cas:
        revoke_grants(session, tenant, true())
    return store_identity(session, vault, tenant.id, identity)
