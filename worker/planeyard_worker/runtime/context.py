"""The settings and the clients that all controllers of a worker process share."""

from contextlib import suppress
from datetime import timedelta

from planeyard_core.errors import UnavailableError
from planeyard_core.master_keys import require_keys_of_backups
from planeyard_core.monitoring import Watchdog
from planeyard_core.platform.database import Database
from planeyard_core.platform.schema_version import require_current_schema
from planeyard_core.platform.vault import Vault
from planeyard_core.settings import WorkerSettings
from planeyard_worker.drivers.pool import DataStorePool
from planeyard_worker.kube.clusters import Clusters


class Context:
    def __init__(self, settings: WorkerSettings) -> None:
        self.settings = settings
        self.watchdog = Watchdog()
        self.database = Database(settings.database_url.get_secret_value(), pool_size=settings.worker_threads + 2)
        self.vault = Vault(settings.master_keys.get_secret_value())
        # A worker may start before its database is there.
        with suppress(UnavailableError):
            require_current_schema(self.database)
            require_keys_of_backups(self.database, self.vault)
        self.clusters = Clusters(settings.kubeconfig, self.database, self.vault)
        self.datastores = DataStorePool(self.vault, self.database)

    @property
    def operation_deadline(self) -> timedelta:
        return timedelta(seconds=self.settings.operation_deadline_seconds)
