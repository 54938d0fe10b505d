"""What the front ends call. A service method owns its transaction and has committed when it returns."""

from collections.abc import Sequence
from ipaddress import IPv4Network, IPv6Network

from planeyard_core.services.api_keys import ApiKeyService
from planeyard_core.services.backups import BackupService
from planeyard_core.services.clusters import ClusterService
from planeyard_core.services.credentials import CredentialService
from planeyard_core.services.datastores import DataStoreService
from planeyard_core.services.deletions import DeletionService
from planeyard_core.services.events import EventService
from planeyard_core.services.fleet import FleetService
from planeyard_core.services.join_tokens import JoinTokenService
from planeyard_core.services.manifests import ManifestService
from planeyard_core.services.operations import OperationService
from planeyard_core.services.plans import PlanService
from planeyard_core.services.projects import ProjectService
from planeyard_core.services.sessions import SessionService
from planeyard_core.services.tenants import TenantService
from planeyard_core.services.upkeep import UpkeepService
from planeyard_core.services.usage import UsageService
from planeyard_core.services.versions import VersionService
from planeyard_core.services.webhooks import WebhookService
from planeyard_core.store.changes import ChangeFeed
from planeyard_core.store.database import Database
from planeyard_core.store.schema import require_current_schema
from planeyard_core.store.vault import Vault


class Services:
    def __init__(
        self, database: Database, vault: Vault, webhook_ranges: Sequence[IPv4Network | IPv6Network] = ()
    ) -> None:
        self._database = database
        self.changes = ChangeFeed(database)
        self.api_keys = ApiKeyService(database, vault)
        self.sessions = SessionService(database, vault)
        self.clusters = ClusterService(database, vault)
        self.fleet = FleetService(database, vault)
        self.projects = ProjectService(database, vault)
        self.plans = PlanService(database, vault)
        self.events = EventService(database, vault)
        self.webhooks = WebhookService(database, vault, webhook_ranges)
        self.usage = UsageService(database, vault)
        self.tenants = TenantService(database, vault)
        self.deletions = DeletionService(database, vault)
        self.upkeep = UpkeepService(database, vault)
        self.backups = BackupService(database, vault)
        self.versions = VersionService(database, vault)
        self.manifests = ManifestService(database, vault)
        self.datastores = DataStoreService(database, vault, self.changes)
        self.operations = OperationService(database, vault, self.changes)
        self.credentials = CredentialService(database, vault, self.changes)
        self.join_tokens = JoinTokenService(database, vault, self.changes)

    def require_ready(self) -> None:
        """PostgreSQL is all that the API needs."""
        require_current_schema(self._database)
