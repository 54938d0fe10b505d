"""Checks that a tenant could use a datastore that the workers can: by a path from its cluster, and by its login."""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import NamedTuple
from uuid import UUID

from planeyard_core.clusters.tables import ClusterRow
from planeyard_core.datastores.connection import StoreAccess
from planeyard_core.datastores.paths import CHECKING_PATH, path_state
from planeyard_core.datastores.tables import DataStoreRow, PathRow
from planeyard_core.models.conditions import ConditionState
from planeyard_core.pki.certificates import Subject, issue
from planeyard_core.platform.database import utc_now
from planeyard_worker.drivers.admin import Admin, TenantStorage
from planeyard_worker.drivers.errors import DataStoreError
from planeyard_worker.drivers.pool import OpenDataStore

_TRUSTED_FOR, _TRY_AGAIN = timedelta(days=1), timedelta(seconds=30)


class Trial(NamedTuple):
    fault: str | None


@dataclass
class Usability:
    """Makes the checks for the time of one pass. Each is costly, so its last result stands for a while."""

    row: DataStoreRow
    paths: list[tuple[ClusterRow, PathRow]]
    clusters_in_use: set[UUID]
    trial: Trial | None = None
    """This is set if a tenant's login has been tried in this pass."""

    def check_new(self, admin: Admin, access: StoreAccess) -> ConditionState | None:
        """New settings are taken only once they are proven on some cluster, and on each whose tenants get them."""
        states = self._states()
        needed = (state for cluster, state in states.items() if cluster.id in self.clusters_in_use)
        fault = _unless_any_holds(states) or next((state for state in needed if not state.holds), None)
        return fault or self._login_fault(admin, access, is_new=True)

    def check_known(self, store: OpenDataStore) -> ConditionState | None:
        """The settings in use count as good until no cluster can use them. While a check runs, the last one stands."""
        fault = _unless_any_holds(self._states())
        if fault == CHECKING_PATH and self.row.ready:
            fault = None
        return fault or self._login_fault(store.admin, store.access, is_new=False)

    def _states(self) -> dict[ClusterRow, ConditionState]:
        """A cluster that is down or not set up has no say, unless there is no other."""
        states = {cluster: path_state(path, self.row) for cluster, path in self.paths}
        if len(states) > 1:
            states = {
                cluster: state
                if state.holds or state == CHECKING_PATH
                else state._replace(message=f"On the cluster '{cluster.name}': {state.message}")
                for cluster, state in states.items()
            }
        return {
            cluster: state for cluster, state in states.items() if cluster.is_set_up and not cluster.is_down
        } or states

    def _login_fault(self, admin: Admin, access: StoreAccess, *, is_new: bool) -> ConditionState | None:
        row, fault = self.row, self.row.trial_fault
        is_recent = row.tried_at and utc_now() - row.tried_at < (_TRY_AGAIN if fault else _TRUSTED_FOR)
        is_outdated = row.observed_generation != row.generation if fault else is_new
        if is_outdated or not is_recent:
            self.trial = Trial(fault := _try_as_tenant(admin, access, f"planeyard_trial_{row.id.hex[:12]}"))
        return ConditionState(False, "UnusableByTenants", fault) if fault else None


def _unless_any_holds(states: Mapping[ClusterRow, ConditionState]) -> ConditionState | None:
    if any(state.holds for state in states.values()):
        return None
    return CHECKING_PATH if CHECKING_PATH in states.values() else next(iter(states.values()), None)


def _try_as_tenant(admin: Admin, access: StoreAccess, name: str) -> str | None:
    certificate = issue(access.issuer, Subject(name), utc_now()) if access.issuer else access.shared
    try:
        admin.try_as_tenant(TenantStorage(name, name, secrets.token_hex(16), certificate))
    except DataStoreError as error:
        return f"A tenant's login and storage could not be made and used. {error}"
    return None
