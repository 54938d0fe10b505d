"""Gathers the services of all features. REST, gRPC and the dashboard call nothing else."""

from collections.abc import Sequence
from ipaddress import IPv4Network, IPv6Network

from planeyard_core.access.draft_service import DraftService
from planeyard_core.access.service import ApiKeyService
from planeyard_core.access.session_service import SessionService
from planeyard_core.backups.service import BackupService
from planeyard_core.clusters.service import ClusterService
from planeyard_core.credentials.service import CredentialService, JoinTokenService
from planeyard_core.datastores.service import DataStoreService
from planeyard_core.events.service import EventService
from planeyard_core.fleet.service import FleetService
from planeyard_core.inspections.service import InspectionService
from planeyard_core.manifests.service import ManifestService
from planeyard_core.operations.service import OperationService
from planeyard_core.plans.service import PlanService
from planeyard_core.platform.changes import ChangeFeed
from planeyard_core.platform.database import Database
from planeyard_core.platform.schema_version import require_current_schema
from planeyard_core.platform.vault import Vault
from planeyard_core.projects.service import ProjectService
from planeyard_core.rollouts.service import RolloutService
from planeyard_core.tenants.deletion_service import DeletionService
from planeyard_core.tenants.maintenance_service import MaintenanceService
from planeyard_core.tenants.service import TenantService
from planeyard_core.usage.service import UsageService
from planeyard_core.versions.service import VersionService
from planeyard_core.webhooks.service import WebhookService


class Services:
    def __init__(
        self, database: Database, vault: Vault, webhook_ranges: Sequence[IPv4Network | IPv6Network] = ()
    ) -> None:
        self._database = database
        self.changes = ChangeFeed(database)
        self.api_keys = ApiKeyService(database, vault)
        self.sessions = SessionService(database, vault)
        self.drafts = DraftService(database, vault)
        self.clusters = ClusterService(database, vault)
        self.fleet = FleetService(database, vault)
        self.rollouts = RolloutService(database, vault, self.changes)
        self.projects = ProjectService(database, vault)
        self.plans = PlanService(database, vault)
        self.events = EventService(database, vault)
        self.webhooks = WebhookService(database, vault, webhook_ranges)
        self.usage = UsageService(database, vault)
        self.tenants = TenantService(database, vault)
        self.deletions = DeletionService(database, vault)
        self.maintenance = MaintenanceService(database, vault)
        self.backups = BackupService(database, vault)
        self.versions = VersionService(database, vault)
        self.manifests = ManifestService(database, vault)
        self.datastores = DataStoreService(database, vault, self.changes)
        self.operations = OperationService(database, vault, self.changes)
        self.credentials = CredentialService(database, vault, self.changes)
        self.inspections = InspectionService(database, vault, self.changes)
        self.join_tokens = JoinTokenService(database, vault, self.changes)

    def require_ready(self) -> None:
        """Checks only PostgreSQL, since the API needs nothing else."""
        require_current_schema(self._database)
