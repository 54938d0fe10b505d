"""The spec of a TenantControlPlane. Field names are Kamaji's, and the docstrings become its reference."""

from pydantic import Field, StrictBool

from planeyard_core.models.text import StorageName, StoreName
from planeyard_core.spec.addons import AddonsSpec, Konnectivity
from planeyard_core.spec.audit import AuditSpec, own_audit_flag
from planeyard_core.spec.authentication import AuthenticationSpec, Oidc
from planeyard_core.spec.deployment import DeploymentSpec
from planeyard_core.spec.exposure import GatewaySpec, IngressSpec, ServiceSpec
from planeyard_core.spec.kubernetes import KubernetesSpec
from planeyard_core.spec.merging.named_lists import Removals
from planeyard_core.spec.network import NetworkProfile
from planeyard_core.spec.overrides import DataStoreOverride
from planeyard_core.spec.part import Part
from planeyard_core.spec.reserved import API_SERVER_PORT_NAME, KONNECTIVITY, PROXY


class ControlPlaneSpec(Part):
    deployment: DeploymentSpec = DeploymentSpec()
    """The pods."""
    service: ServiceSpec = ServiceSpec()
    """The Service in front of them."""
    ingress: IngressSpec | None = None
    """An Ingress to the Service. Excludes `gateway`."""
    gateway: GatewaySpec | None = None
    """A TLSRoute to the Service."""

    @property
    def route(self) -> IngressSpec | GatewaySpec | None:
        return self.ingress or self.gateway

    @property
    def hostname_field(self) -> str:
        return f"spec.controlPlane.{'ingress' if self.ingress else 'gateway'}.hostname"


class WritePermissions(Part):
    block_creation: StrictBool | None = None
    """Refuse new objects in the tenant."""
    block_update: StrictBool | None = None
    """Refuse changes."""
    block_deletion: StrictBool | None = None
    """Refuse deletions."""

    @property
    def blocked(self) -> list[str]:
        """Returns the blocked operations, by the names that admission control has for them."""
        flags = {"CREATE": self.block_creation, "UPDATE": self.block_update, "DELETE": self.block_deletion}
        return [operation for operation, is_set in flags.items() if is_set]


class TenantControlPlaneSpec(Part):
    data_store: StoreName | None = None
    """The datastore that holds the tenant's objects; unless given, the least loaded. A change moves the tenant."""
    data_store_schema: StorageName | None = None
    """The tenant's first database, bucket, folder or key prefix; unless given, a new name. Cannot be changed."""
    data_store_username: StorageName | None = None
    """The tenant's first login on etcd, MySQL or PostgreSQL; unless given, a new name. Cannot be changed."""
    data_store_overrides: list[DataStoreOverride] = Field([], max_length=64)
    """Resources that are kept in other datastores. They and `dataStore` must be etcd. A change moves the tenant."""
    write_permissions: WritePermissions | None = None
    """Limits on what the tenant's users may write."""
    kubernetes: KubernetesSpec = KubernetesSpec()
    """The version, and how it behaves."""
    control_plane: ControlPlaneSpec = ControlPlaneSpec()
    """What runs on the management cluster."""
    network_profile: NetworkProfile = NetworkProfile()
    """Addresses, outside and inside the tenant."""
    addons: AddonsSpec | None = None
    """What runs inside the tenant."""
    authentication: AuthenticationSpec | None = None
    """How the tenant's users sign on, beside their kubeconfigs."""
    audit: AuditSpec | None = None
    """The API server's audit log. It is on if this is present, unless its level is `None`."""
    remove_from_plan: Removals = []
    """Flags, sidecars, volumes, mounts and ports of the plan to do without, as `extraArgs.apiServer:audit-log-path`."""

    @property
    def konnectivity(self) -> Konnectivity | None:
        return self.addons.konnectivity if self.addons else None

    @property
    def oidc(self) -> Oidc | None:
        return self.authentication.oidc if self.authentication else None

    @property
    def audit_in_force(self) -> AuditSpec | None:
        is_replaced = own_audit_flag(self.control_plane.deployment.extra_args.api_server)
        return None if self.audit is None or self.audit.level == "None" or is_replaced else self.audit

    @property
    def blocked_writes(self) -> list[str]:
        return self.write_permissions.blocked if self.write_permissions else []

    @property
    def listening_ports(self) -> dict[str, int]:
        """Returns the ports that our own containers listen on, by their names in the Service."""
        tunnel = {KONNECTIVITY: self.konnectivity.server.port} if self.konnectivity else {}
        return {API_SERVER_PORT_NAME: self.network_profile.port} | tunnel

    @property
    def tunnel_hostname(self) -> str | None:
        """Returns konnectivity's hostname behind a route that has one port for everything, and tells apart by name."""
        route = self.control_plane.route
        has_own_listener = isinstance(route, GatewaySpec) and not route.shared_port
        return f"konnectivity.{route.host}" if route and self.konnectivity and not has_own_listener else None

    @property
    def proxy_hostname(self) -> str | None:
        """Returns the TLS server name under which the nodes' proxies pass the route. No DNS has to know it."""
        route = self.control_plane.route
        return f"{PROXY}.{route.host}" if route and self.network_profile.api_server_proxy is not False else None

    @classmethod
    def explain_unknown(cls, name: str) -> str:
        if name in ControlPlaneSpec.wire_names():
            return f"belongs under controlPlane, as spec.controlPlane.{name}"
        return super().explain_unknown(name)
