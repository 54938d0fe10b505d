"""Reads and writes a tenant's keys behind Planeyard's back."""

from dataclasses import replace
from datetime import timedelta

from planeyard_core.control_planes.tables import IDENTITY, LEAVES
from planeyard_core.pki.certificates import Subject, issue
from planeyard_core.platform.database import utc_now


class StoredKeys:
    def __init__(self, installation, tenant):
        self._sql, self._id = installation.sql, tenant["id"]
        self._vault = installation.vault

    def read(self, purpose):
        ((sealed,),) = self._sql(
            f"SELECT sealed_{purpose.name} FROM control_plane_keys WHERE control_plane_id = %s", self._id
        )
        return self._vault.open(purpose, self._id, sealed)

    def write(self, purpose, value):
        sealed = self._vault.seal(purpose, self._id, value)
        self._sql(
            f"UPDATE control_plane_keys SET sealed_{purpose.name} = %s WHERE control_plane_id = %s", sealed, self._id
        )

    def backdate(self, days):
        """The clock cannot be moved by a year, since the servers would refuse what was issued then."""
        ca, then = self.read(IDENTITY).cas[0], utc_now() - timedelta(days=days)
        old = {name: replace(leaf, pair=issue(ca, Subject("old"), then)) for name, leaf in self.read(LEAVES).items()}
        self.write(LEAVES, old)
        return old

    def renewed_since(self, old):
        return {name for name, leaf in self.read(LEAVES).items() if leaf.pair != old[name].pair}
