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
    takes_overrides: bool = False
    """The API server dials it directly, and so can keep single resources in another of its kind."""
    longest_storage_name: int = 255
    longest_login: int = 255
    takes_dots: bool = True
    """The name of a storage may have dots."""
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
        takes_overrides=True,
    ),
    Driver.SQLITE: Capabilities(
        required_fields=(),
        unused_fields=("endpoints", "basicAuth", "tlsConfig", "failoverCidrs"),
        own_fields=("sqlite",),
        tenant_login=TenantLogin.NONE,
        is_single_pod=True,
    ),
    Driver.POSTGRESQL: Capabilities(
        own_fields=("adminDatabase", "tlsConfig.verifyHostname"),
        shares_space=True,
        can_copy=True,
        longest_storage_name=63,
        longest_login=63,
    ),
    # MariaDB takes a login of 80 characters. MySQL takes 32, and says so itself.
    Driver.MYSQL: Capabilities(shares_space=True, can_copy=True, longest_storage_name=64, longest_login=80),
    # NATS puts `KV_` before a bucket's name, and takes 255 characters in all.
    Driver.NATS: Capabilities(
        tenant_login=TenantLogin.SHARED, has_plain_logins=True, longest_storage_name=252, takes_dots=False
    ),
}
SINGLE_POD_DRIVERS = tuple(driver for driver, can in CAPABILITIES.items() if can.is_single_pod)
COPYING_DRIVERS = tuple(driver for driver, can in CAPABILITIES.items() if can.can_copy)
