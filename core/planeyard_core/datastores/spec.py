"""The spec of a DataStore: Kamaji's fields, and ours after them."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import Field, StrictBool

from planeyard_core.datastores.drivers import CAPABILITIES, Driver, TenantLogin
from planeyard_core.errors import FieldError
from planeyard_core.models.base import Document
from planeyard_core.models.merge import at_path, merge, nested
from planeyard_core.models.quantities import Size
from planeyard_core.models.text import Base64, Cidr, DatabaseName, DnsLabel, HostPort, ObjectName, OneLine, Shape
from planeyard_core.spec.part import Part
from planeyard_core.spec.rules.common import repeats

USERNAME, PASSWORD = "basicAuth.username", "basicAuth.password"
AUTHORITY, ADMIN_PAIR, TENANT_PAIR = (
    f"tlsConfig.{name}" for name in ("certificateAuthority", "clientCertificate", "tenantCertificate")
)
VALUE_PATHS = (
    USERNAME,
    PASSWORD,
    *(f"{pair}.{part}" for pair in (AUTHORITY, ADMIN_PAIR, TENANT_PAIR) for part in ("certificate", "privateKey")),
)

_ClaimName = Annotated[
    str, Shape(r"([a-z0-9]|\{name\})(([-.a-z0-9]|\{name\})*([a-z0-9]|\{name\}))?", 120, "the name of a claim")
]


# History is compacted a little more often than the interval says, since Kubernetes counts on a continue token having
# expired after two intervals, and an API server needs up to 15 s more to learn of a compaction.
COMPACTION_STEP = 0.9
# Once it has used this share of its limit, a store takes no new tenant.
NEARLY_FULL = 0.8
# No check of a store depends on these fields.
_BESIDE_CONNECTION = ("capacity", "sizeLimit", "cordoned", "compactionIntervalSeconds")


class SecretReference(Part):
    name: ObjectName
    """Of a Secret on the management cluster."""
    namespace: DnsLabel
    """Of that Secret."""
    key_path: OneLine
    """Its key."""


class ContentRef(Part):
    content: Annotated[Base64, Field(max_length=128 * 1024)] | None = Field(None, repr=False)
    """In base64. It wins over a reference, and is never returned."""
    secret_reference: SecretReference | None = None
    """Read again at each check of the store."""


class BasicAuth(Part):
    username: ContentRef
    """Of an account that can make databases and logins."""
    password: ContentRef
    """Of that account."""


class CertificateAuthority(Part):
    certificate: ContentRef
    """PEM; several may follow each other."""
    private_key: ContentRef | None = None
    """With it each tenant gets a client certificate of its own. etcd needs it."""


class ClientCertificate(Part):
    certificate: ContentRef
    """PEM."""
    private_key: ContentRef
    """PEM, not encrypted: PKCS#1, EC or PKCS#8."""


class TlsConfig(Part):
    certificate_authority: CertificateAuthority
    """What the server's certificate is checked against."""
    client_certificate: ClientCertificate | None = None
    """Planeyard's own. No tenant gets it."""
    tenant_certificate: ClientCertificate | None = None
    """One with no admin rights, for all tenants of a server that asks for client certificates."""
    verify_hostname: StrictBool | None = None
    """On PostgreSQL, false takes a certificate of that CA whatever it names. Use it only with a CA of one server."""


class SqliteSettings(Part):
    """Unless one of the first two is set, each tenant gets a new claim."""

    ephemeral: StrictBool = False
    """Keep the data on the pod's own disk, so that it is lost with the pod."""
    existing_claim: _ClaimName | None = None
    """A claim in each tenant's namespace. `{name}` stands for the tenant's name."""
    storage_class_name: ObjectName | None = None
    """Of new claims. Unless given, the cluster's default."""
    size: Size = "4Gi"
    """Of new claims, or the limit of the ephemeral volume."""


