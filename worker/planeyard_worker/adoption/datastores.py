"""Tries the datastores that the cluster's tenants are on, and has the workers take up those that are resources."""

import time
from collections.abc import Iterator, Mapping

from planeyard_core.admission.trials import try_datastore
from planeyard_core.datastores.connection import StoreAccess, access_of
from planeyard_core.datastores.paths import CHECKING_PATH
from planeyard_core.datastores.repository import available_datastores, living_datastores, register_datastore
from planeyard_core.datastores.spec import DataStoreSpec, datastore_faults
from planeyard_core.datastores.tables import DATASTORE_ACCESS
from planeyard_core.errors import InvalidError
from planeyard_core.manifests.resources import causes_of
from planeyard_core.models.conditions import READY
from planeyard_core.models.documents import checked
from planeyard_core.platform.database import Database, Session
from planeyard_core.platform.vault import Vault
from planeyard_core.tenants.schemas import ManagedBy
from planeyard_worker.adoption.report import Line, ObstacleError, obstacle
from planeyard_worker.controllers.datastore.values import read_values
from planeyard_worker.drivers.admin import Admin
from planeyard_worker.drivers.capabilities import TakesOverrides
from planeyard_worker.drivers.errors import DataStoreError
from planeyard_worker.drivers.registry import new_admin
from planeyard_worker.drivers.split import SplitAdmin
from planeyard_worker.kube import kinds
from planeyard_worker.kube.applier import Applier
from planeyard_worker.kube.client import KubeClient

_WAIT_SECONDS, _LOOK_EVERY_SECONDS = 90, 0.1


class DataStores:
    """Has an admin for each datastore that works, and the cause for each that does not."""

    def __init__(self, client: KubeClient, database: Database, vault: Vault) -> None:
        self._database, self._cluster = database, Applier(client)
        self.resources = {live["metadata"]["name"]: live for live in client.items(kinds.DATASTORE, None, "")}
        self.faults: dict[str, str] = {}
        self._open: dict[str, tuple[Admin, StoreAccess]] = {}
        with database.transaction() as session:
            rows = available_datastores(session)
        self._new = [name for name in self.resources if name not in rows or rows[name].sealed_access is None]
        for name, row in rows.items():
            if row.managed_by == ManagedBy.API and name in self.resources:
                self.faults[name] = "A datastore made through the API has its name. Delete that one."
            elif row.sealed_access:
                access = vault.open(DATASTORE_ACCESS, row.id, row.sealed_access)
                self._open[name] = new_admin(access), access
        for name in set(self._new) - self.faults.keys():
            self._try(name)

    def _try(self, name: str) -> None:
        try:
            spec = DataStoreSpec.parse(checked(self.resources[name]["spec"], "spec"), "spec")
            if faults := list(datastore_faults(spec)):
                raise InvalidError.of(faults)
            admin = new_admin(access := access_of(spec, read_values(self._cluster, spec)))
            admin.check()
        except InvalidError as error:
            self.faults[name] = causes_of(error)
        except DataStoreError as error:
            self.faults[name] = str(error)
        else:
            self._open[name] = admin, access

    def admin_for(self, name: str, overrides: Mapping[str, str]) -> tuple[Admin, StoreAccess]:
        for needed in (name, *overrides.values()):
            if needed in self.faults:
                raise ObstacleError(f"Its datastore '{needed}' cannot be used. {self.faults[needed]}")
            if needed not in self._open:
                raise ObstacleError(f"There is no datastore '{needed}'. Add it, and wait until it is ready.")
        admin, access = self._open[name]
        if not overrides:
            return admin, access
        others = {
            resource: one
            for resource, store in overrides.items()
            if isinstance(one := self._open[store][0], TakesOverrides)
        }
        if not isinstance(admin, TakesOverrides) or len(others) < len(overrides):
            raise ObstacleError("It has dataStoreOverrides, and not all of its datastores are etcd.")
        return SplitAdmin(admin, others), access

    def try_rows(self, session: Session, vault: Vault) -> None:
        """Gives a dry run's transaction the rows that the workers would make."""
        for name in set(self._new) - self.faults.keys():
            try_datastore(session, vault, self.resources[name])

    def await_workers(self) -> None:
        """Their check takes longer than ours, since it tries a tenant's login, and the way from a pod."""
        waiting, deadline = set(self._new) - self.faults.keys(), time.monotonic() + _WAIT_SECONDS
        with self._database.transaction() as session:
            for name in sorted(self.resources):
                register_datastore(session, name)
        while waiting:
            time.sleep(_LOOK_EVERY_SECONDS)
            with self._database.transaction() as session:
                rows = {row.name: row for row in session.scalars(living_datastores()) if row.name in waiting}
            for name, row in rows.items():
                ready = next(one for one in row.conditions if one["type"] == READY)
                if row.ready or ready["reason"] not in ("Queued", CHECKING_PATH.reason) or time.monotonic() > deadline:
                    waiting.remove(name)
                    self.faults |= {} if row.ready else {name: ready["message"]}
            waiting &= rows.keys()

    def lines(self, *, dry_run: bool) -> Iterator[Line]:
        for name in sorted(self.resources):
            if name in self.faults:
                yield obstacle(f"datastore {name}", self.faults[name])
            else:
                outcome = "is Planeyard's" if name not in self._new else "would be adopted" if dry_run else "adopted"
                yield Line(f"datastore {name}", outcome)
