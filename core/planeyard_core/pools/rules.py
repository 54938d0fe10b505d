"""Checks that a plan can have a warm pool."""

from collections.abc import Iterable, Iterator

from planeyard_core.errors import FieldError
from planeyard_core.spec import TenantControlPlaneSpec


def pool_faults(spec: TenantControlPlaneSpec, left_to_tenants: Iterable[FieldError]) -> Iterator[FieldError]:
    """`spec` is the plan's effective spec, and `left_to_tenants` is what each of its tenants would have to add."""
    for fault in left_to_tenants:
        yield FieldError("warmPool", f"needs a plan that can run as it is, but {fault.field} {fault.message}")
    if not spec.control_plane.deployment.replicas:
        yield FieldError("warmPool", "needs a plan with at least one replica")
    for field, name in (("dataStoreSchema", spec.data_store_schema), ("dataStoreUsername", spec.data_store_username)):
        if name:
            yield FieldError("warmPool", f"needs a plan without spec.{field}, since such a name is never used twice")
