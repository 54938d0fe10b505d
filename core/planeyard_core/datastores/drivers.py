"""Lists the datastore drivers and what each can do. Other code asks for a capability, never for a driver's name."""

from dataclasses import dataclass
from enum import Enum, StrEnum, auto


class Driver(StrEnum):
    ETCD = "etcd"
    MYSQL = "MySQL"
    POSTGRESQL = "PostgreSQL"
    NATS = "NATS"
    SQLITE = "SQLite"

    @property
    def capabilities(self) -> "Capabilities":
        return CAPABILITIES[self]


class TenantLogin(Enum):
    OWN = auto()
    SHARED = auto()
    """The tenant gets the datastore's own login, so the datastore takes only one tenant."""
    NONE = auto()


@dataclass(frozen=True)
class Capabilities:
    required_fields: tuple[str, ...] = ("endpoints",)
    unused_fields: tuple[str, ...] = ()
    own_fields: tuple[str, ...] = ()
    """These fields of a DataStore's spec are refused with every other driver."""
    tenant_login: TenantLogin = TenantLogin.OWN
    has_plain_logins: bool = False
    """kine puts the username and the password into a URL without escaping them."""
    dials_all_endpoints: bool = False
    shares_space: bool = False
    """Its tenants use one disk, so the datastore can have a size limit."""
    can_copy: bool = False
    """A tenant's objects can be read out and loaded, which backups and moves need."""
    prefixes_keys: bool = False
    """A tenant's keys start with the name of its storage, so a copy has other key paths."""
    is_single_pod: bool = False
    """The data is on a volume of the pod, which two pods cannot share."""


CAPABILITIES = {
    Driver.ETCD: Capabilities(
        required_fields=("endpoints", "tlsConfig.certificateAuthority.privateKey", "tlsConfig.clientCertificate"),
        unused_fields=("basicAuth", "tlsConfig.tenantCertificate"),
        dials_all_endpoints=True,
        shares_space=True,
        can_copy=True,
        prefixes_keys=True,
    ),
    Driver.SQLITE: Capabilities(
        required_fields=(),
        unused_fields=("endpoints", "basicAuth", "tlsConfig", "failoverCidrs"),
        own_fields=("sqlite",),
        tenant_login=TenantLogin.NONE,
        is_single_pod=True,
    ),
    Driver.POSTGRESQL: Capabilities(
        own_fields=("adminDatabase", "tlsConfig.verifyHostname"), shares_space=True, can_copy=True
    ),
    Driver.MYSQL: Capabilities(shares_space=True, can_copy=True),
    Driver.NATS: Capabilities(tenant_login=TenantLogin.SHARED, has_plain_logins=True),
}
SINGLE_POD_DRIVERS = tuple(driver for driver, can in CAPABILITIES.items() if can.is_single_pod)
COPYING_DRIVERS = tuple(driver for driver, can in CAPABILITIES.items() if can.can_copy)
