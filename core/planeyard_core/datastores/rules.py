"""Checks a tenant's spec against the driver of its datastore."""

from collections.abc import Iterator

from planeyard_core.datastores.drivers import COPYING_DRIVERS, Driver
from planeyard_core.errors import FieldError
from planeyard_core.spec import TenantControlPlaneSpec
from planeyard_core.spec.rules.changes import has_own_encryption
from planeyard_core.spec.rules.common import DEPLOYMENT

# A tenant's certificate names its login, and one CA may be trusted by servers where these do exist.
_ADMIN_NAMES = ("root", "postgres", "admin", "public", "none", "guest")


def is_admin_name(login: str) -> bool:
    return login.lower() in _ADMIN_NAMES or login.lower().startswith("pg_")


def name_faults(spec: TenantControlPlaneSpec, driver: Driver) -> Iterator[FieldError]:
    """Checks what matters only where the storage is first made. A move gives it other names."""
    can, name = driver.capabilities, spec.data_store_schema or ""
    if len(name) > can.longest_storage_name:
        yield FieldError("spec.dataStoreSchema", f"can have {can.longest_storage_name} characters on {driver}")
    if "." in name and not can.takes_dots:
        yield FieldError("spec.dataStoreSchema", f"can have no '.' on {driver}")
    if len(spec.data_store_username or "") > can.longest_login:
        yield FieldError("spec.dataStoreUsername", f"can have {can.longest_login} characters on {driver}")


def override_faults(spec: TenantControlPlaneSpec, driver: Driver) -> Iterator[FieldError]:
    if spec.data_store_overrides and not driver.capabilities.takes_overrides:
        yield FieldError("spec.dataStoreOverrides", f"needs the tenant's own datastore to be etcd, and not {driver}")


def storage_faults(spec: TenantControlPlaneSpec, driver: Driver) -> Iterator[FieldError]:
    if is_admin_name(spec.data_store_username or ""):
        yield FieldError("spec.dataStoreUsername", "is a name that datastores keep for themselves")
    if driver.capabilities.is_single_pod:
        deployment = spec.control_plane.deployment
        if deployment.replicas > 1:
            yield FieldError(f"{DEPLOYMENT}.replicas", f"must be 0 or 1 on {driver}")
        if deployment.strategy and deployment.strategy.get("type") != "Recreate":
            yield FieldError(f"{DEPLOYMENT}.strategy", f"must be Recreate on {driver}, which two pods cannot share")


def why_not_copyable(spec: TenantControlPlaneSpec, driver: Driver) -> str | None:
    """Returns why a tenant's objects cannot be copied out of or into a store with this driver, or None if they can."""
    if not driver.capabilities.can_copy:
        *others, last = COPYING_DRIVERS
        return f"is on {driver}; backups and moves work on {', '.join(others)} and {last}"
    if driver.capabilities.prefixes_keys and has_own_encryption(spec):
        return (
            f"is on {driver}, where a copy has other key paths, "
            "and --encryption-provider-config may bind values to theirs"
        )
    return None
