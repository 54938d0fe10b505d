"""Compacts the table of a tenant on PostgreSQL or MySQL whose old versions have outgrown its quota or its share."""

from dataclasses import dataclass

import structlog

from planeyard_core.control_planes.effective import quota_of
from planeyard_core.control_planes.tables import ControlPlaneRow
from planeyard_core.models.quantities import parse_quantity
from planeyard_worker.controllers.datastore.space import SpaceMonitor
from planeyard_worker.drivers.capabilities import CompactsTenants
from planeyard_worker.drivers.errors import DataStoreError

log = structlog.get_logger(__name__)

# A database takes this much for its catalog and its indexes.
_OVERHEAD = 32 * 1024**2
# kine keeps an object's last value beside its present one, and pages are not full.
_TIMES_ITS_OBJECTS = 3
_WITHOUT_QUOTA = "2Gi"


@dataclass
class SeparateHistoriesMonitor(SpaceMonitor):
    admin: CompactsTenants

    def _keep_clear(self) -> int:
        sizes = self.admin.sizes()
        used, large = sum(sizes.values()), [name for name, size in sizes.items() if size > _OVERHEAD]
        tenants = self.throttle.named(large)
        is_filling = self._is_filling(used)
        swollen = [storage for row, storage in tenants if self._is_swollen(row, sizes[row.storage_name], is_filling)]
        if not (swollen or is_filling):
            return used
        self.throttle.hold_fast_writers(None if self._is_nearly_full(used) else [storage.name for storage in swollen])
        for storage in swollen:
            try:
                self.admin.compact(storage)
            except DataStoreError as error:
                log.warning("a tenant's table was not compacted", storage=storage.name, cause=str(error))
        self._after_compaction(used := sum(self.admin.sizes().values()))
        return used

    def _is_swollen(self, plane: ControlPlaneRow, size: int, store_is_filling: bool) -> bool:
        history = size - _OVERHEAD - _TIMES_ITS_OBJECTS * (plane.storage_bytes or 0)
        return history > (0 if store_is_filling else parse_quantity(quota_of(plane) or _WITHOUT_QUOTA))
