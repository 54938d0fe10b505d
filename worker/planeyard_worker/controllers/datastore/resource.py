"""Reads and reports to the DataStore resource of a datastore's name. One applied with kubectl owns the spec."""

from contextlib import suppress

from planeyard_core.control_planes.by_datastore import resource_names
from planeyard_core.datastores.overriding import count_overriding
from planeyard_core.datastores.repository import forget_datastore, get_datastore, register_datastore, set_spec
from planeyard_core.datastores.schemas import DataStoreResourceStatus
from planeyard_core.datastores.spec import DataStoreSpec
from planeyard_core.datastores.tables import DataStoreRow
from planeyard_core.errors import InvalidError, WrongStateError
from planeyard_core.manifests.resources import causes_of
from planeyard_core.models.base import Document
from planeyard_core.models.conditions import READY, VERSION_SAFE, Condition, ConditionState, update_conditions
from planeyard_core.models.documents import checked
from planeyard_core.models.merge import at_path
from planeyard_core.platform.database import utc_now
from planeyard_core.platform.vault import Vault
from planeyard_core.spec.resource import GROUP, is_paused
from planeyard_core.tenants.schemas import ManagedBy
from planeyard_worker.kube.applier import Applier
from planeyard_worker.kube.crds import Crds
from planeyard_worker.kube.errors import KubeError
from planeyard_worker.kube.identity import ClusterIdentity
from planeyard_worker.kube.kinds import DATASTORE
from planeyard_worker.runtime.lease import Lease

VALIDATION = f"{GROUP}/DataStoreValidation"

_DELETION = f"{GROUP}/DataStoreAllowedDeletion"
_FINALIZER = f"{GROUP}/TenantControlPlane"
_MAX_LISTED = 5000
_STILL_USED = ConditionState(False, "DataStoreStillUsed", "It has tenants.")
_UNUSED = ConditionState(True, "DataStoreUnused", "It has no tenants.")
_CLASH = ConditionState(
    False, "NameTaken", "A datastore made through the API has this name. Give the resource another."
)


class StoreResource:
    def __init__(self, lease: Lease, cluster: Applier, crds: Crds, identity: ClusterIdentity, vault: Vault) -> None:
        self._lease = lease
        self._cluster = cluster
        self._crds = crds
        self._identity = identity
        self._vault = vault
        self._live: Document | None = None
        self._is_known = False
        self.fault: ConditionState | None = None
        """Says why the resource's spec was refused."""

    def follow(self) -> None:
        """Brings the row up to date with the resource, unless that is paused or cannot be read."""
        store_id = self._lease.claim.subject_id
        with self._lease.transaction() as session:
            row = get_datastore(session, store_id)
        with suppress(KubeError, WrongStateError):
            self._live = (
                self._cluster.get(DATASTORE.path(None, row.name)) if self._crds.is_installed(DATASTORE) else None
            )
            if self._live is None and row.managed_by == ManagedBy.KUBERNETES:
                self._identity.require(afresh=True)
            self._is_known = True
        if self._live and is_paused(self._live) and not row.deleted_at:
            self._live = None
            return
        if row.managed_by == ManagedBy.API or row.deleted_at or not self._is_known:
            return
        with self._lease.transaction() as session:
            row = get_datastore(session, store_id)
            row.leaving = self._live is None or "deletionTimestamp" in self._live["metadata"]
            if row.leaving and not (row.tenants or count_overriding(session, row.id)):
                forget_datastore(session, row)
            elif self._live:
                try:
                    set_spec(
                        session, self._vault, row, DataStoreSpec.parse(checked(self._live["spec"], "spec"), "spec")
                    )
                except InvalidError as error:
                    self.fault = ConditionState(False, "InvalidSpec", causes_of(error))

    def report(self, row: DataStoreRow) -> None:
        if self._live is None:
            return
        live, states, used_by = self._live, {READY: _CLASH}, []
        # The next check tries again.
        with suppress(KubeError):
            if row.managed_by == ManagedBy.KUBERNETES:
                if not row.leaving and _FINALIZER not in _finalizers(live):
                    live = self._with_finalizers(live, [*_finalizers(live), _FINALIZER])
                states = {
                    c["type"]: ConditionState(c["status"] == "True", c["reason"], c["message"]) for c in row.conditions
                }
                used_by = self._used_by(row)
                states[_DELETION] = _STILL_USED if row.tenants or used_by else _UNUSED
            earlier = [Condition.model_validate(entry) for entry in at_path(live, "status.conditions") or ()]
            earlier = [condition for condition in earlier if condition.type != VERSION_SAFE or VERSION_SAFE in states]
            status = DataStoreResourceStatus(
                ready=row.ready and row.managed_by == ManagedBy.KUBERNETES,
                observed_generation=live["metadata"]["generation"],
                used_by=used_by,
                conditions=update_conditions(earlier, states, utc_now()),
            )
            self._cluster.replace(live, "status", status.document())

    def release(self, row: DataStoreRow) -> bool:
        """Frees the resource of a store that has been deleted. Returns whether nothing is left to do."""
        live = self._live
        if live and "deletionTimestamp" not in live["metadata"]:
            # This is a new resource that was waiting for the name to be free.
            with self._lease.transaction() as session:
                register_datastore(session, row.name)
        elif live and _FINALIZER in _finalizers(live) and row.managed_by == ManagedBy.KUBERNETES:
            try:
                self._with_finalizers(live, [name for name in _finalizers(live) if name != _FINALIZER])
            except KubeError:
                return False
        return self._is_known

    def _with_finalizers(self, live: Document, finalizers: list[str]) -> Document:
        return self._cluster.replace(live, "metadata", live["metadata"] | {"finalizers": finalizers})

    def _used_by(self, row: DataStoreRow) -> list[str]:
        with self._lease.transaction() as session:
            return resource_names(session, row.id, _MAX_LISTED)


def _finalizers(live: Document) -> list[str]:
    return list(live["metadata"].get("finalizers", ()))