class DataStoreSpec(Part):
    driver: Driver
    """MySQL also stands for MariaDB. Cannot be changed."""
    endpoints: list[HostPort] = Field([], max_length=16)
    """`host:port`. Every driver but etcd uses only the first, and SQLite has none."""
    basic_auth: BasicAuth | None = None
    """Planeyard's login. On NATS it is the tenant's too."""
    tls_config: TlsConfig | None = None
    """With it, TLS is required and the server's name is checked."""
    sqlite: SqliteSettings | None = None
    """Where SQLite's files are."""
    admin_database: DatabaseName | None = None
    """On PostgreSQL, the database that Planeyard's login connects to. Unless given, `postgres`."""
    capacity: Annotated[int, Field(strict=True, ge=0, le=1_000_000)] | None = None
    """The most tenants that it takes. Unless given there is no limit, but NATS takes one."""
    size_limit: Size | None = None
    """What its data may take on the server, old versions included. Unless given, etcd's quota; SQL then has none."""
    cordoned: StrictBool = False
    """Take no new tenants."""
    compaction_interval_seconds: Annotated[int, Field(strict=True, ge=1, le=86_400)] = 300
    """Old versions of objects are gone within two of these. A change restarts the tenants that run kine."""
    failover_cidrs: list[Cidr] = Field([], max_length=32)
    """Where its name may lead after a failover. Unless given, the private /16 that its address is in now."""

    @property
    def takes_one_tenant(self) -> bool:
        return self.driver.capabilities.tenant_login == TenantLogin.SHARED

    @property
    def max_tenants(self) -> int | None:
        return 1 if self.takes_one_tenant and self.capacity is None else self.capacity

    @property
    def volume(self) -> SqliteSettings:
        """Returns the settings of each tenant's volume. They are the defaults if the data is on a server."""
        return self.sqlite or SqliteSettings()

    def values(self) -> dict[str, ContentRef]:
        """Returns the credentials and certificates that the spec has, by their paths."""
        document = self.document()
        return {path: ContentRef.parse(ref) for path in VALUE_PATHS if (ref := at_path(document, path)) is not None}

    def connects_like(self, other: "DataStoreSpec") -> bool:
        """Says whether a check of the one holds for the other."""
        ours, theirs = (merge(spec.document(), dict.fromkeys(_BESIDE_CONNECTION)) for spec in (self, other))
        return ours == theirs

    def redacted(self) -> Document:
        return merge(self.document(), *(nested(f"{path}.content", None) for path in self.values()))


def patched(spec: Document, patch: Document) -> Document:
    """Applies a merge patch. A value given in one form loses its other form, or old content would silently win."""
    for path in VALUE_PATHS:
        for given, other in (("content", "secretReference"), ("secretReference", "content")):
            if at_path(patch, f"{path}.{given}") and at_path(spec, f"{path}.{other}"):
                spec = merge(spec, nested(f"{path}.{other}", None))
    return merge(spec, patch)


def has_use(path: str, driver: Driver) -> bool:
    """Says whether a datastore with this driver can have that field of the spec."""
    unused = (*_unused_fields(driver), *(() if driver.capabilities.shares_space else ("sizeLimit",)))
    return not any(f"{path}.".startswith(f"{one}.") for one in unused)


def _unused_fields(driver: Driver) -> list[str]:
    can = driver.capabilities
    foreign = (path for other in CAPABILITIES.values() for path in other.own_fields if path not in can.own_fields)
    return [*can.unused_fields, *foreign]


def datastore_faults(spec: DataStoreSpec) -> Iterator[FieldError]:
    values, document = spec.values(), spec.document()
    for path, ref in values.items():
        if not (ref.content or ref.secret_reference):
            yield FieldError(f"spec.{path}", "needs content or a secretReference")
    for index in repeats(spec.endpoints):
        yield FieldError(f"spec.endpoints[{index}]", "is listed twice")
    driver, can = spec.driver, spec.driver.capabilities
    for path in can.required_fields:
        if not at_path(document, path):
            yield FieldError(f"spec.{path}", f"is required for {driver}")
    for path in _unused_fields(driver):
        if at_path(document, path) not in (None, [], {}):
            yield FieldError(f"spec.{path}", f"has no use with {driver}")
    if "basicAuth" not in can.unused_fields and not (spec.basic_auth or at_path(document, ADMIN_PAIR)):
        yield FieldError("spec.basicAuth", "is required, unless tlsConfig has a clientCertificate")
    if spec.size_limit and not can.shares_space:
        yield FieldError("spec.sizeLimit", f"has no use with {driver}, where tenants share no room")
    if spec.takes_one_tenant and (spec.capacity or 0) > 1:
        yield FieldError("spec.capacity", f"cannot be over 1: a {driver} login cannot be kept to one tenant's bucket")
    if sum(map(bool, (spec.volume.ephemeral, spec.volume.existing_claim, spec.volume.storage_class_name))) > 1:
        yield FieldError("spec.sqlite", "can have only one of ephemeral, existingClaim and storageClassName")
